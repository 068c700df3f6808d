/* thin.c: deals thin products out to the threads. A task takes a layer of the inner axis and a
 * strip of the large matrix's columns. Each layer after the first has results of its own, which
 * are added up at the end. */
#include "device/cpu/thin.h"

#include <string.h>

#include "base/threads.h"
#include "device/cpu/products.h"

enum { MOST_DEPTH = 1 << 12, MOST_SUMS = 1 << 16 }; /* of a task */

/* out = x @ w, which is the transpose of what was asked for if the thin operand came second. */
typedef struct {
    const Stack *x, *w;
    bool flipped, has_dense_rows;
    int64_t m, k, n;
} View;

typedef struct {
    View view;
    ThinProduct *product;
    int64_t depth, layers, width, strips;
    int64_t items, items_per_task;
    char *out, *partials; /* there is no `out` if all the layers are to be added to it */
    int64_t result_bytes;
    char *scratch;
    int64_t scratch_size; /* for each worker */
    int64_t *held;        /* for each worker, which layer of which x is in its scratch */
} Job;

static Plane turned(const View *v, Plane plane) {
    return v->flipped ? plane_flipped(plane) : plane;
}

static View view_of(const Products *p) {
    View v = p->m <= p->n ? (View){&p->a, &p->b, false, .m = p->m, .k = p->k, .n = p->n}
                          : (View){&p->b, &p->a, true, .m = p->n, .k = p->k, .n = p->m};
    v.has_dense_rows = turned(&v, v.w->plane).row != (ptrdiff_t)dtype_size(v.w->dtype);
    return v;
}

bool thin_suits(const Products *p) {
    enum { LEAST_MATRIX = 64 * 64, LEAST_RUN = 32, DEPTH_PER_ROW = 8, WIDTH_PER_ROW = 4 };
    enum { FEW = 16, LONG = 512 };
    if (min_i64(p->m, p->n) > THIN_ROWS) return false;
    View v = view_of(p);
    if (!loops.thin[v.w->dtype] || v.k * v.n < LEAST_MATRIX) return false;
    if (v.has_dense_rows && turned(&v, v.w->plane).column != (ptrdiff_t)dtype_size(v.w->dtype))
        return false;
    /* For a result of a few rows and columns, BLAS has only the slow kernels of its edges. */
    bool repays_copying_x = v.n >= WIDTH_PER_ROW * v.m || (v.n <= FEW && v.k >= LONG);
    return (v.has_dense_rows ? v.n : v.k) >= LEAST_RUN && v.k >= DEPTH_PER_ROW * v.m &&
           repays_copying_x;
}

static Plane padded(char *data, int64_t columns) {
    return (Plane){data, round_up(columns, THIN_PAD) * (int64_t)sizeof(float), sizeof(float)};
}

static Plane results_of(const Job *job, int64_t layer, int64_t matrix) {
    const View *v = &job->view;
    int64_t size = sizeof(float), partial = layer - (job->out != NULL);
    char *stack = partial < 0 ? job->out : job->partials + partial * job->result_bytes;
    return turned(
        v, (Plane){stack + matrix * v->m * v->n * size, (v->flipped ? v->m : v->n) * size, size});
}

static void multiply_item(const Job *job, int64_t item, int worker) {
    const View *v = &job->view;
    int64_t band = item / job->strips, layer = band % job->layers, matrix = band / job->layers;
    int64_t done = layer * job->depth, left = item % job->strips * job->width;
    int m = (int)v->m, k = (int)min_i64(job->depth, v->k - done);
    int n = (int)min_i64(job->width, v->n - left);
    Plane x = padded(job->scratch + worker * job->scratch_size, k);
    Plane sums = padded(x.data + m * x.row, n);
    if (job->held[worker] != band) {
        job->held[worker] = band;
        Plane from = plane_at(turned(v, stack_matrix(v->x, matrix)), 0, done);
        copy_widened(x, from, v->x->dtype, m, k);
        for (int i = 0; i < m; i++)
            memset(plane_at(x, i, k).data, 0, (size_t)(x.row - k * x.column));
    }
    job->product(sums, x, plane_at(turned(v, stack_matrix(v->w, matrix)), done, left), m, k, n);
    mover(sizeof(float))->copy(plane_at(results_of(job, layer, matrix), 0, left), sums, m, n);
}

