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

/* The part has a run of the file for each position along the axes before the one that is shared. */
static bool write_runs(Ctx *c, Stage *stage, int fd) {
    const Shape *whole = &stage->pass.shape;
    int64_t runs = size_of_axes(whole, all_axes(stage->order.axis));
    int64_t start = box_region(&stage->box, whole).offset, step = shape_size(whole) / runs;
    Tensor **part = &stage->parts[0];
    int64_t size = (int64_t)dtype_size((*part)->dtype), length = (*part)->size / runs;
    bool ok = runs == 1 || materialise(c, *part);
    for (int64_t i = 0; ok && i < runs; i++) {
        if (lseek(fd, (off_t)stage->order.offset + (start + i * step) * size, SEEK_SET) < 0)
            return refuse_errno(c);
        Layout region = {.shape = {1, {length}}, .strides = {1}, .offset = i * length};
        Tensor *run = runs == 1 ? *part : tensor_view(c, *part, &region);
        if (runs == 1) *part = NULL; /* draining takes it over, and need not keep it */
        ok = tensor_drain(c, run, write_bytes, &fd);
    }
    return ok;
}

bool stage_write(Ctx *c, Stage *stage) {
    if (!stage->parts[0]) return true;
    int fd = open(stage->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) {
        refuse_errno(c);
        error_hint(c, "every rank must see the folder of the output");
        return false;
    }
    write_runs(c, stage, fd);
    /* A network file system sends the bytes, and reports its faults, on closing. */
    if (close(fd)) refuse_errno(c);
    return !failed(c);
}
