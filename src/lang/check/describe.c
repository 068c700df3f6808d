/* describe.c: the type of a value, as text. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lang/array/array.h"
#include "lang/check/checker.h"
#include "lang/display.h"

static bool add_size(Check *k, Text *out, int64_t size, const char *before) {
    return check_size_is_open(k, size) ? text_printf(k->c, out, "%s?", before)
                                       : text_printf(k->c, out, "%s%" PRId64, before, size);
}

static bool add_array(Check *k, Text *out, const Tensor *t) {
    bool ok = text_puts(k->c, out, dtype_name(t->dtype));
    for (int i = 0; ok && i < t->rank; i++) ok = add_size(k, out, t->dims[i], i ? ", " : "[");
    return ok && (!t->rank || text_puts(k->c, out, "]"));
}

static bool add_members(Check *k, Text *out, Value v) {
    Ctx *c = k->c;
    bool is_record = v.kind == V_RECORD, ok = text_puts(c, out, is_record ? "{" : "(");
    size_t count = member_count(v);
    for (size_t i = 0; ok && i < count; i++)
        ok = (!i || text_puts(c, out, ", ")) &&
             (!is_record || display_field_name(c, out, v.record->fields[i].name)) &&
             describe_type(k, out, member_at(c, v, i));
    return ok && text_puts(c, out, is_record ? "}" : count == 1 ? ",)" : ")");
}

static bool add_alternatives(Check *k, Text *out, const Tuple *cases) {
    bool ok = true;
    for (size_t i = 0, shown = 0; ok && i < cases->count; i++)
        ok = is_absorbed(cases->items[i], cases) ||
             ((!shown++ || text_puts(k->c, out, " | ")) && describe_type(k, out, cases->items[i]));
    return ok;
}

bool describe_type(Check *k, Text *out, Value v) {
    Ctx *c = k->c;
    if (!value_ok(v) || !spend(k, 1)) return false;
    if (is_number(v))
        return text_puts(
            c, out,
            dtype_name(v.kind == V_UNKNOWN ? dtype_default(number_kind(v)) : weak_dtype(v)));
    if (is_unknown(v, EITHER)) return add_alternatives(k, out, v.unknown->detail.tuple);
    if (is_unknown(v, V_RANGE)) return text_puts(c, out, "i64[?]");
    if (is_unknown(v, V_TUPLE))
        return text_puts(c, out, "(") && describe_type(k, out, v.unknown->detail) &&
               text_puts(c, out, ", ...)");
    switch (v.kind) {
    case V_ARRAY: return add_array(k, out, v.array);
    case V_RANGE: return text_printf(c, out, "i64[%" PRId64 "]", v.range->count);
    case V_TUPLE:
    case V_RECORD: return add_members(k, out, v);
    default: return text_puts(c, out, value_type(v).text);
    }
}

bool describe_open_sizes(char *message) {
    bool found = false;
    char digits[16];
    size_t length = (size_t)snprintf(digits, sizeof digits, "%d", OPEN_SIZE);
    for (char *at = message; (at = strstr(at, digits)); at++) {
        bool alone = !isdigit((unsigned char)at[length]) &&
                     (at == message || !isdigit((unsigned char)at[-1]));
        if (!alone) continue;
        *at = '?';
        memmove(at + 1, at + length, strlen(at + length) + 1);
        found = true;
    }
    return found;
}
