/* chain.inc: the Chain of loops.h for one float type. */
typedef T K(Vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T))));

typedef __typeof__((K(Vector)){0} < (K(Vector)){0}) K(Mask);

INLINE K(Vector) K(choose)(K(Mask) test, K(Vector) if_true, K(Vector) if_false) {
    return (K(Vector))((test & (K(Mask))if_true) | (~test & (K(Mask))if_false));
}

INLINE K(Vector) K(sqrt)(K(Vector) v) {
    SIMD for (size_t i = 0; i < VECTOR_BYTES / sizeof(T); i++) v[i] = M(sqrt)(v[i]);
    return v;
}

/* Reads an operand of either sort, for links with too many to have a case for each mixture. */
typedef struct {
    const K(Vector) * at;
    ptrdiff_t step;
} K(Cursor);

INLINE K(Cursor) K(cursor)(const Input *in, ptrdiff_t row, ptrdiff_t at) {
    ptrdiff_t step = ~in->code & 1;
    return (K(Cursor)){(const K(Vector) *)locate(in, row, at * step), step};
}

INLINE K(Vector) K(next)(K(Cursor) * cursor) {
    K(Vector) value = *cursor->at;
    cursor->at += cursor->step;
    return value;
}

/* Takes `count` vectors, from byte `at` of a row, through every link. */
INLINE void K(run)(char *out, const Input *in, const Input *end, ptrdiff_t row, ptrdiff_t at,
                   int count) {
    const K(Mask) sign = (K(Mask)) - (K(Vector)){0};
    K(Vector) v[BLOCK];
    // clang-format off
    if (in->code == 2 * LINK_START) {
        EACH_VECTOR v[i] = OPERAND(0, false);
    } else {
        EACH_VECTOR v[i] = OPERAND(0, true);
    }
    while (++in < end) {
        switch (in->code) {
        UNARY_CASE(LINK_SQUARE, v[i] * v[i])
        UNARY_CASE(LINK_NEGATE, -v[i])
        UNARY_CASE(LINK_ABS, (K(Vector))((K(Mask))v[i] & ~sign))
        UNARY_CASE(LINK_SQRT, K(sqrt)(v[i]))
        BINARY_CASES(LINK_ADD, v[i] + x)
        BINARY_CASES(LINK_SUBTRACT, v[i] - x)
        BINARY_CASES(LINK_SUBTRACT_FROM, x - v[i])
        BINARY_CASES(LINK_MULTIPLY, v[i] * x)
        BINARY_CASES(LINK_DIVIDE, v[i] / x)
        BINARY_CASES(LINK_DIVIDE_INTO, x / v[i])
        BINARY_CASES(LINK_MAXIMUM, K(choose)((v[i] > x) | (v[i] != v[i]), v[i], x))
        BINARY_CASES(LINK_MINIMUM, K(choose)((v[i] < x) | (v[i] != v[i]), v[i], x))
        MULTIPLY_ADD_CASE(0, 0)
        MULTIPLY_ADD_CASE(0, 1)
        MULTIPLY_ADD_CASE(1, 0)
        MULTIPLY_ADD_CASE(1, 1)
        CHOICE_CASE(LINK_KEEP_IF_LESS, x < y, v[i], z)
        CHOICE_CASE(LINK_KEEP_IF_AT_MOST, x <= y, v[i], z)
        CHOICE_CASE(LINK_DROP_IF_LESS, x < y, z, v[i])
        CHOICE_CASE(LINK_DROP_IF_AT_MOST, x <= y, z, v[i])
        default: __builtin_unreachable();
        }
    }
    EACH_VECTOR ((K(Vector) *)(out + at))[i] = v[i];
    // clang-format on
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
#undef M
