/* condense.inc: the steps of a Condensing, for T. A vector is zero wherever the matrix is finished
 * or padded, so loops run over whole chunks. */

#define EACH_VECTOR(i, from, end) for (int i = (from); i < (end); i += LANES)
#define EACH_COLUMN UNROLLED for (int c = 0; c < AT_ONCE; c++)
#define AT(p) (*(Vector *)(p))

INLINE int K(floor)(int i) { return i / CHUNK * CHUNK; }
INLINE T *K(column)(const Condensing *s, int j) { return (T *)s->matrix + j * s->pitch; }

INLINE T K(total)(Vector v) {
    typedef T Quarter __attribute__((vector_size(16)));
    Quarter parts[VECTOR_BYTES / 16];
    memcpy(parts, &v, sizeof v);
    for (int i = 1; i < VECTOR_BYTES / 16; i++) parts[0] += parts[i];
    T sum = parts[0][0];
    for (size_t i = 1; i < 16 / sizeof(T); i++) sum += parts[0][i];
    return sum;
}

OUTLINE T K(dot)(const T *a, const T *b, int from, int end) {
    Vector sum = {0};
    EACH_VECTOR(i, K(floor)(from), end) sum = K(madd)(AT(a + i), AT(b + i), sum);
    return K(total)(sum);
}

/* to = a * x + b * y, and zero before `from`, as far back as any loop will look. */
OUTLINE void K(combine)(T *to, T a, const T *x, T b, const T *y, int from, int end) {
    int start = K(floor)(from > 2 ? from - 2 : 0);
    EACH_VECTOR(i, start, end) AT(to + i) = K(madd)(K(splat)(a), AT(x + i), b * AT(y + i));
    for (int i = start; i < from; i++) to[i] = 0;
}

/* Makes `v` the reflector that takes x, from element k on, to `*beta` times the first axis, and
 * gives its scale. What is too small to square counts as zero, since the matrix is near 1. */
OUTLINE T K(reflector)(T *v, const T *x, int k, int end, T *beta, Plane kept, int step) {
    T alpha = x[k], tau = 0, scale = 0;
    K(combine)(v, 1, x, 0, x, k + 1, end);
    T below = K(dot)(v, v, k, end);
    *beta = alpha;
    if (below > SAFE_SQUARE) {
        *beta = (T)-copysign(sqrt((double)alpha * alpha + below), alpha);
        tau = (*beta - alpha) / *beta;
        scale = 1 / (alpha - *beta);
    }
    K(combine)(v, scale, v, 0, v, k + 1, end);
    v[k] = 1;
    if (kept.data) memcpy(plane_at(kept, step, k).data, v + k, (size_t)(end - k) * sizeof(T));
    return tau;
}

/* The step's own column, brought up to date. */
OUTLINE T *K(current_column)(const Condensing *s) {
    int k = s->step;
    T *column = K(column)(s, k);
    K(combine)(column, 1, column, -((T *)s->y)[k], s->last_u, k, s->rows);
    K(combine)(column, 1, column, -((T *)s->v)[k], s->x, k, s->rows);
    return column;
}

/* Clears the share's sums, and gives them. */
INLINE T *K(own_sums)(const Condensing *s, int share) {
    T *sums = (T *)s->sums + share * s->pitch;
    EACH_VECTOR(i, K(floor)(s->step > 1 ? s->step - 1 : 0), s->rows) AT(sums + i) = (Vector){0};
    return sums;
}

OUTLINE T *K(all_sums)(const Condensing *s) {
    T *sums = s->sums;
    for (int share = 1; share < s->shares; share++)
        K(combine)(sums, 1, sums, 1, sums + share * s->pitch, s->step + 1, s->rows);
    return sums;
}

/* The first of the columns that a share takes at its `turn`, or -1 if they are not its own. Every
 * other sweep goes backwards, and so starts with what is still in the cache. */
INLINE int K(columns_at)(const Condensing *s, int share, int turn) {
    int first = (s->step + 1) / AT_ONCE, last = (s->columns - 1) / AT_ONCE;
    int j = (s->step % 2 ? last - turn : first + turn) * AT_ONCE;
    return (j / CHUNK & (s->shares - 1)) == share ? j : -1;
}

INLINE int K(turns)(const Condensing *s) {
    return (s->columns - 1) / AT_ONCE - (s->step + 1) / AT_ONCE + 1;
}

/* A symmetric matrix has its lower triangle, and the whole of each chunk on its diagonal. */
static void K(tridiagonal_begin)(Condensing *s) {
    int k = s->step, n = s->columns;
    for (int j = 0; !k && j < n; j++)
        for (int i = K(floor)(j); i < j; i++) K(column)(s, j)[i] = K(column)(s, i)[j];
    T *column = K(current_column)(s);
    ((T *)s->diagonal)[k] = column[k];
    if (k + 1 < n)
        ((T *)s->right_taus)[k] =
            K(reflector)(s->u, column, k + 1, n, (T *)s->beside + k, s->right, k);
}

