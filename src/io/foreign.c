#include "io/foreign.h"

#include <strings.h>

typedef struct {
    const char *mark, *what, *remedy;
} Foreign;

#define PICKLE "a Python pickle, which is never loaded because it can run any code"
#define SAVE_AGAIN "save the arrays as .npy, .npz or .safetensors"
#define WEB_PAGE "a web page (HTML), not data", "download the file itself, not the page about it"
#define UNPACK "unpack it into a pipe; only gzip and zip are read directly"
#define SAVE_SHEET "save the sheet as CSV"

static const Foreign starts[] = {
    {"\x80\x02", PICKLE, SAVE_AGAIN},
    {"\x80\x03", PICKLE, SAVE_AGAIN},
    {"\x80\x04", PICKLE, SAVE_AGAIN},
    {"\x80\x05", PICKLE, SAVE_AGAIN},
    {"(dp0\n", PICKLE, SAVE_AGAIN},
    {"(lp0\n", PICKLE, SAVE_AGAIN},
    {"cnumpy.", PICKLE, SAVE_AGAIN},
    {"version https://git-lfs", "a Git LFS pointer, not the data", "fetch it with: git lfs pull"},
    {"<!doctype html", WEB_PAGE},
    {"<html", WEB_PAGE},
    {"<head>", WEB_PAGE},
    {"<!--", WEB_PAGE},
    {"<?xml", "an XML document or a web page, not data", ""},
    {"\xef\xbf\xbdNUMPY", "an .npy file that was damaged by being treated as text", ""},
    {"\x89HDF", "HDF5, which tns does not read", SAVE_AGAIN},
    {"MATLAB 5.0 MAT", "a MATLAB file, which tns does not read", SAVE_AGAIN},
    {"\xff\xd8\xff", "a JPEG image, which tns does not read", "convert it to PNG"},
    {"PAR1\x15", "Parquet, which tns does not read", SAVE_AGAIN},
    {"\xd0\xcf\x11\xe0", "an Excel workbook, which tns does not read", SAVE_SHEET},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK},
    {"\3757zXZ", "compressed with xz", UNPACK},
    {"BZh91AY", "compressed with bzip2", UNPACK},
};

static const Foreign members[] = {
    {"data.pkl", "a torch.save checkpoint: " PICKLE, SAVE_AGAIN},
    {"xl/workbook.xml", "an Excel workbook, which tns does not read", SAVE_SHEET},
};

static bool refuse_foreign(Ctx *c, const Foreign *foreign) {
    refuse(c, ERR_IO, "it is %s", foreign->what);
    error_hint(c, "%s", foreign->remedy);
    return false;
}

bool check_not_foreign(Ctx *c, Bytes head) {
    bytes_skip(&head, LITERAL("\xef\xbb\xbf"));
    bytes_skip_space(&head);
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        size_t length = strlen(starts[i].mark);
        if (bytes_size(head) >= length && !strncasecmp(head.at, starts[i].mark, length))
            return refuse_foreign(c, &starts[i]);
    }
    return true;
}

bool check_member_not_foreign(Ctx *c, Bytes name) {
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (bytes_end_with(name, members[i].mark)) return refuse_foreign(c, &members[i]);
    return true;
}

bool has_foreign_suffix(const char *path) {
    static const char *const suffixes[] = {".pt",   ".pth", ".ckpt", ".pkl",     ".pickle", ".h5",
                                           ".hdf5", ".mat", ".xlsx", ".parquet", ".zip"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (bytes_end_with(bytes_of(path), suffixes[i])) return true;
    return false;
}
