/* libpng.h: libpng 1.6, opened on first use, with the allocator and the errors of tns.
 * libpng reports an error by a long jump. Every call to it is made under codec_run, where the jump
 * ends, by a step that keeps what it owns in its codec: so no release is skipped. */
#pragma once

#include <png.h>

#include "base/context.h"

// clang-format off
#define LIBPNG_FUNCTIONS(F) \
    F(create_read_struct_2) F(create_write_struct_2) F(create_info_struct) \
    F(destroy_read_struct) F(destroy_write_struct) F(get_error_ptr) F(get_mem_ptr) F(get_io_ptr) \
    F(set_user_limits) F(set_read_fn) F(set_crc_action) F(set_keep_unknown_chunks) \
    F(set_benign_errors) F(set_expand) F(set_swap) F(read_info) F(read_update_info) F(read_row) \
    F(read_end) F(get_image_width) F(get_image_height) F(get_channels) F(get_bit_depth) \
    F(get_interlace_type) F(set_write_fn) F(set_IHDR) F(write_info) F(write_row) F(write_end)
// clang-format on

typedef struct {
#define POINTER(name) __typeof__(png_##name) *(name);
    LIBPNG_FUNCTIONS(POINTER)
#undef POINTER
} Libpng;
extern Libpng libpng;

/* Heads the state of a reader or a writer. Start from {.c, .writes}; close it in any case. */
typedef struct {
    Ctx *c;
    bool writes;
    png_structp png;
    png_infop info;
    jmp_buf escape;
} Codec;

bool codec_open(Codec *codec);
void codec_close(Codec *codec);

/* False if the step left an error in the context, by itself or by way of libpng. */
bool codec_run(Codec *codec, void (*step)(void *codec));

/* Ends the step, from a callback that has put an error in the context. */
_Noreturn void codec_abandon(Codec *codec);
