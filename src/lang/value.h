/* value.h: everything that a program can hold.
 * A Value is two words, passed by value. Small things lie in it; the rest are counted references.
 * Arguments are borrowed and results are owned, except where a function says that it "takes" a
 * value: then it owns it even when it fails, and it fails at once if given FAILURE.
 * What is shared never changes, so there are no cycles. Nothing nests deeper than MAX_NESTING,
 * so a walk over a value may recurse. */
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

enum { MAX_NESTING = 1000 };

__extension__ typedef __int128 Int128;
__extension__ typedef unsigned __int128 UInt128;

typedef enum {
    V_FAILURE, /* no value: the error is in the context. Also an unset variable; all zero bits */
    V_NONE,
    V_ELLIPSIS, /* `...`, as an index item */
    V_DTYPE,
    /* Weak numbers. They take the type of the array that they meet. */
    V_BOOL,
    V_INT,
    V_FLOAT,
    V_WIDE, /* an integer that needs more than 64 bits. From here on, values are counted */
    V_COMPLEX,
    V_ARRAY,
    V_STRING,
    V_TUPLE,
    V_RECORD,
    V_SPARSE, /* a matrix. It is held as a record of its parts: see sparse.h */
    V_RANGE,
    V_SLICE, /* `a:b:c`, as an index item */
    V_FUNCTION,
    V_DEFERRED, /* only inside a record, whose accessors never give one out */
    V_UNKNOWN,  /* only while a program is being checked */
} ValueKind;

typedef struct {
    long refs;
    int depth; /* at least the levels of nesting in it; 0 if it holds no values */
} Object;

typedef struct {
    ValueKind kind;
    union {
        int64_t integer; /* V_INT; V_BOOL too, as 0 or 1 */
        double real;
        DType dtype;
        Tensor *array;
        Object *object;
        struct Wide *wide;
        struct Complex *pair;
        struct String *string;
        struct Tuple *tuple;
        struct Record *record;
        struct Range *range;
        struct Slice *slice;
        struct Function *function;
        struct Deferred *deferred;
        struct Unknown *unknown;
    };
} Value;

typedef struct Wide {
    Object object;
    Int128 value;
} Wide;

typedef struct Complex {
    Object object;
    double real, imag;
} Complex;

typedef struct String {
    Object object;
    size_t length; /* in bytes */
    size_t characters;
    char bytes[]; /* followed by a NUL, but may hold NULs too */
} String;

typedef struct Tuple {
    Object object;
    size_t count, capacity;
    Value *items;
    struct Tuple *owner; /* unless NULL, the longer tuple whose items these are; see tuple_append */
} Tuple;

typedef struct {
    String *name;
    Value value; /* read it through record_at */
} Field;

typedef struct Record {
    Object object;
    size_t count, capacity;
    Field *fields;
    uint32_t *index; /* a hash table of positions plus 1, once there are many fields */
    size_t index_size;
    Value legend; /* unset, unless it is a comparison: see comparison.h */
} Record;

typedef struct Range {
    Object object;
    int64_t start, step, count;
} Range;

typedef struct Slice {
    Object object;
    bool has_start, has_stop;
    int64_t start, stop, step; /* step is not 0; all are clamped to +-2^62 */
} Slice;

/* What a check holds in place of a value that depends on data. */
typedef struct Unknown {
    Object object;
    ValueKind like; /* a weak number, a string, range, slice or tuple; EITHER; or ANYTHING */
    int64_t count;  /* of a tuple's items; negative if that is unknown too */
    /* What stands for each item of a tuple; a slice's bounds; the tuple of which it is EITHER; what
     * a string might be, for messages; else none. */
    Value detail;
} Unknown;

#define ANYTHING V_FAILURE
#define EITHER V_UNKNOWN

#define FAILURE ((Value){.kind = V_FAILURE})
#define NONE ((Value){.kind = V_NONE})

/* Like `fail`, for functions that give a Value. */
#define fail_value(...) (fail(__VA_ARGS__), FAILURE)

static inline bool value_ok(Value v) { return v.kind != V_FAILURE; }
static inline bool value_is_none(Value v) { return v.kind == V_NONE; }
static inline bool value_is_weak(Value v) { return v.kind >= V_BOOL && v.kind <= V_COMPLEX; }
static inline bool value_is_counted(Value v) { return v.kind >= V_WIDE; }
static inline bool value_has_fields(Value v) { return v.kind == V_RECORD || v.kind == V_SPARSE; }

static inline bool value_is_container(Value v) { return v.kind == V_TUPLE || v.kind == V_RECORD; }

static inline bool value_is_numeric(Value v) {
    return value_is_weak(v) || v.kind == V_ARRAY || v.kind == V_RANGE;
}

static inline Value value_retain(Value v) {
    if (value_is_counted(v)) ++*(v.kind == V_ARRAY ? &v.array->refs : &v.object->refs);
    return v;
}

void value_release_counted(Value v);
static inline void value_release(Value v) {
    if (value_is_counted(v)) value_release_counted(v);
}

/* Releases *slot and stores `v` there, taking it. False if `v` is FAILURE. */
static inline bool value_replace(Value *slot, Value v) {
    Value old = *slot;
    *slot = v;
    value_release(old);
    return value_ok(v);
}

/* For messages: "f32[2, 3]", "int", "float", "str", "tuple", "record", "none" and so on. */
TypeText value_type(Value v);

/* Numbers */

