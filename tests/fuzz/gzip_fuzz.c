/* Any format inside gzip; and the same bytes as raw binary. */
#include "reader.h"

static bool is_gzip(Bytes file) { return bytes_start(file, LITERAL("\x1f\x8b")); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ReadOptions ways[] = {
        {0},
        {READ_AS(DT_F32), .has_shape = true, .shape = {.rank = 2, .dims = {-1, 3}}},
        {READ_AS(DT_U8), .has_shape = true, .shape = {.rank = 2, .dims = {2, -1}}, .skip = 5}};
    return fuzz_reader(data, size, is_gzip, ways, COUNT_OF(ways));
}
