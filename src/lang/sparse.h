/* sparse.h: sparse matrices as values.
 * One is a record of parts under another kind, so whatever walks the arrays of a record can walk
 * its own. scripts/lib/sparse.tns says what the parts are, and does all the arithmetic. */
#pragma once

#include "lang/builtin.h"
#include "tensor/number_text.h"

/* Borrowed. Under a check, a part may be unknown. */
Value sparse_part(Value s, const char *name);

static inline Tensor *sparse_data(Value s) { return sparse_part(s, "data").array; }
Shape sparse_shape(Value s);
TypeText sparse_type(Value s); /* "sparse f32[5, 6]" */

/* `a symbol b`, of which one at least is sparse. For a unary operator, `a` is none. */
Value sparse_operate(Interp *interp, const char *symbol, Value a, Value b);

Value sparse_property(Interp *interp, Value s, const char *name);

/* If `v` is a sparse matrix, gives the pending error its remedy. */
void hint_at_dense(Ctx *c, Value v);

/* "cannot `action` sparse f32[5, 6]". Always false. */
bool refuse_sparse(Ctx *c, const char *action, Value s);

typedef struct {
    int64_t row, column;
    char value[NUMBER_TEXT_MAX];
} SparseEntry;

/* Visits the entries from `first` up to `end`, in the order in which they are stored. */
typedef bool EntryVisit(Ctx *c, void *state, const SparseEntry *entry);
bool sparse_visit(Ctx *c, Value s, int64_t first, int64_t end, Digits digits, EntryVisit *visit,
                  void *state);

/* A heading, and a line for each entry. Of many, it shows the first and the last few. */
bool display_sparse(Ctx *c, Text *out, Value s);

extern const Builtin sparse_builtins[];
