#include "plan/cluster/report.h"

#include <inttypes.h>
#include <math.h>
#include <stddef.h>

#include "base/memory.h"
#include "plan/cluster/graph.h"

/* Views of one array may overlap, so their sum is capped by their hull. */
static double bytes_shown(const Graph *graph, Tensor *base, const Stage *stage) {
    double shown = 0;
    Extent hull = {base->size, 0};
    for (size_t i = 0; i < graph->count; i++) {
        Tensor *user = graph->nodes[i];
        for (int k = 0; k < user->input_count; k++) {
            if (user->inputs[k] != base) continue;
            if (user->kind != NODE_VIEW) return (double)node_bytes(base);
            Layout layout = node_layout(user);
            Extent extent = layout_extent(&layout);
            hull = (Extent){min_i64(hull.first, extent.first), max_i64(hull.last, extent.last)};
            shown += (double)layout_distinct(&layout);
        }
    }
    for (int i = 0; i < stage->pass.count; i++)
        if (stage->parts[i] == base) return (double)node_bytes(base);
    return fmin(shown, (double)(hull.last + 1 - hull.first)) * (double)dtype_size(base->dtype);
}

bool report_reading(Ctx *c, const Stage *stage, Report *report) {
    Graph graph = {0};
    bool ok = !stage->parts[0] || graph_list(c, &graph, stage->parts, stage->pass.count);
    for (size_t i = 0; ok && i < graph.count; i++) {
        Tensor *t = graph.nodes[i];
        if (t->kind == NODE_DATA && buffer_owner(t->buffer)->guard)
            report->read += (uint64_t)bytes_shown(&graph, t, stage);
    }
    graph_free(&graph);
    return ok;
}

/* Of many peers, a line names the first few and the last. */
static bool is_shown(FILE *out, int peer) {
    enum { FEW = 8 };
    if (seat.count > FEW && peer == FEW - 1) fputs(", ...", out);
    if (seat.count > FEW && peer >= FEW - 1 && peer < seat.count - 1) return false;
    fputs(peer ? ", " : " ", out);
    return true;
}

void report_plan(FILE *out, const Stage *stage) {
    const Tensor *t = stage->roots[0];
    fputs("split", out);
    for (int i = 0; i < stage->order.root_count; i++)
        fprintf(out, "%s %s", i ? "," : "", node_operation(stage->roots[i]));
    if (stage->order.kind == STAGE_MULTIPLY)
        fprintf(out, " of %s and %s along the inner axis", tensor_type(t->inputs[0]).text,
                tensor_type(t->inputs[1]).text);
    else
        fprintf(out, " of %s along axis %d", tensor_type(stage->pass.operands[0].t).text,
                stage->order.axis);
    fprintf(out, " among %d ranks:", seat.count);
    for (int peer = 0; peer < seat.count; peer++)
        if (is_shown(out, peer))
            fprintf(out, "%" PRId64 ":%" PRId64, stage->bounds[peer], stage->bounds[peer + 1]);
    fputs("; rank 0 takes:\n", out);
}

static void print_column(FILE *out, const char *title, const Report *reports, size_t offset) {
    uint64_t total = 0;
    for (int peer = 0; peer < seat.count; peer++)
        total += *(const uint64_t *)((const char *)&reports[peer] + offset);
    if (!total) return;
    fprintf(out, "    %s, by rank:", title);
    for (int peer = 0; peer < seat.count; peer++) {
        uint64_t bytes = *(const uint64_t *)((const char *)&reports[peer] + offset);
        if (is_shown(out, peer)) fputs(size_text((double)bytes).text, out);
    }
    fputc('\n', out);
}

void report_outcome(FILE *out, const Stage *stage, const Report *reports, size_t broadcast) {
    fprintf(out, "all ranks:\n    send the graph and small values to each: %s\n",
            size_text((double)broadcast).text);
    print_column(out, "read from files", reports, offsetof(Report, read));
    print_column(out, "send halos and rows", reports, offsetof(Report, exchanged));
    print_column(out, "send to merge", reports, offsetof(Report, merged));
    print_column(out, "store the parts", reports, offsetof(Report, kept));
    if (stage->order.kind == STAGE_WRITE) fputs("    write the parts to one file\n", out);
}
