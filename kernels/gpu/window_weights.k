/* window_weights.k: a group makes the weights of one tap, for up to WIDTH channels. Its threads
 * take the COUNT places in turns, so that neighbours read neighbours, and then add up by halves. */
#define WIDTH (CHANNELS > 1 ? 32 : 1)

KERNEL(OUT(T, out, 0) IN(T, sources, 1) IN(T, others, 2) IN(T, biases, 3), 4) {
    SHARED T sums[GROUP_SIZE];
    u32 width = WIDTH;
    i64 item = FIRST_GROUP + GROUP_ID, offsets[AXES];
    i64 channel = take_place(&item, (CHANNELS + width - 1) / width) * width + LOCAL_ID % width;
    i64 weight = item * CHANNELS + channel;
    for (int axis = AXES - 1; axis >= 0; axis--)
        offsets[axis] = take_place(&item, TAPS(axis)) * DILATION(axis) - BEFORE(axis);
    FIND_ITEM(item);

    T sum = 0;
    for (i64 n = LOCAL_ID / width; n < COUNT && channel < CHANNELS; n += GROUP_SIZE / width) {
        i64 rest = n, at = source, other_at = other;
        int is_inside = 1;
        for (int axis = AXES - 1; axis >= 0; axis--) {
            i64 place =
                axis == AXES - 1 && CHANNELS > 1 ? channel : take_place(&rest, PLACES(axis));
            i64 i = place * STRIDE(axis) + offsets[axis];
            is_inside &= (u64)i < (u64)SOURCE_SIZE(axis);
            at += i * SOURCE_PITCH(axis);
            other_at += place * OTHER_PITCH(axis);
        }
        sum += (is_inside ? sources[at] : FILL) * others[other_at];
    }
    sums[LOCAL_ID] = sum;
    for (u32 apart = GROUP_SIZE / 2; apart >= width; apart /= 2) {
        BARRIER();
        if (LOCAL_ID < apart) sums[LOCAL_ID] += sums[LOCAL_ID + apart];
    }
    if (LOCAL_ID < width && channel < CHANNELS) out[START(0) + weight] = sums[LOCAL_ID];
}
