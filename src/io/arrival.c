#include "io/arrival.h"

#include "base/memory.h"
#include "tensor/map_guard.h"

static bool blame(Ctx *c, const Arrival *self) {
    if (c->error.kind != ERR_IO) return false;
    error_prefix(c, "cannot read %s: ", self->label);
    c->error.kind = ERR_INPUT;
    return false;
}

static bool arrival_read(Ctx *c, Feed *feed, char *into, size_t room, size_t *got) {
    Arrival *self = (Arrival *)feed;
    if (!map_guard_admit(c, self->archive)) return false;
    if (self->open && !feed->arrived) {
        input_close(&self->input);
        if (!self->open(c, self, &self->input)) return blame(c, self);
    }
    return (input_read(c, &self->input, into, room, got) &&
            (*got || refuse_cut_short(c, "the array", feed->size, feed->arrived))) ||
           blame(c, self);
}

static bool arrival_end(Ctx *c, Feed *feed) {
    Arrival *self = (Arrival *)feed;
    if (!self->check_end(c, &self->input)) return blame(c, self);
    if (self->open) input_close(&self->input);
    return true;
}

static void arrival_close(Feed *feed) {
    Arrival *self = (Arrival *)feed;
    input_close(&self->input);
    buffer_release(self->archive);
    mem_free(self->label);
}

Feed *arrival_new(Ctx *c, Arrival *contents, size_t block_size, size_t size, const char *label) {
    static const FeedSource once = {arrival_read, arrival_end, arrival_close, false},
                            again = {arrival_read, arrival_end, arrival_close, true};
    contents->feed = (Feed){.refs = 1, .source = contents->open ? &again : &once, .size = size};
    contents->label = mem_copy_text(c, label, strlen(label));
    Feed *feed = contents->label ? mem_alloc(c, block_size) : NULL;
    if (feed) return memcpy(feed, contents, block_size);
    arrival_close(&contents->feed);
    return NULL;
}

bool arrival_finish(Ctx *c, Feed *feed, Input *in) {
    Arrival *self = (Arrival *)feed;
    bool is_wanted = feed->refs > 1;
    if (!feed->ended && !(feed_begin(c, feed, is_wanted) && feed_finish(c, feed))) return false;
    *in = self->input;
    self->input = (Input){0};
    return true;
}
