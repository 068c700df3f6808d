/* order.c: the routines of tensor/order.h. All but the search come from the order of each line,
 * which takes a few passes of merging. No pass uses an atomic or waits for another group. */
#include "tensor/order.h"

#include "device/gpu/primitive.h"
#include "device/gpu/routines.h"
#include "device/gpu/texts.h"

/* Small passes are wide, since they cost little but their start. */
static int64_t ways_for(int64_t total, int64_t width) {
    return total <= 4096 ? 64 : width == 1 ? 16 : 4;
}

Buffer *order_of_keys(Ctx *c, Gpu *gpu, const Array *keys, int64_t wanted) {
    int64_t total = shape_size(&keys->layout.shape), n = array_size(keys, -1), width = 1;
    if (n > INT32_MAX)
        return fail(c, ERR_LIMIT, "a GPU sorts at most %d elements in a line", INT32_MAX);
    Buffer *merged[2] = {0}, *places[2] = {0};
    Array from = *keys;
    int turn = 0;
    bool ok;
    do {
        turn = !turn;
        if (!merged[turn]) merged[turn] = gpu->device.allocate(c, (size_t)total * sizeof(int64_t));
        if (!places[turn]) places[turn] = gpu->device.allocate(c, (size_t)total * sizeof(uint32_t));
        if (!(ok = merged[turn] && places[turn])) break;
        int64_t ways = ways_for(total, width);
        Dispatch d;
        dispatch_begin(&d, c, gpu);
        dispatch_buffer(&d, merged[turn], true);
        dispatch_buffer(&d, places[turn], true);
        dispatch_word(&d, dispatch_read(&d, &from));
        dispatch_buffer(&d, places[width > 1 ? !turn : turn], false); /* at first it is not read */
        dispatch_words(&d, total / n, n, width, ways, wanted);
        ok = dispatch_items(&d, TEXTS(merge_text),
                            total / n * divide_up(n, width) * min_i64(width, wanted));
        from = dense_line(merged[turn], DT_I64, total);
        width *= ways;
    } while (ok && width < n);
    Buffer *order = ok ? buffer_retain(places[turn]) : NULL;
    for (int i = 0; i < 2; i++) {
        buffer_release(merged[i]);
        buffer_release(places[i]);
    }
    return order;
}

static void begin_with_coding(Dispatch *d, Ctx *c, Gpu *gpu, const Coding *coding) {
    dispatch_begin(d, c, gpu);
    dispatch_words(d, coding->size, coding->flip, coding->infinity, coding->nan_key);
}

static Buffer *order_of_lines(Ctx *c, Gpu *gpu, const Array *lines, const Coding *coding,
                              int64_t wanted) {
    int64_t total = shape_size(&lines->layout.shape);
    Array keys = {gpu->device.allocate(c, (size_t)total * sizeof(int64_t)), DT_I64,
                  layout_dense(&lines->layout.shape)};
    if (!keys.buffer) return NULL;
    Dispatch d;
    begin_with_coding(&d, c, gpu, coding);
    dispatch_buffer(&d, keys.buffer, true);
    dispatch_words(&d, total, dispatch_read(&d, lines));
    dispatch_whole_walk(&d, lines);
    Buffer *order = dispatch_items(&d, TEXTS(key_text, order_keys_text), total)
                        ? order_of_keys(c, gpu, &keys, wanted)
                        : NULL;
    buffer_release(keys.buffer);
    return order;
}

typedef enum { ELEMENTS, PLACES, BITS_AND_PLACES, AT_RANKS, AT_RANKS_OR_NAN } Form;

static Form form_of(const Work *work) {
    switch (work->routine.id) {
    case ROUTINE_argsort: return PLACES;
    case ROUTINE_topk: return BITS_AND_PLACES;
    case ROUTINE_select:
        return work->routine.settings[0].whole && dtype_is_inexact(work->out.dtype)
                   ? AT_RANKS_OR_NAN
                   : AT_RANKS;
    default: return ELEMENTS;
    }
}

bool gpu_order(Ctx *c, Gpu *gpu, const Work *work) {
    const Array *lines = &work->in[0], *ranks = &work->in[work->count - 1]; /* or a stand-in */
    Sense sense = work->count == 1 ? (Sense)work->routine.settings[0].whole : ASCENDING;
    Coding coding = coding_of(lines->dtype, sense, true);
    Form form = form_of(work);
    int64_t n = array_size(lines, -1), count = array_size(&work->out, -1);
    Buffer *order = order_of_lines(c, gpu, lines, &coding, form >= AT_RANKS ? n : count);
    if (!order) return false;
    Dispatch d;
    begin_with_coding(&d, c, gpu, &coding);
    dispatch_words(&d, work_item_count(work), n, count, form, dispatch_write(&d, &work->out));
    dispatch_buffer(&d, order, false);
    dispatch_word(&d, dispatch_read(&d, lines));
    dispatch_word(&d, dispatch_read(&d, ranks));
    dispatch_whole_walk(&d, lines);
    dispatch_whole_walk(&d, ranks);
    bool ok = dispatch_items(&d, TEXTS(key_text, order_take_text), work_item_count(work) * count);
    buffer_release(order);
    return ok;
}

bool gpu_search(Ctx *c, Gpu *gpu, const Work *work) {
    const Array *tables = &work->in[0], *queries = &work->in[1];
    Coding coding = coding_of(tables->dtype, ASCENDING, true);
    int64_t total = shape_size(&queries->layout.shape);
    Dispatch d;
    begin_with_coding(&d, c, gpu, &coding);
    dispatch_words(&d, total, array_size(queries, -1), array_size(tables, -1),
                   work->routine.settings[0].whole, dispatch_write(&d, &work->out));
    dispatch_word(&d, dispatch_read(&d, tables));
    dispatch_word(&d, dispatch_read(&d, queries));
    dispatch_walk(&d, &tables->layout, work_batch_axes(work));
    dispatch_whole_walk(&d, queries);
    return dispatch_items(&d, TEXTS(key_text, search_text), total);
}
