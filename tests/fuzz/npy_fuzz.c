/* Arrays in .npy, plain or structured, one or several. */
#include "reader.h"

enum { LONGEST = 4096, FILLER = 9600, WANTS_FILLER = 0x80 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ReadOptions ways[] = {{0}, {READ_AS(DT_F32)}, {READ_AS(DT_BF16)}};
    /* Only a long array is left in its pipe, and a long input would waste mutations on data. */
    static uint8_t filled[LONGEST + FILLER];
    const uint8_t *newline =
        size && size <= LONGEST && *data & WANTS_FILLER ? memchr(data, '\n', size) : NULL;
    if (newline) {
        size_t header = (size_t)(newline + 1 - data);
        memcpy(filled, data, header);
        for (size_t i = 0; i < FILLER; i++) filled[header + i] = (uint8_t)(i % 251);
        memcpy(filled + header + FILLER, data + header, size - header);
        data = filled;
        size += FILLER;
    }
    return fuzz_reader(data, size, npy_format.recognise, ways, COUNT_OF(ways));
}
