/* PNG images. The checksums of the chunks are mended, or no mutation would get past them. */
#include <zlib.h>

#include "reader.h"

enum { LONGEST = 4096, FIRST_CHUNK = 1 + 8, WORD = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ReadOptions ways[] = {{0}, {READ_AS(DT_F32)}};
    static uint8_t mended[LONGEST];
    if (!size || size > LONGEST) return -1;
    memcpy(mended, data, size);
    for (size_t at = FIRST_CHUNK; at + WORD <= size;) {
        size_t length = __builtin_bswap32((uint32_t)get_le((const char *)mended + at, WORD));
        size_t start = at + WORD, end = start + WORD + length;
        if (end + WORD > size) break;
        uint32_t sum = (uint32_t)crc32(0, mended + start, (uInt)(end - start));
        put_le((char *)mended + end, __builtin_bswap32(sum), WORD);
        at = end + WORD;
    }
    return fuzz_reader(mended, size, png_format.recognise, ways, COUNT_OF(ways));
}
