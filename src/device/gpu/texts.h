/* texts.h: the files of kernels/gpu, embedded at build time. */
#pragma once

extern const char dialect_text[];
extern const char numbers_text[], integers_text[], floats_text[], narrow_text[]; /* see source.h */

extern const char primitive_text[], scan_text[], compress_text[];
extern const char offsets_text[], gather_text[], scatter_text[];
extern const char key_text[], order_keys_text[], merge_text[], order_take_text[], search_text[];
extern const char product_text[], product_dots_text[], product_widen_text[];
extern const char tile_text[], product_tiles_text[], product_simd_text[];
extern const char window_text[], window_fold_text[], window_weights_text[];
extern const char attention_text[];
extern const char convolution_text[], add_layers_text[];
extern const char resample_text[];
extern const char sparse_text[];
