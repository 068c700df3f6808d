/* derivatives.c: grad and its kin. Each runs a function on traced copies of some of its arguments,
 * and hands the trace to a transform. */
#include <inttypes.h>

#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/mapping.h"
#include "lang/transform/slopes.h"
#include "lang/transform/wrapper.h"
#include "lang/tree.h"
#include "lang/weak.h"
#include "tensor/trace.h"

typedef struct {
    Interp *interp;
    Trace trace;
    Slopes slopes;
    Value arguments; /* a tuple of all the positional ones */
    Value primals;   /* the one that is differentiated, or a tuple of several */
    Value result;
    Tensors outputs, seeds, derivatives;
} Run;

static bool run_begin(Interp *interp, Run *r, const Value *arguments, size_t count) {
    *r = (Run){interp, .slopes = slopes_of(interp)};
    return trace_begin(interp->c, &r->trace, true) &&
           value_replace(&r->arguments, tuple_of(interp->c, arguments, count));
}

/* Gives `answer`. */
static Value run_end(Run *r, Value answer) {
    value_release(r->arguments);
    value_release(r->primals);
    value_release(r->result);
    tensors_free(&r->outputs);
    tensors_free(&r->seeds);
    tensors_free(&r->derivatives);
    trace_end(&r->trace);
    return answer;
}

static Value trace_leaf(Interp *interp, const void *state, const Value *operand) {
    Ctx *c = interp->c;
    Trace *trace = *(Trace *const *)state;
    Value leaf = *operand;
    if (value_is_none(leaf)) return leaf;
    bool is_number = value_is_weak(leaf) && leaf.kind != V_BOOL;
    if (!is_number && (leaf.kind != V_ARRAY || !dtype_is_inexact(leaf.array->dtype))) {
        fail(c, ERR_TYPE, "cannot differentiate with respect to %s, which is not a float",
             value_type(leaf).text);
        if (leaf.kind == V_ARRAY)
            error_hint(c, "f32(x) converts integers; argnums= picks another argument");
        if (leaf.kind == V_SPARSE)
            error_hint(c, "pass dense(s); or pass s.data, and build the matrix in the function");
        return FAILURE;
    }
    Tensor *t = is_number ? value_to_tensor_of(c, leaf, dtype_inexact(weak_dtype(leaf)))
                          : tensor_retain(leaf.array);
    return finish(c, t, trace_input(c, trace, t));
}

/* Gives the traced copy, borrowed. */
static Value trace_argument(Ctx *c, Run *r, size_t position) {
    Tuple *arguments = r->arguments.tuple;
    Mapping each = {r->interp, "grad", 1, trace_leaf, &(Trace *){&r->trace}};
    Value traced = map_records(&each, &arguments->items[position], MAP_TREES);
    return tuple_set(c, arguments, position, traced) ? traced : FAILURE;
}

static bool trace_chosen(Ctx *c, Run *r, Value argnums) {
    Shape chosen;
    int64_t count = (int64_t)r->arguments.tuple->count;
    if (!value_to_ints(c, argnums, "each of argnums", &chosen) ||
        !value_replace(&r->primals, tuple_new(c, (size_t)chosen.rank)))
        return false;
    for (int i = 0; i < chosen.rank; i++) {
        int64_t *at = &chosen.dims[i];
        if (*at < -count || *at >= count)
            return refuse(c, ERR_TYPE,
                          "argnums is %" PRId64 ", but there are %" PRId64 " positional arguments",
                          *at, count);
        if (*at < 0) *at += count;
        for (int before = 0; before < i; before++)
            if (chosen.dims[before] == *at)
                return refuse(c, ERR_VALUE, "argnums has %" PRId64 " twice", *at);
        if (!tuple_set(c, r->primals.tuple, (size_t)i,
                       value_retain(trace_argument(c, r, (size_t)*at))))
            return false;
    }
    bool is_one = value_is_weak(argnums) || (argnums.kind == V_ARRAY && !argnums.array->rank);
    return !is_one || value_replace(&r->primals, value_retain(r->primals.tuple->items[0]));
}

/* Refuses outputs whose derivatives would all be zero only because something has none. */
static bool check_connection(Ctx *c, const Run *r) {
    const char *severance = NULL;
    if (c->guesses) return true; /* the trace of a check has gaps */
    for (size_t i = 0; i < r->outputs.count; i++) {
        if (trace_has(&r->trace, r->outputs.items[i])) return true;
        if (!severance) severance = trace_severance(&r->trace, r->outputs.items[i]);
    }
    return !severance ||
           refuse(c, ERR_TYPE,
                  "%s has no gradient, and the result depends on nothing else that has", severance);
}

