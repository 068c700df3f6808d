/* code.h: compiled programs, as instructions for a stack machine.
 * Names are resolved as they are compiled: a local is a slot of its function's frame, and any
 * other name is a Symbol. Code and symbols last as long as their interpreter. */
#pragma once

#include "lang/builtin.h"
#include "syntax/ast.h"

typedef struct {
    String *name;
    Value variable;      /* the top-level one; FAILURE while it is unset */
    Value builtin;       /* FAILURE until the first use */
    size_t number;       /* counting from 0 */
    bool read_from_afar; /* whether a function or an imported file may read the variable */
    uint64_t signed_at;  /* see transform/signature.c */
} Symbol;

static inline bool symbol_is_private(const Symbol *s) { return s->name->bytes[0] == '_'; }

/* Each says what it does to the top of the stack: `before -- after`. */
typedef enum {
    DO_CONSTANT, /* -- constant */
    DO_DUP,      /* a -- a a */
    DO_POP,      /* n values -- */
    DO_SINK,     /* n values, a -- a, n values */

    /* A variable is the slot n or, if n is NO_SLOT, the symbol's. Reading one that is unset looks
     * further out: at the top-level variable, then at the built-in. */
    DO_LOAD,        /* -- a */
    DO_LOAD_OWN,    /* -- a; for an update, so it does not look further */
    DO_LOAD_CALLEE, /* -- f; looks past what cannot be called */
    DO_STORE,       /* a -- */
    DO_CLEAR,       /* -- */
    DO_LET_GO,      /* -- ; unsets one that is about to be assigned, if nothing could tell */
    DO_FOLLOW,      /* keys, a -- keys, a[key][key]... */
    DO_STORE_PATH,  /* a, keys -- ; as variable[key][key]... = a */
    DO_UNPACK,      /* sequence -- n items, the first on top; the constant says which is `*rest` */

    DO_UNARY,   /* a -- op a */
    DO_BINARY,  /* a b -- a op b */
    DO_AUGMENT, /* a b -- a op b, in the type of an array a */
    DO_INDEX,   /* a key -- a[key] */
    DO_FIELD,   /* a -- a.symbol */

    DO_TUPLE,  /* n values -- tuple */
    DO_LIST,   /* tuple -- the value of a bracketed list */
    DO_RECORD, /* -- {} */
    DO_PUSH,   /* a -- ; adds it to the tuple that lies under n other values */
    DO_EXTEND, /* sequence -- ; adds its items likewise */
    DO_PUT,    /* name a -- ; sets a field of the record that lies under n other values */
    DO_SLICE,  /* start stop step -- slice */
    DO_QUOTE,  /* a -- a, as a literal if it is a string */
    DO_FORMAT, /* a spec -- string */
    DO_JOIN,   /* n strings -- string */

    /* Jumps go to instruction n. */
    DO_JUMP,
    DO_LOOP,          /* a jump back, which can be interrupted */
    DO_JUMP_UNLESS,   /* condition -- */
    DO_SHORT_CIRCUIT, /* a -- a; jumps, with a as a bool, if that settles `a op ...` */
    DO_NEXT,          /* sequence position -- sequence position item; jumps after the last */

    DO_CLOSURE, /* defaults -- function */
    DO_METHOD,  /* a -- f a, as DO_LOAD_CALLEE finds f; or field FAILURE, if a has such a field */
    DO_CALL,    /* f, n arguments, named ones -- result; the constant is the tuple of names */
    DO_CHECK,   /* a -- a; against the annotation */
    DO_IMPORT,  /* -- none; runs the code, once in a run */
    DO_RETURN,  /* a -- */
} Opcode;

enum { NO_SLOT = INT32_MAX, SELF = NO_SLOT - 1 };

enum {
    CALL_SPREAD = 1 << 0,    /* the one argument is a tuple of the positional ones */
    CALL_DISCARDED = 1 << 1, /* nothing uses the result */
};

typedef struct Code Code;
typedef struct Annotation Annotation;

typedef struct {
    uint8_t opcode;
    uint8_t detail; /* an Operator, or the flags of a call */
    uint16_t keys;
    uint32_t n;
    union {
        Symbol *symbol;
        Code *code;
        const Annotation *annotation;
    };
    Value constant; /* owned */
    Span span;      /* in no source for the library's code */
} Instruction;

/* The values that a DO_CALL takes off the stack. */
static inline size_t call_operand_count(const Instruction *in) {
    return 1 + in->n + (value_ok(in->constant) ? in->constant.tuple->count : 0);
}

typedef struct {
    Symbol *symbol; /* NULL for a temporary */
    bool own;       /* assigned here, so it may be updated */
    bool bound;     /* is set before any use: a parameter, a size, a comprehension's variable */
    bool hidden;    /* its comprehension has ended */
    bool was_passed_over; /* a read has found it unset, and looked further */
    bool has_default;     /* of a parameter */
    uint32_t inherited;   /* the enclosing function's slot that it starts as; or SELF, or NO_SLOT */
} Local;

struct Code {
    Code *older;
    const char *name; /* NULL for a file or a nameless function */
    Span definition;  /* of a function */
    bool is_function, in_library;
    uint32_t parameter_count; /* the first locals */
    uint32_t rest;            /* which of them is `*rest`, or NO_SLOT */
    bool inherits;            /* whether any local does */

    Instruction *instructions;
    size_t count, capacity;
    Local *locals;
    size_t local_count, local_capacity;
    size_t stack_size;

    struct Frame *spare_frames;
    uint64_t last_run; /* of a file */
};

/* Closures capture by value: a function holds what its code's inherited locals start as. */
typedef struct Function {
    Object object;
    Code *code;
    const Builtin *native; /* if so, the code only describes the parameters */
    unsigned flags;        /* of a built-in */
    bool is_builtin;
    const struct Wrapper *wrapper; /* if it is one: see transform/wrapper.h */
    void *state;                   /* the wrapper's */
    const struct Frame *maker;     /* still the call that made it, if it still has this stamp */
    uint64_t stamp;
    uint64_t identity; /* what == compares: the copies that compile makes share it */
    size_t count;
    Value initial[]; /* by slot: defaults of parameters, and captured values */
} Function;

struct ParsedProgram {
    Interp *interp;
    Code *code;
    Span last_statement;
    Value mentions; /* a record, as a set of names */
    bool asks_any_arg;
};
