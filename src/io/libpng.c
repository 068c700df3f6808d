#include "io/libpng.h"

#include "base/library.h"
#include "base/memory.h"

#ifdef __APPLE__
#define PATHS \
    "libpng16.16.dylib", "/opt/homebrew/lib/libpng16.16.dylib", "/usr/local/lib/libpng16.16.dylib"
#define PACKAGE "brew install libpng"
#else
#define PATHS "libpng16.so.16"
#define PACKAGE "apt-get install libpng16-16"
#endif

Libpng libpng;

static bool load(Ctx *c) {
#define NAME(name) "png_" #name,
    static const char *const names[] = {LIBPNG_FUNCTIONS(NAME) NULL};
    static const char *const paths[] = {PATHS, NULL};
    if (libpng.write_end || library_load(c, paths, names, &libpng)) return true;
    error_prefix(c, "PNG images need libpng, but ");
    error_hint(c, "install it: " PACKAGE);
    return false;
}

void codec_abandon(Codec *codec) { longjmp(codec->escape, 1); }

static void on_error(png_structp png, const char *message) {
    Codec *codec = libpng.get_error_ptr(png);
    refuse(codec->c, ERR_IO, "%s: %s", codec->writes ? "libpng failed" : "the image is corrupt",
           message);
    codec_abandon(codec);
}

static void on_warning(png_structp png, const char *message) { (void)png, (void)message; }

static void *allocate(png_structp png, png_alloc_size_t size) {
    const Codec *codec = libpng.get_mem_ptr(png);
    return mem_alloc(codec->c, size);
}

static void release(png_structp png, void *block) {
    (void)png;
    mem_free(block);
}

bool codec_run(Codec *codec, void (*step)(void *codec)) {
    if (!setjmp(codec->escape)) step(codec);
    return !failed(codec->c);
}

static void create(void *state) {
    Codec *codec = state;
    codec->png = (codec->writes ? libpng.create_write_struct_2 : libpng.create_read_struct_2)(
        PNG_LIBPNG_VER_STRING, codec, on_error, on_warning, codec, allocate, release);
    codec->info = libpng.create_info_struct(codec->png);
    if (!codec->info) refuse(codec->c, ERR_IO, "libpng would not start");
    libpng.set_user_limits(codec->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
}

bool codec_open(Codec *codec) { return load(codec->c) && codec_run(codec, create); }

void codec_close(Codec *codec) {
    if (!codec->png) return;
    if (codec->writes)
        libpng.destroy_write_struct(&codec->png, &codec->info);
    else
        libpng.destroy_read_struct(&codec->png, &codec->info, NULL);
}