/* Lists the arrays of `tree`, which is the result or a part of it. */
static bool take_outputs(Ctx *c, Run *r, Value *tree) {
    return value_replace(tree, tree_change(c, *tree, leaf_as_array, NULL)) &&
           tree_arrays(c, *tree, &r->outputs) && check_connection(c, r) && trace_stop(c, &r->trace);
}

/* A derivative that is made of constants alone is on no device. `likes` repeat, for a Jacobian. */
static bool place_derivatives(Ctx *c, Run *r, const Tensors *likes) {
    for (size_t i = 0; likes->count && i < r->derivatives.count; i++) {
        Tensor **t = &r->derivatives.items[i];
        if (!tensor_replace(t, tensor_to(c, *t, likes->items[i % likes->count]->site)))
            return false;
    }
    return true;
}

static Value pair(Ctx *c, Value a, Value b) {
    return value_ok(a) && value_ok(b) ? tuple_of(c, (Value[]){a, b}, 2) : FAILURE;
}

/* Gradients */

static bool is_pair(Value v) { return v.kind == V_TUPLE && v.tuple->count == 2; }

static bool check_scalar(Ctx *c, Value loss) {
    if (loss.kind == V_ARRAY && loss.array->size == 1) return true;
    refuse(c, ERR_TYPE, "the function must give a scalar, not %s", value_type(loss).text);
    error_hint(c, is_pair(loss) ? "with has_aux=true it may give (scalar, other)"
                                : "sum its result, or use jacobian or vjp");
    return false;
}

static bool check_real(Ctx *c, Value loss) {
    return dtype_kind(loss.array->dtype) == KIND_FLOAT ||
           refuse(c, ERR_TYPE, "the function must give a real float, not %s",
                  value_type(loss).text);
}

static Value gradient_of(Ctx *c, Run *r, Value loss) {
    if (loss.kind == V_UNKNOWN) return value_retain(r->primals); /* they have its types */
    loss = value_is_weak(loss) ? array_cast(c, loss, dtype_inexact(weak_dtype(loss)))
                               : value_retain(loss);
    bool ok =
        value_ok(loss) && check_scalar(c, loss) && take_outputs(c, r, &loss) && check_real(c, loss);
    if (ok) {
        DType dtype = loss.array->dtype;
        Shape shape = tensor_shape(loss.array);
        ok = tensors_add(c, &r->seeds, tensor_full(c, dtype, &shape, scalar_from_int(dtype, 1))) &&
             transform_reverse(c, &r->trace, &r->slopes, &r->outputs, &r->seeds, &r->derivatives) &&
             place_derivatives(c, r, &r->trace.inputs);
    }
    value_release(loss);
    return ok ? tree_with_arrays(c, r->primals, r->derivatives.items) : FAILURE;
}

static Value answer_grad(Ctx *c, Run *r, Value wants_aux, bool with_value) {
    bool has_aux;
    if (!value_to_bool(c, wants_aux, &has_aux)) return FAILURE;
    if (has_aux && !is_pair(r->result))
        return fail_value(c, ERR_TYPE,
                          "with has_aux the function must give (scalar, other), not %s",
                          value_type(r->result).text);
    Value answer = gradient_of(c, r, has_aux ? r->result.tuple->items[0] : r->result);
    if (with_value)
        value_replace(&answer, pair(c, r->result, answer));
    else if (has_aux)
        value_replace(&answer, pair(c, answer, r->result.tuple->items[1]));
    return answer;
}

static Value answer_gradient(Ctx *c, Run *r, const Function *self) {
    return answer_grad(c, r, self->initial[2], false);
}

static Value answer_both(Ctx *c, Run *r, const Function *self) {
    return answer_grad(c, r, self->initial[2], true);
}

/* Jacobians */

static bool all_real(Ctx *c, const Tensors *list) {
    for (size_t i = 0; i < list->count; i++)
        if (dtype_kind(list->items[i]->dtype) != KIND_FLOAT)
            return refuse(c, ERR_TYPE, "arguments and results must be real floats, not %s",
                          tensor_type(list->items[i]).text);
    return true;
}

typedef struct {
    const Run *run;
    Tensor *const *next;
} Blocks;

static Value blocks_of_output(Ctx *c, void *state, Value leaf) {
    Blocks *blocks = state;
    if (leaf.kind != V_ARRAY) return value_retain(leaf);
    Value tree = tree_with_arrays(c, blocks->run->primals, blocks->next);
    blocks->next += blocks->run->trace.inputs.count;
    return tree;
}

