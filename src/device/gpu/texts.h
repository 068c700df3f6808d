/* texts.h: the files of kernels/gpu, embedded at build time. */
#pragma once

extern const char dialect_text[];
extern const char numbers_text[], integers_text[], floats_text[], narrow_text[]; /* see source.h */
