/* texts.h: the files of kernels/gpu, embedded at build time. */
#pragma once

extern const char dialect_text[];
