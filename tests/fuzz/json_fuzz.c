/* JSON documents, one or several. */
#include "reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ReadOptions ways[] = {{0},
                                       {READ_AS(DT_F32)},
                                       {READ_AS(DT_I8)},
                                       {READ_AS(DT_U64)},
                                       {READ_AS(DT_C64)},
                                       {READ_AS(DT_BOOL)}};
    return fuzz_reader(data, size, json_format.recognise, ways, COUNT_OF(ways));
}