/* Sums the matrix times u. */
static void K(tridiagonal_sweep)(const Condensing *s, int share) {
    const T *u = s->u, *last_u = s->last_u, *x = s->x;
    T *sums = K(own_sums)(s, share);
    for (int turn = 0, end = s->rows; turn < K(turns)(s); turn++) {
        int j = K(columns_at)(s, share, turn), below = K(floor)(j) + CHUNK;
        if (j < 0) continue;
        T *columns[AT_ONCE];
        Vector dots[AT_ONCE] = {{0}}, by_u[AT_ONCE], by_x[AT_ONCE], weights[AT_ONCE];
        EACH_COLUMN {
            columns[c] = K(column)(s, j + c);
            by_u[c] = K(splat)(-x[j + c]), by_x[c] = K(splat)(-last_u[j + c]);
            weights[c] = K(splat)(u[j + c]);
        }
        EACH_VECTOR(i, K(floor)(j), end) {
            Vector ui = i < below ? (Vector){0} : AT(u + i), sum = AT(sums + i);
            Vector last_ui = AT(last_u + i), xi = AT(x + i);
            EACH_COLUMN {
                Vector a = K(madd)(by_x[c], xi, K(madd)(by_u[c], last_ui, AT(columns[c] + i)));
                AT(columns[c] + i) = a;
                dots[c] = K(madd)(a, ui, dots[c]);
                sum = K(madd)(a, weights[c], sum);
            }
            AT(sums + i) = sum;
        }
        EACH_COLUMN sums[j + c] += K(total)(dots[c]);
    }
}

static void K(tridiagonal_end)(Condensing *s) {
    int k = s->step, n = s->columns;
    T *u = s->u, *sums = K(all_sums)(s), tau = ((T *)s->right_taus)[k];
    K(combine)(s->x, tau, sums, -tau * tau / 2 * K(dot)(sums, u, k + 1, n), u, k + 1, n);
    s->u = s->last_u;
    s->v = s->last_u = u;
    s->y = s->x;
}

static void K(bidiagonal_begin)(Condensing *s) {
    int k = s->step;
    ((T *)s->left_taus)[k] =
        K(reflector)(s->u, K(current_column)(s), k, s->rows, (T *)s->diagonal + k, s->left, k);
}

/* A column's product with u gives its element of the step's row. The row's reflector is a multiple
 * of that but for its first element, so the column is summed for it while it is at hand. */
static void K(bidiagonal_sweep)(const Condensing *s, int share) {
    int k = s->step, end = s->rows;
    const T *u = s->u, *last_u = s->last_u, *x = s->x, *v = s->v;
    T *y = s->y, *row = s->row, *sums = K(own_sums)(s, share), tau = ((T *)s->left_taus)[k];
    for (int turn = 0; turn < K(turns)(s); turn++) {
        int j = K(columns_at)(s, share, turn);
        if (j < 0) continue;
        T *columns[AT_ONCE];
        Vector dots[AT_ONCE] = {{0}}, by_u[AT_ONCE], by_x[AT_ONCE], weights[AT_ONCE];
        EACH_COLUMN {
            columns[c] = K(column)(s, j + c);
            by_u[c] = K(splat)(j + c > k ? -y[j + c] : 0);
            by_x[c] = K(splat)(j + c > k ? -v[j + c] : 0);
        }
        EACH_VECTOR(i, k / LANES * LANES, end) {
            Vector ui = AT(u + i), last_ui = AT(last_u + i), xi = AT(x + i);
            EACH_COLUMN {
                Vector a = K(madd)(by_x[c], xi, K(madd)(by_u[c], last_ui, AT(columns[c] + i)));
                AT(columns[c] + i) = a;
                dots[c] = K(madd)(a, ui, dots[c]);
            }
        }
        EACH_COLUMN {
            y[j + c] = tau * K(total)(dots[c]);
            row[j + c] = columns[c][k] - y[j + c];
            weights[c] = K(splat)(j + c > k + 1 ? row[j + c] : 0);
        }
        EACH_VECTOR(i, k / LANES * LANES, end) {
            Vector sum = AT(sums + i);
            EACH_COLUMN sum = K(madd)(AT(columns[c] + i), weights[c], sum);
            AT(sums + i) = sum;
        }
    }
}

static void K(bidiagonal_end)(Condensing *s) {
    int k = s->step, n = s->columns;
    T *u = s->u, *row = s->row, *beta = (T *)s->beside + k;
    T tau = ((T *)s->right_taus)[k] = K(reflector)(s->v, row, k + 1, n, beta, s->right, k);
    T scale = tau ? tau / (row[k + 1] - *beta) : 0;
    K(combine)(s->x, scale, K(all_sums)(s), tau, K(column)(s, k + 1), k + 1, s->rows);
    K(combine)(s->x, 1, s->x, -tau * K(dot)(s->y, s->v, k + 1, n), u, k + 1, s->rows);
    s->u = s->last_u;
    s->last_u = u;
}
