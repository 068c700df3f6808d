#include "device/gpu/primitive.h"

#include "device/gpu/texts.h"

void dispatch_all(Dispatch *d, const int64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) dispatch_word(d, words[i]);
}

void dispatch_walk(Dispatch *d, const Layout *layout, Axes axes) {
    Layout walk = layout_of_axes(layout, axes);
    layout_simplify(&walk);
    if (!walk.shape.rank) walk = (Layout){{1, {1}}, {0}, 0};
    dispatch_word(d, walk.shape.rank);
    for (int i = 0; i < walk.shape.rank; i++)
        dispatch_words(d, walk.shape.dims[i], walk.strides[i]);
}

const char *float_definitions(DType dtype) {
    return dtype == DT_F32 ? "typedef f32 T;\n#define OF_BITS(x) F32_OF_BITS((u32)(x))\n"
                           : "typedef f64 T;\n#define OF_BITS(x) F64_OF_BITS(x)\n";
}

bool dispatch_primitive(Dispatch *d, const char *const *texts, int64_t groups) {
    enum { WORDS_AT_A_TIME = 32 }; /* since their number is part of the source */
    while (d->bindings.word_count % WORDS_AT_A_TIME) dispatch_word(d, 0);
    Text source = {0};
    for (text_puts(d->c, &source, primitive_text); *texts; texts++)
        text_puts(d->c, &source, *texts);
    bool ok = dispatch_run(d, source.bytes, groups);
    text_free(&source);
    return ok;
}

bool dispatch_items(Dispatch *d, const char *const *texts, int64_t items) {
    enum { GROUPS_PER_UNIT = 64 };
    int64_t most = (int64_t)d->gpu->info.units * GROUPS_PER_UNIT;
    return dispatch_primitive(d, texts, max_i64(1, min_i64(divide_up(items, GROUP_SIZE), most)));
}
