/* Delimited text in UTF-8 and UTF-16, and the naming of formats that tns does not read. */
#include "reader.h"

static bool is_left_over(Bytes file) {
    return !npy_format.recognise(file) && !npz_format.recognise(file) &&
           !safetensors_format.recognise(file) && !json_format.recognise(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ReadOptions ways[] = {{0},
                                       {.columns = true},
                                       {READ_AS(DT_F16)},
                                       {READ_AS(DT_I8)},
                                       {READ_AS(DT_U64)},
                                       {READ_AS(DT_C64)},
                                       {READ_AS(DT_BOOL)},
                                       {.header = HEADER_PRESENT, .columns = true},
                                       {.header = HEADER_ABSENT, .skip = 1},
                                       {.delimiter = ';'},
                                       {.delimiter = ' ', READ_AS(DT_F32)}};
    return fuzz_reader(data, size, is_left_over, ways, COUNT_OF(ways));
}
