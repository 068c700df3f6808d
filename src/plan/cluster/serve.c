/* serve.c: how the peers wait for work, and end. */
#include "plan/cluster/cluster.h"
#include "plan/cluster/shared_file.h"
#include "plan/cluster/split.h"
#include "plan/cluster/stage.h"

static void let_go(void) {
    shards_drop_all();
    shared_files_close();
}

void cluster_serve(Ctx *c) {
    for (Summons summons;
         link_broadcast(c, &summons, sizeof summons) && summons.kind != SUMMONS_STOP;)
        if (!(summons.kind == SUMMONS_STAGE ? stage_follow(c, summons.size)
                                            : split_answer(c, &summons)))
            link_break(c);
    let_go();
}

void cluster_dismiss(Ctx *c) {
    if (!link_is_broken()) summon_peers(c, (Summons){.kind = SUMMONS_STOP});
    let_go();
}

bool cluster_refuse_stdin(Ctx *c) {
    refuse(c, ERR_VALUE, "--mpi does not go with standard input");
    error_hint(c, "name a file that every rank can read");
    return false;
}