static Value answer_jacobian(Ctx *c, Run *r, const Function *self) {
    (void)self;
    bool ok = take_outputs(c, r, &r->result) && all_real(c, &r->trace.inputs) &&
              all_real(c, &r->outputs) &&
              transform_jacobian(c, &r->trace, &r->slopes, &r->outputs, &r->derivatives) &&
              place_derivatives(c, r, &r->trace.inputs);
    return ok ? tree_change(c, r->result, blocks_of_output, &(Blocks){r, r->derivatives.items})
              : FAILURE;
}

/* The wrappers hold the function, then argnums. */
typedef struct {
    Wrapper wrapper;
    Value (*answer)(Ctx *c, Run *r, const Function *self);
    size_t held;
} Derivative;

static Value call_derivative(Interp *interp, Function *self, const Arguments *args) {
    Ctx *c = interp->c;
    Run r;
    if (!run_begin(interp, &r, args->items, args->count) || !trace_chosen(c, &r, self->initial[1]))
        return run_end(&r, wrapper_failure(c, self));
    r.result = call_wrapped(interp, self, r.arguments, args);
    if (!value_ok(r.result)) return run_end(&r, FAILURE);
    Value answer = ((const Derivative *)self->wrapper)->answer(c, &r, self);
    return run_end(&r, value_ok(answer) ? answer : wrapper_failure(c, self));
}

enum { GRAD, VALUE_AND_GRAD, JACOBIAN };

static Value make_derivative(Ctx *c, const Call *call) {
    static const Derivative kinds[] = {
        [GRAD] = {{.call = call_derivative}, answer_gradient, 3},
        [VALUE_AND_GRAD] = {{.call = call_derivative}, answer_both, 3},
        [JACOBIAN] = {{.call = call_derivative}, answer_jacobian, 2}};
    const Derivative *kind = &kinds[call->builtin->data];
    return wrap(c, call, &kind->wrapper, kind->held);
}

/* Products with a Jacobian */

static bool is_complex(Value v) {
    return v.kind == V_COMPLEX || (v.kind == V_ARRAY && dtype_kind(v.array->dtype) == KIND_COMPLEX);
}

/* False, perhaps with no error, if `given` does not suit. None stands for zeros. */
static bool add_seed(Ctx *c, Run *r, const Tensor *like, Value given) {
    if (value_is_none(given)) return tensors_add(c, &r->seeds, tensor_zeros_like(c, like));
    if (is_complex(given) && dtype_kind(like->dtype) != KIND_COMPLEX) return false;
    Tensor *t = value_to_tensor_of(c, given, like->dtype);
    if (!tensors_add(c, &r->seeds, t)) return false;
    Shape shape = tensor_shape(t), wanted = tensor_shape(like);
    return shape_equal(&shape, &wanted);
}

/* Lists the arrays of `given` in the order of those of `like`. */
static bool take_seeds(Ctx *c, Run *r, Value like, Value given, const char *what) {
    bool fits = true;
    if (like.kind == V_ARRAY) fits = add_seed(c, r, like.array, given);
    if (value_is_container(like))
        fits = given.kind == like.kind && member_count(given) == member_count(like);
    if (!fits)
        return refuse(c, ERR_SHAPE, "the %s does not match: %s stands for %s%s", what,
                      value_type(given).text, value_type(like).text,
                      like.kind == given.kind && like.kind != V_ARRAY ? " of another length" : "");
    for (size_t i = 0; like.kind == V_TUPLE && i < like.tuple->count; i++)
        if (!take_seeds(c, r, like.tuple->items[i], given.tuple->items[i], what)) return false;
    for (size_t i = 0; like.kind == V_RECORD && i < like.record->count; i++) {
        const Field *field = &like.record->fields[i];
        ptrdiff_t found = record_find(given.record, field->name);
        if (found < 0)
            return refuse(c, ERR_VALUE, "the %s has no field '%s'", what, field->name->bytes);
        if (!take_seeds(c, r, field->value, record_at(c, given.record, (size_t)found), what))
            return false;
    }
    return !failed(c);
}

enum { REVERSE, FORWARD };

