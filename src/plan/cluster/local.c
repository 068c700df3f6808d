/* local.c: the kinds of stage in which each peer works on its own. */
#include <fcntl.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "plan/cluster/stage.h"
#include "plan/run.h"

static bool keep_shard(Ctx *c, Stage *stage, Tensor *t) {
    if (!t || !materialise(c, t)) return false;
    stage->results[0] = buffer_retain(t->buffer);
    stage->shard_size = node_bytes(t);
    return true;
}

bool stage_keep(Ctx *c, Stage *stage) {
    return !stage->parts[0] || keep_shard(c, stage, stage->parts[0]);
}

bool stage_filter(Ctx *c, Stage *stage) {
    if (!stage->parts[0]) return true;
    Tensor *kept = tensor_filter(c, stage->parts[0], stage->parts[1]);
    bool ok = keep_shard(c, stage, kept);
    tensor_release(kept);
    return ok;
}

static bool write_bytes(Ctx *c, void *fd, const void *bytes, size_t size) {
    return descriptor_write(c, *(int *)fd, bytes, size);
}

bool stage_write(Ctx *c, Stage *stage) {
    Tensor *part = stage->parts[0];
    if (!part) return true;
    int64_t row = stage->roots[0]->size / stage->pass.shape.dims[stage->order.axis];
    int64_t before = stage->bounds[seat.self] * row * (int64_t)dtype_size(part->dtype);
    int fd = open(stage->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || lseek(fd, (off_t)stage->order.offset + before, SEEK_SET) < 0) {
        refuse_errno(c);
        error_hint(c, "every rank must see the folder of the output");
    } else {
        stage->parts[0] = NULL;
        tensor_drain(c, part, write_bytes, &fd);
    }
    /* A network file system sends the bytes, and reports its faults, on closing. */
    if (fd >= 0 && close(fd)) refuse_errno(c);
    return !failed(c);
}
