#include "lang/tree.h"

bool tree_arrays(Ctx *c, Value tree, Tensors *arrays) {
    if (tree.kind == V_ARRAY) return tensors_add(c, arrays, tensor_retain(tree.array));
    for (size_t i = 0; i < member_count(tree); i++)
        if (!tree_arrays(c, member_at(c, tree, i), arrays)) return false;
    return value_ok(tree);
}

Value tree_change(Ctx *c, Value tree, Change *change, void *state) {
    if (!value_is_container(tree)) return value_ok(tree) ? change(c, state, tree) : FAILURE;
    bool is_tuple = tree.kind == V_TUPLE;
    size_t count = member_count(tree);
    Value result = is_tuple ? tuple_new(c, count) : record_new(c);
    for (size_t i = 0; value_ok(result) && i < count; i++) {
        Value member = tree_change(c, member_at(c, tree, i), change, state);
        if (!(is_tuple ? tuple_set(c, result.tuple, i, member)
                       : record_set(c, result.record, tree.record->fields[i].name, member)))
            value_replace(&result, FAILURE);
    }
    return result;
}

Value sparse_change(Ctx *c, Value s, Change *change, void *state) {
    Value changed = tree_change(c, (Value){V_RECORD, .record = s.record}, change, state);
    if (value_ok(changed)) changed.kind = V_SPARSE;
    return changed;
}

static Value next_array(Ctx *c, void *state, Value leaf) {
    Tensor *const **next = state;
    if (leaf.kind == V_SPARSE) return sparse_change(c, leaf, next_array, state);
    return leaf.kind == V_ARRAY ? value_array(c, tensor_retain(*(*next)++)) : value_retain(leaf);
}

Value tree_with_arrays(Ctx *c, Value tree, Tensor *const *arrays) {
    return tree_change(c, tree, next_array, &arrays);
}
