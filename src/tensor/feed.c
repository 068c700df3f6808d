#include "tensor/feed.h"

#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "tensor/mirror.h"

enum { PIECE = 1 << 20 };

static size_t next_piece(size_t left) { return left < mem_piece(PIECE) ? left : mem_piece(PIECE); }

static bool refuse_gone(Ctx *c) {
    refuse(c, ERR_INPUT, "a part of the input is needed again, and was not kept");
    error_hint(c, "eval(x) keeps it");
    return false;
}

bool feed_begin(Ctx *c, Feed *feed, bool keep) {
    if (feed->keeping) return true;
    if (feed->arrived && !feed->source->rewinds) return refuse_gone(c);
    buffer_release(feed->window);
    feed->window = NULL;
    feed->arrived = 0;
    feed->ended = false;
    feed->keeping = keep;
    return true;
}

static bool read_into(Ctx *c, Feed *feed, char *into, size_t size) {
    for (size_t got; size; into += got, size -= got) {
        if (!feed->source->read(c, feed, into, size, &got)) return false;
        feed->arrived += got;
    }
    return true;
}

/* What did arrive is kept even if the reading fails, so that it can be taken up again. */
static bool keep_piece(Ctx *c, Feed *feed, size_t size) {
    if (!feed->kept.total && !spool_expect(c, &feed->kept, feed->size)) {
        spool_close(&feed->kept);
        return false;
    }
    char *room = spool_room(c, &feed->kept, size);
    bool ok = room && read_into(c, feed, room, size);
    if (!room || spool_advance(c, &feed->kept, feed->arrived - feed->kept.size)) return ok;
    spool_close(&feed->kept);
    return feed->keeping = false;
}

/* Makes the window `size` bytes long, with the last `overlap` of its old bytes first. */
static bool slide(Ctx *c, Feed *feed, size_t size, size_t overlap) {
    Buffer *old = feed->window;
    bool reusable = old && old->refs == 1 && old->capacity >= size;
    Buffer *window = reusable ? buffer_retain(old) : buffer_new(c, size);
    if (!window) return false;
    buffer_drop_mirrors(window);
    if (overlap) memmove(window->data, old->data + old->size - overlap, overlap);
    window->size = size;
    buffer_release(old);
    feed->window = window;
    return true;
}

static bool drop_piece(Ctx *c, Feed *feed, size_t size) {
    return slide(c, feed, size, 0) && read_into(c, feed, feed->window->data, size);
}

static bool advance(Ctx *c, Feed *feed, size_t position) {
    Progress progress = progress_begin("reading", (double)feed->size);
    bool ok = true;
    while (ok && feed->arrived < position) {
        ok = (feed->keeping ? keep_piece : drop_piece)(c, feed,
                                                       next_piece(position - feed->arrived));
        progress_update(&progress, (double)feed->arrived);
    }
    progress_end(&progress);
    return ok;
}

Buffer *feed_window(Ctx *c, Feed *feed, size_t start, size_t end) {
    size_t oldest = feed->arrived - (feed->window ? feed->window->size : 0);
    if (!feed->keeping && start < oldest && !refuse_gone(c)) return NULL;
    if (!advance(c, feed, feed->keeping ? end : start)) return NULL;
    if (feed->keeping) {
        Buffer *all = spool_contents(c, &feed->kept);
        return all ? buffer_slice(c, all, start, end - start) : NULL;
    }
    size_t overlap = feed->arrived - start, fresh = end > feed->arrived ? end - feed->arrived : 0;
    bool ok = slide(c, feed, overlap + fresh, overlap) &&
              read_into(c, feed, feed->window->data + overlap, fresh);
    return ok ? buffer_slice(c, feed->window, 0, end - start) : NULL;
}

bool feed_finish(Ctx *c, Feed *feed) {
    if (!feed->ended) feed->ended = advance(c, feed, feed->size) && feed->source->end(c, feed);
    buffer_release(feed->window);
    feed->window = NULL;
    return feed->ended;
}

Buffer *feed_take_all(Ctx *c, Feed *feed) {
    bool arrived = feed_begin(c, feed, true) && feed_finish(c, feed);
    Buffer *all = arrived ? spool_contents(c, &feed->kept) : NULL;
    if (!all) return NULL;
    buffer_retain(all);
    spool_close(&feed->kept); /* so that the bytes have one owner, and can be updated in place */
    feed->keeping = false;
    return all;
}

void feed_release(Feed *feed) {
    if (!feed || --feed->refs) return;
    feed->source->close(feed);
    spool_close(&feed->kept);
    buffer_release(feed->window);
    mem_free(feed);
}