static Value product(Ctx *c, const Call *call) {
    Value f = call->args[0], primals = call->args[1];
    bool forward = call->builtin->data == FORWARD, several = primals.kind == V_TUPLE;
    size_t count = several ? primals.tuple->count : 1;
    Run r;
    bool ok = run_begin(call->interp, &r, several ? primals.tuple->items : &primals, count) &&
              require_function(c, f);
    for (size_t i = 0; ok && i < count; i++) ok = value_ok(trace_argument(c, &r, i));
    if (!ok) return run_end(&r, FAILURE);
    r.primals = value_retain(several ? r.arguments : r.arguments.tuple->items[0]);
    r.result = call_function(call->interp, f, r.arguments.tuple->items, count);
    ok = take_outputs(c, &r, &r.result) &&
         take_seeds(c, &r, forward ? r.primals : r.result, call->args[2],
                    forward ? "tangent" : "cotangent") &&
         (forward ? transform_forward : transform_reverse)(c, &r.trace, &r.slopes, &r.outputs,
                                                           &r.seeds, &r.derivatives) &&
         place_derivatives(c, &r, forward ? &r.outputs : &r.trace.inputs);
    Value answer =
        ok ? tree_with_arrays(c, forward ? r.result : r.primals, r.derivatives.items) : FAILURE;
    value_replace(&answer, pair(c, r.result, answer));
    return run_end(&r, answer);
}

/* For the library */

static Value stop_leaf(Ctx *c, void *state, Value leaf) {
    if (leaf.kind == V_SPARSE) return sparse_change(c, leaf, stop_leaf, state);
    if (leaf.kind != V_ARRAY) return value_retain(leaf);
    return value_array(c, tensor_with_derivatives(c, leaf.array, NULL));
}

static Value stop_gradient(Ctx *c, const Call *call) {
    return tree_change(c, call->args[0], stop_leaf, NULL);
}

static Value with_derivatives(Ctx *c, const Call *call) {
    Tensor *t = call->args[0].array, *like = value_to_tensor_of(c, call->args[1], t->dtype);
    Shape shape = tensor_shape(t);
    tensor_replace(&like, tensor_reshape(c, like, &shape));
    return finish(c, like, tensor_with_derivatives(c, t, like));
}

enum { DIFFERENTIATED, BATCHED };

static Value is_traced(Ctx *c, const Call *call) {
    (void)c;
    Value v = call->args[0];
    if (v.kind != V_ARRAY) return value_bool(false);
    return value_bool(call->builtin->data == BATCHED ? node_batches(v.array) != 0
                                                     : node_is_differentiated(v.array));
}

const Builtin derivative_builtins[] = {
    {"grad", "f, argnums=0, has_aux=false", make_derivative, PURE, GRAD,
     "The function that gives the gradient of f, whose result is a scalar, for the positional\n"
     "argument `argnums`, or for each of a tuple of them. An argument may be a record or a tuple,\n"
     "and its gradient has its form. With has_aux, f gives (scalar, other), and this gives\n"
     "(gradient, other).\n"
     "  > grad(fn(p) = sum(p.w ** 2) * p.k)({w: [1.0, 2.0], k: 3.0}).w\n"
     "  [6, 12]"},
    {"value_and_grad", "f, argnums=0, has_aux=false", make_derivative, PURE, VALUE_AND_GRAD,
     "As grad, but the function gives (result of f, gradient).\n"
     "  > value_and_grad(fn(a) = a ** 3)(2.0)\n"
     "  (8.0, 12.0)"},
    {"jacobian", "f, argnums=0", make_derivative, PURE, JACOBIAN,
     "The function that gives every derivative of f: the axes of the result, then those of the\n"
     "argument. It uses forward or reverse mode, whichever has less to do.\n"
     "  > jacobian(fn(a) = a * a[0])([2.0, 3.0])[1]\n"
     "  [3, 2]"},
    {"vjp", "f, primals, cotangent", product, PURE, REVERSE,
     "(result of f, cotangent times its Jacobian), in reverse mode. `primals` is the argument of\n"
     "f, or a tuple of its arguments; `cotangent` has the form of the result; none is zero.\n"
     "  > vjp(square, [1.0, 2.0], [1, 10])[1]\n"
     "  [2, 40]"},
    {"jvp", "f, primals, tangents", product, PURE, FORWARD,
     "(result of f, its Jacobian times the tangents), in forward mode. `primals` is the argument\n"
     "of f, or a tuple of its arguments; `tangents` has the same form.\n"
     "  > jvp(multiply, (2.0, 3.0), (1, 0))\n"
     "  (6.0, 3.0)"},
    {"stop_gradient", "x", stop_gradient, PURE, 0,
     "x, as a constant to every derivative.\n"
     "  > grad(fn(a) = a * stop_gradient(a))(3.0)\n"
     "  3.0"},
    {"_with_derivatives", "array, like", with_derivatives, PURE, 0,
     "The array, with the derivatives of another way to compute it."},
    {"_is_differentiated", "x", is_traced, PURE, DIFFERENTIATED,
     "Whether grad or its kin follow x."},
    {"_is_batched", "x", is_traced, PURE, BATCHED, "Whether x stands for each row of a vmap."},
    {0},
};