static inline Value value_bool(bool b) { return (Value){.kind = V_BOOL, .integer = b}; }
static inline Value value_int(int64_t i) { return (Value){.kind = V_INT, .integer = i}; }
static inline Value value_float(double x) { return (Value){.kind = V_FLOAT, .real = x}; }
static inline Value value_dtype(DType t) { return (Value){.kind = V_DTYPE, .dtype = t}; }
Value value_integer(Ctx *c, Int128 i); /* V_INT if it fits, else V_WIDE */
Value value_complex(Ctx *c, double real, double imag);

/* Takes `t` and settles it. NULL gives FAILURE: `return value_array(c, tensor_cast(...))`. */
Value value_array(Ctx *c, Tensor *t);

/* Strings: UTF-8 by convention, and any bytes in fact. */

Value value_string(Ctx *c, const char *bytes, size_t length);
Value value_c_string(Ctx *c, const char *text);
Value string_join(Ctx *c, const String *a, const String *b);
bool string_extend(Ctx *c, String **a, const String *b); /* which may move *a */
bool string_is(const String *s, const char *text);

/* Refuses anything but a string: "<what> must be a string, not int". */
bool require_string(Ctx *c, Value v, const char *what);

/* Frees `text`, and gives it as a string if it was `finished` without an error. */
Value value_from_text(Ctx *c, Text *text, bool finished);

/* Tuples */

/* `count` nones. Until it is shared, fill it with tuple_set or grow it with tuple_push. */
Value tuple_new(Ctx *c, size_t count);
Value tuple_of(Ctx *c, const Value *items, size_t count);
Value tuple_of_ints(Ctx *c, const int64_t *items, size_t count); /* a shape */

/* No items, and room for `capacity`. Unlike tuple_new, it takes no time however long that is. */
Value tuple_with_room(Ctx *c, size_t capacity);

/* These take `item`, and change a tuple that has no other holder. */
bool tuple_set(Ctx *c, Tuple *t, size_t position, Value item);
bool tuple_push(Ctx *c, Tuple *t, Value item);

/* Makes room for `extra` pushes, so that too many are refused at once. */
bool tuple_reserve(Ctx *c, Tuple *t, size_t extra);

/* A tuple with one more item, in constant amortised time. */
Value tuple_append(Ctx *c, Tuple *t, Value item);

/* Records. Fields keep their order: the ith name is r->fields[i].name. */

Value record_new(Ctx *c);

/* These take `v`, and change a record that has no other holder. An existing name is replaced. */
bool record_set(Ctx *c, Record *r, String *name, Value v);
bool record_put(Ctx *c, Record *r, const char *name, size_t length, Value v);

/* The position of a field, or -1. */
ptrdiff_t record_find(const Record *r, const String *name);
ptrdiff_t record_find_text(const Record *r, const char *name, size_t length);

/* The value of a field, borrowed from the record. It loads a deferred one, so it can fail. */
Value record_at(Ctx *c, const Record *r, size_t position);

/* The same, but one that has yet to be loaded stays V_DEFERRED. */
Value record_peek(const Record *r, size_t position);

/* The same as record_at, but owned, and the record does not keep what is loaded. */
Value record_visit(Ctx *c, const Record *r, size_t position);

/* The same as record_at, as a place to store into, in a record that has no other holder. */
Value *record_slot(Ctx *c, Record *r, size_t position);

/* A field's value that is made when it is first used, to hand to record_set. A value that `load`
 * gives is kept; after a failure it is called again at the next use. Takes `state`, which `drop`
 * frees. What `load` gives may nest a few levels only. */
Value value_deferred(Ctx *c, Value (*load)(Ctx *c, void *state), void (*drop)(void *state),
                     void *state);

/* The state of `v` if it is deferred to `load`, else NULL. */
const void *deferred_state(Value v, Value (*load)(Ctx *c, void *state));

/* Members: a tuple's items, or the fields of a record or a sparse matrix. */

/* 0 for a value of any other kind. */
static inline size_t member_count(Value v) {
    return v.kind == V_TUPLE ? v.tuple->count : value_has_fields(v) ? v.record->count : 0;
}

/* Borrowed, as by record_at and record_peek. */
static inline Value member_at(Ctx *c, Value v, size_t position) {
    return v.kind == V_TUPLE ? v.tuple->items[position] : record_at(c, v.record, position);
}

static inline Value member_peek(Value v, size_t position) {
    return v.kind == V_TUPLE ? v.tuple->items[position] : record_peek(v.record, position);
}

/* Makes the tuple or record in *slot one that has no other holder, by copying it if need be. */
bool value_unshare(Ctx *c, Value *slot);

/* Ranges and slices */

Value value_range(Ctx *c, int64_t start, int64_t step, int64_t count);
Value value_slice(Ctx *c, Slice slice);

static inline int64_t range_item(const Range *range, int64_t i) {
    return (int64_t)((uint64_t)range->start + (uint64_t)i * (uint64_t)range->step);
}

/* As Python's: how many of `length` items the slice picks, and the position of the first. */
int64_t slice_count(const Slice *slice, int64_t length, int64_t *first);

/* For the makers of objects */

/* Zeroed, with one reference. */
void *object_new(Ctx *c, size_t bytes);

/* False, with an error, beyond MAX_NESTING. */
bool nesting_fits(Ctx *c, int depth);

/* Records that `holder` now holds `v`, unless that nests too deeply. */
bool object_holds(Ctx *c, Object *holder, Value v);

/* Call after replacing a member that had the given depth, so that an object's own can fall. */
void value_replaced_member(Value holder, int old_depth);

static inline int value_depth(Value v) {
    return value_is_counted(v) && v.kind != V_ARRAY ? v.object->depth : 0;
}
