/* chain.inc: the Chain of loops.h for one float type. */
typedef T K(Vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T))));

/* Takes `count` vectors, from byte `at` of a row, through every link. */
INLINE void K(run)(char *out, const Input *in, const Input *end, ptrdiff_t row, ptrdiff_t at,
                   int count) {
    K(Vector) v[BLOCK];
    const char *operand = in->data + row * in->pitch;
    if (in->code == 2 * LINK_START) {
        UNROLL for (int i = 0; i < count; i++) v[i] = ((const K(Vector) *)(operand + at))[i];
    } else {
        UNROLL for (int i = 0; i < count; i++) v[i] = *(const K(Vector) *)operand;
    }
    while (++in < end) {
        operand = in->data + row * in->pitch;
        switch (in->code) {
            CASES(LINK_ADD, v[i] + x)
            CASES(LINK_SUBTRACT, v[i] - x)
            CASES(LINK_SUBTRACT_FROM, x - v[i])
            CASES(LINK_MULTIPLY, v[i] * x)
            CASES(LINK_DIVIDE, v[i] / x)
            CASES(LINK_DIVIDE_INTO, x / v[i])
            MULTIPLY_ADD_CASE(0, 0)
            MULTIPLY_ADD_CASE(0, 1)
            MULTIPLY_ADD_CASE(1, 0)
            MULTIPLY_ADD_CASE(1, 1)
        case 2 * LINK_SQUARE:
        case 2 * LINK_SQUARE + 1: UNROLL for (int i = 0; i < count; i++) v[i] *= v[i]; break;
        default: __builtin_unreachable();
        }
    }
    UNROLL for (int i = 0; i < count; i++)((K(Vector) *)(out + at))[i] = v[i];
}

static void K(chain)(const Strip *out, const Strip *const *in, const uint8_t *kinds, int links,
                     int rows, int columns) {
    enum {
        PER_GROUP = GROUP * sizeof(T) / VECTOR_BYTES,
        TAIL = PER_GROUP < +BLOCK ? PER_GROUP : BLOCK
    };
    Input inputs[MAX_LINKS];
    Strip result = *out;
    ptrdiff_t bytes = round_up(columns, GROUP) * (ptrdiff_t)sizeof(T);
    prepare(inputs, in, kinds, links);
    for (int row = 0; row < rows; row++) {
        char *to = result.data + row * result.pitch;
        ptrdiff_t at = 0;
        for (; at + BLOCK * VECTOR_BYTES <= bytes; at += BLOCK * VECTOR_BYTES)
            K(run)(to, inputs, inputs + links, row, at, BLOCK);
        for (; at < bytes; at += TAIL * VECTOR_BYTES)
            K(run)(to, inputs, inputs + links, row, at, TAIL);
    }
}

#undef DT
