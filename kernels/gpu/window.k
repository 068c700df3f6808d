/* window.k: stands before the kernels of the routines of tensor/window.h, in T.
 * Every window has AXES axes; a smaller one has idle axes in front. */
#define AXES 5

#define FIRST_GROUP P(0)
#define MAKES P(1)
#define COUNT P(2)
#define CHANNELS P(3) /* the weights that each tap has */
#define FILL OF_BITS(P(4))
#define HAS_BIAS P(5)

#define AXIS_WORD(axis, i) P(6 + 11 * (axis) + (i))
#define TAPS(axis) AXIS_WORD(axis, 0)
#define STRIDE(axis) AXIS_WORD(axis, 1)
#define DILATION(axis) AXIS_WORD(axis, 2)
#define BEFORE(axis) AXIS_WORD(axis, 3)
/* From one tap that a result meets to the next, among the taps and in the source. */
#define TAP_STEP(axis) AXIS_WORD(axis, 4)
#define SOURCE_STEP(axis) AXIS_WORD(axis, 5)
#define TAP_PITCH(axis) AXIS_WORD(axis, 6)
#define SOURCE_SIZE(axis) AXIS_WORD(axis, 7)
#define SOURCE_PITCH(axis) AXIS_WORD(axis, 8)
#define OTHER_PITCH(axis) AXIS_WORD(axis, 9)
#define PLACES(axis) AXIS_WORD(axis, 10)

/* Then come the starts of the result and of the inputs, and the inputs' walks over the batch. */
#define START(array) AXIS_WORD(AXES, array)
#define SOURCE_WALK (6 + 11 * AXES + 4)
#define OTHER_WALK NEXT_WALK(SOURCE_WALK)
#define BIAS_WALK NEXT_WALK(OTHER_WALK)
#define FIND_ITEM(item)                      \
    i64 source = START(1), other = START(2); \
    LOCATE(source, item, SOURCE_WALK);       \
    LOCATE(other, item, OTHER_WALK)

FUNCTION i64 take_place(PRIVATE i64 *number, i64 radix) {
    return radix > 1 ? take_digit(number, radix) : 0;
}
