/* Arrays in .npy, plain or structured, one or several. */
#include "reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ReadOptions ways[] = {{0}, {READ_AS(DT_F32)}, {READ_AS(DT_BF16)}};
    return fuzz_reader(data, size, npy_format.recognise, ways, COUNT_OF(ways));
}
