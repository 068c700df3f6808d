/* The header of a .safetensors file, and the arrays that it describes. */
#include "reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ReadOptions ways[] = {{0}, {READ_AS(DT_F32)}};
    return fuzz_reader(data, size, safetensors_format.recognise, ways, COUNT_OF(ways));
}
