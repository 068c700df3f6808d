#include "plan/explain.h"

#include <inttypes.h>

#include "base/memory.h"
#include "tensor/node.h"

static void print_list(FILE *out, const char *label, const int64_t *items, int count) {
    fprintf(out, "%s [", label);
    for (int i = 0; i < count; i++) fprintf(out, "%s%" PRId64, i ? ", " : "", items[i]);
    fputc(']', out);
}

static void print_stored(FILE *out, const Tensor *t) {
    fprintf(out, "%s, %s\n", tensor_type(t).text, size_text((double)node_bytes(t)).text);
}

static void print_value(FILE *out, const Launch *launch, const Step *step) {
    switch ((StepKind)step->kind) {
    case STEP_LOAD:
    case STEP_UNPACK:
    case STEP_IOTA:
        fputs(step->kind == STEP_LOAD ? "load" : step->kind == STEP_IOTA ? "index" : "unpack", out);
        print_list(out, ", strides", launch->operands[step->slot].layout.strides,
                   launch->shape.rank);
        return;
    case STEP_CONSTANT:
        fprintf(out, "%g", scalar_to_double(step->dtype, launch->constants[step->slot]));
        if (dtype_kind(step->dtype) == KIND_COMPLEX)
            fprintf(out, "%+gj", scalar_imag(step->dtype, launch->constants[step->slot]));
        return;
    case STEP_MAP: fputs(ops[step->op].name, out); break;
    case STEP_FOLD: fputs(fold_names[step->op], out); break;
    default: fputs(step->kind == STEP_CAST ? "cast" : "bitcast", out);
    }
    for (int i = 0; i < step->arity; i++) fprintf(out, "%sv%d", i ? ", " : "(", step->args[i]);
    fputc(')', out);
}

void explain_kernel(FILE *out, int number, const Plan *plan, bool fresh) {
    const Launch *launch = &plan->launch;
    fprintf(out, "kernel %d: ", number);
    print_list(out,
               launch->is_row_program ? "row program over"
               : launch->folded       ? "map-reduce over"
                                      : "map over",
               launch->shape.dims, launch->shape.rank);
    int64_t axes[MAX_RANK];
    int count = 0;
    for (int i = 0; i < launch->shape.rank; i++)
        if (has_axis(launch->folded, i)) axes[count++] = i;
    if (count) print_list(out, ", folding axes", axes, count);
    if (launch->in_place) fputs(", in place", out);
    fputs(fresh ? "\n" : " (cached plan)\n", out);

    for (int i = 0; i < plan->program.count; i++) {
        const Step *step = &plan->program.steps[i];
        if (step->kind == STEP_STORE) {
            fprintf(out, "    store v%d as ", step->args[0]);
            print_stored(out, plan->outputs[step->slot]);
        } else if (fresh) {
            fprintf(out, "    v%d: %s = ", i, dtype_name(step->dtype));
            print_value(out, launch, step);
            fputs(step->per_row ? ", once a row\n" : "\n", out);
        }
    }
}

void explain_primitive(FILE *out, int number, const Tensor *t, const char *name) {
    enum { MOST_SHOWN = 4 };
    fprintf(out, "kernel %d: %s", number, name);
    for (int i = 0; i < t->input_count && i < MOST_SHOWN; i++)
        fprintf(out, "%s %s", i ? "," : " of", tensor_type(t->inputs[i]).text);
    fputs(t->input_count > MOST_SHOWN ? ", ...\n    store " : "\n    store ", out);
    print_stored(out, t);
}

void explain_pass(FILE *out, const Shape *shape, const Shape *step, int64_t count) {
    print_list(out, "pass over", shape->dims, shape->rank);
    fprintf(out, " in %" PRId64 " part%s", count, count == 1 ? "" : "s");
    print_list(out, " of", step->dims, step->rank);
    fputs("; the first takes:\n", out);
}

void explain_result(FILE *out, const Tensor *t, bool on_disk) {
    fprintf(out, "    store the parts%s as ", on_disk ? " in a temporary file" : "");
    print_stored(out, t);
}

void explain_replay(FILE *out, size_t steps, size_t scratch_bytes) {
    fprintf(out, "replay of %zu step%s, in %s of scratch\n", steps, steps == 1 ? "" : "s",
            size_text((double)scratch_bytes).text);
}
