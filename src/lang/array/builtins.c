#include "lang/array/array.h"

const Builtin *const array_builtins[] = {
    elementwise_builtins, check_builtins, fold_builtins,   index_builtins,
    join_builtins,        make_builtins,  random_builtins, routine_builtins,
    statistics_builtins,  type_builtins,  view_builtins,   NULL,
};
