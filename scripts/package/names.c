/* names.c: lists the built-in names and the options for fill.awk, each after the name of its list.
 */
#include <stdio.h>

#include "cli/options.h"
#include "lang/builtin.h"
#include "tensor/dtype.h"

static bool put_function(Ctx *c, void *state, const BuiltinDoc *doc) {
    (void)c, (void)state;
    return printf("FUNCTIONS %s\n", doc->name) > 0;
}

int main(void) {
    const OptionRow *option;
    for (size_t i = 0; (option = options_row(i)); i++)
        printf("OPTIONS %.1s|%s|%s|%s\n", &option->letter, option->name,
               option->value ? option->value : "", option->help);
    for (DType t = 0; t < DTYPE_COUNT; t++) printf("DTYPES %s\n", dtype_name(t));
    return !builtins_visit(&(Ctx){0}, put_function, NULL) || fflush(stdout) != 0;
}
