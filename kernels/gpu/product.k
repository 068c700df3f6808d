/* product.k: stands before each kernel that multiplies matrices of T, summing in Sum, and names the
 * words that they all take. The operands are held as A and B, which from_a and from_b make T.
 * The inner axis is cut into layers of DEPTH, and the result is dense:
 * [layer, matrix, row, column]. A dispatch does the items from FIRST to END. */
#define MATRICES P(0)
#define M P(1)
#define K P(2)
#define N P(3)
#define DEPTH P(4)
#define LANES P(5)
#define ADDS P(6)
#define KEEPS_LOWS P(7)
#define HAS_B P(8)
#define FIRST P(9)
#define END P(10)
#define OUT_START P(11)
#define A_START P(12)
#define A_ROW P(13)
#define A_COLUMN P(14)
#define B_START P(15)
#define B_ROW P(16)
#define B_COLUMN P(17)
#define A_WALK 18
#define B_WALK NEXT_WALK(A_WALK)

#define PRODUCT_KERNEL KERNEL(OUT(T, lows, 0) OUT(T, out, 1) IN(A, a, 2) IN(B, b, 3), 4)

#if IS_FLOAT
#define MULTIPLY_ADD(x, y, sum) fma(x, y, sum)
#else
#define MULTIPLY_ADD(x, y, sum) ((Sum)(x) * (y) + (sum))
#endif
