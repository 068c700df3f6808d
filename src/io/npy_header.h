/* npy_header.h: the Python literal that heads an .npy file, and the types that it can name. */
#pragma once

#include "io/bytes.h"
#include "tensor/dtype.h"
#include "tensor/layout.h"

/* A `descr`: one kind of element, or a structure of fields that are types in turn. */
typedef struct NpyType {
    char kind; /* NumPy's letter, or 0 for a structure */
    bool big_endian;
    uint64_t size; /* in bytes */
    struct NpyType *fields;
    size_t count, capacity;
    /* As a field: */
    Text name;
    uint64_t offset;
    Shape shape; /* how often it repeats */
} NpyType;

typedef struct {
    NpyType type;
    bool fortran_order;
    Shape shape;
} NpyHeader;

/* Fills a zeroed header. Free its type afterwards, even if this fails. */
bool npy_header_parse(Ctx *c, Bytes text, bool utf8, NpyHeader *header);
void npy_type_free(NpyType *type);