static void multiply_task(void *data, int64_t task, int worker) {
    const Job *job = data;
    int64_t item = task * job->items_per_task;
    for (int64_t end = min_i64(item + job->items_per_task, job->items); item < end; item++)
        multiply_item(job, item, worker);
}

/* Memory is read fastest in long runs, so dense rows are shared out by layers before strips. A
 * layer is deep enough that its results are little beside its part of w. */
static int64_t layers_wanted(const View *v) {
    enum { LEAST_DEPTH = 64, DEPTH_PER_ROW = 16, ENOUGH_ITEMS = 4 };
    int64_t layers = 1, strips = divide_up(v->m * v->n, MOST_SUMS);
    while (v->has_dense_rows && layers * strips < ENOUGH_ITEMS &&
           v->k / (2 * layers) >= LEAST_DEPTH + DEPTH_PER_ROW * v->m)
        layers *= 2;
    return max_i64(layers, divide_up(v->k, MOST_DEPTH));
}

/* Dense columns can be cut finely at no cost, and then no worker waits long for the last. */
static int64_t strips_wanted(const View *v, int64_t bands, int workers) {
    enum { ITEMS_PER_WORKER = 6, ITEM_ELEMENTS = 1 << 19 };
    int64_t strips = divide_up(v->m * v->n, MOST_SUMS),
            enough = (int64_t)workers * ITEMS_PER_WORKER;
    if (!v->has_dense_rows && workers > 1)
        strips = max_i64(strips, max_i64(divide_up(enough, bands), v->k * v->n / ITEM_ELEMENTS));
    while (bands * strips < enough && bands * strips % workers) strips++;
    return strips;
}

static void cut_job(Job *job, int64_t count, int workers) {
    enum { TASK_ELEMENTS = 1 << 15 };
    const View *v = &job->view;
    job->depth = round_up(divide_up(v->k, layers_wanted(v)), 8);
    job->layers = divide_up(v->k, job->depth);
    int64_t strips = strips_wanted(v, count * job->layers, workers);
    job->width = round_up(divide_up(v->n, strips), v->has_dense_rows ? THIN_PAD : 4);
    job->strips = divide_up(v->n, job->width);
    job->items = count * job->layers * job->strips;
    job->items_per_task = divide_up(TASK_ELEMENTS, job->depth * job->width);
}

bool thin_multiply(Ctx *c, const Products *p) {
    int64_t count = products_count(p), results = count * p->m * p->n, held[MAX_THREADS];
    Job job = {view_of(p), .out = p->adds ? NULL : p->out,
               .result_bytes = results * (int64_t)sizeof(float), .held = held};
    const View *v = &job.view;
    const ThinLoops *thin = loops.thin[v->w->dtype];
    job.product = v->has_dense_rows ? thin->along_rows : thin->along_columns;
    int workers = workers_for((double)(count * v->k * v->n) * (0.5 + (double)v->m / 16));
    cut_job(&job, count, workers);
    for (int i = 0; i < workers; i++) held[i] = -1;

    int64_t partials = job.layers - !p->adds;
    job.scratch_size = v->m * (padded(NULL, job.depth).row + padded(NULL, job.width).row);
    Buffer *room =
        buffer_new(c, (size_t)(workers * job.scratch_size + partials * job.result_bytes));
    if (!room) return false;
    job.scratch = room->data;
    job.partials = room->data + workers * job.scratch_size;
    bool ok =
        parallel_for(c, divide_up(job.items, job.items_per_task), workers, multiply_task, &job);
    for (int64_t i = 0; ok && i < partials; i++)
        thin->add((float *)p->out, (const float *)job.partials + i * results, results);
    buffer_release(room);
    return ok;
}
