/* window_fold.k: a thread folds the taps of one result, in order. A transposed routine gathers too,
 * from the places whose taps meet its element, so no two threads add to one. */
enum { SUM, MAX, ARGMAX, SPREAD, ROUTE };

#define EACH_TAP(axis)                                                              \
    for (j[axis] = first_j[axis], i[axis] = first_i[axis]; j[axis] < TAPS(axis);    \
         j[axis] += TAP_STEP(axis), i[axis] += SOURCE_STEP(axis))

KERNEL(OUT(T, out, 0) IN(T, sources, 1) IN(T, others, 2) IN(T, biases, 3), 4) {
    i64 index = FIRST_GROUP * GROUP_SIZE + THREAD_ID, item = index, channel = 0;
    if (index >= COUNT) return;
    i64 first_i[AXES], first_j[AXES], i[AXES], j[AXES];
    for (int axis = AXES - 1; axis >= 0; axis--) {
        i64 place = take_place(&item, PLACES(axis)), tap = 0;
        if (axis == AXES - 1 && CHANNELS > 1) channel = place;
        if (MAKES < SPREAD) {
            place = place * STRIDE(axis) - BEFORE(axis);
        } else {
            place += BEFORE(axis);
            for (; STRIDE(axis) > 1 && tap < TAPS(axis); tap++, place -= DILATION(axis)) {
                i64 distance = place < 0 ? -place : place;
                if (take_digit(&distance, STRIDE(axis))) continue;
                place = place < 0 ? -distance : distance;
                break;
            }
        }
        first_i[axis] = place, first_j[axis] = tap;
    }
    FIND_ITEM(item);

    T result = 0, row = 0, best = -(T)F32_OF_BITS(0x7f800000u);
    EACH_TAP(0) EACH_TAP(1) EACH_TAP(2) EACH_TAP(3) {
        i64 row_at = source, row_other = other, row_tap = 0;
        int row_is_inside = 1;
        for (int axis = 0; axis < AXES - 1; axis++) {
            row_is_inside &= (u64)i[axis] < (u64)SOURCE_SIZE(axis);
            row_at += i[axis] * SOURCE_PITCH(axis);
            row_other += i[axis] * OTHER_PITCH(axis);
            row_tap += j[axis] * TAP_PITCH(axis);
        }
        EACH_TAP(4) {
            int is_inside = row_is_inside && (u64)i[4] < (u64)SOURCE_SIZE(4);
            i64 tap = row_tap + j[4];
            T x = is_inside ? sources[row_at + i[4] * SOURCE_PITCH(4)] : FILL;
            if (MAKES != ROUTE) {
                x *= others[other + tap * CHANNELS + channel];
            } else if (is_inside && others[row_other + i[4] * OTHER_PITCH(4)] != (T)tap) {
                x = 0;
            }
            if (MAKES != MAX && MAKES != ARGMAX) {
                row += x;
            } else if (!(x <= best) && best == best) {
                best = x, result = (T)tap;
            }
        }
        result += row, row = 0;
    }
    if (HAS_BIAS) {
        i64 bias = START(3) + channel;
        LOCATE(bias, item, BIAS_WALK);
        result += biases[bias];
    }
    out[START(0) + index] = MAKES == MAX ? best : result;
}
