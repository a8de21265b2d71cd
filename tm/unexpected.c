/* SPDX-License-Identifier: BSD-3-Clause */
/* A queue of unexpected messages that can be searched in constant time, with several masks. */

#include "tm/unexpected.h"

#include "tm/key_table.h"

#include <stdlib.h>
#include <string.h>

/*
 * Building a view costs several times as much as a plain walk. With more masks than views, only
 * one search in this many takes a view from another mask, and the others walk.
 */
#define SEARCHES_PER_EVICTION 64

#define NONE UINT32_MAX

/*
 * A view has a cell for each place in the array, and as many buckets. A bucket starts a chain of
 * keys, each named by its youngest entry. The entries of one key form a ring. A hole keeps its tag,
 * and stays in the ring until a search passes it.
 */
struct tw_unexpected_cell {
    uint32_t next_key;
    uint32_t younger; /* for the youngest, the oldest */
};

static uint32_t *buckets_of(const struct tw_unexpected_view *view)
{
    return (uint32_t *)(view->cells + view->capacity);
}

void tw_unexpected_destroy(struct tw_unexpected *queue)
{
    for (size_t i = 0; i < TW_UNEXPECTED_VIEWS; i++)
        free(queue->views[i].cells);
    free(queue->entries);
}

/* At least half of the array is free afterwards, which pays for building the views anew. */
bool tw_unexpected_make_room(struct tw_unexpected *queue)
{
    const size_t limit =
        tw_power_of_two_at_least(tw_max(2 * (size_t)queue->count, TW_UNEXPECTED_LEAST_LIMIT));
    struct tw_unexpected_entry *entries = queue->entries;

    if (limit > queue->capacity) {
        if (limit > NONE || !(entries = reallocarray(entries, limit, sizeof(*entries))))
            return false;
        queue->entries = entries;
        queue->capacity = limit;
    }
    if (queue->count < queue->end) {
        for (uint32_t from = queue->oldest, to = 0; to < queue->count; from++) {
            if (entries[from].message)
                entries[to++] = entries[from];
        }
    }
    queue->oldest = queue->view_count = 0;
    queue->end = queue->count;
    queue->limit = limit;
    return true;
}

/* False without memory. */
static bool start_view(const struct tw_unexpected *queue, struct tw_unexpected_view *view,
                       uint64_t mask)
{
    if (view->capacity < queue->limit) {
        void *cells = reallocarray(view->cells, queue->limit, sizeof(*view->cells) + sizeof(NONE));

        if (!cells)
            return false;
        view->cells = cells;
        view->capacity = queue->limit;
    }
    memset(buckets_of(view), 0xff, queue->limit * sizeof(NONE));
    view->mask = mask;
    view->end = queue->oldest;
    return true;
}

/* For a mask that has no view: gives it one, or returns NULL. */
TW_NOINLINE static struct tw_unexpected_view *add_view(struct tw_unexpected *queue, uint64_t mask)
{
    if (queue->view_count < TW_UNEXPECTED_VIEWS)
        return start_view(queue, &queue->views[queue->view_count], mask)
                   ? &queue->views[queue->view_count++]
                   : NULL;

    const unsigned search = ++queue->searches_without_view;
    struct tw_unexpected_view *view =
        &queue->views[search / SEARCHES_PER_EVICTION % TW_UNEXPECTED_VIEWS];

    return search % SEARCHES_PER_EVICTION == 0 && start_view(queue, view, mask) ? view : NULL;
}

/* The link that names the key's youngest entry, or the one that ends the chain. */
TW_INLINE uint32_t *link_of(const struct tw_unexpected *queue,
                            const struct tw_unexpected_view *view, uint64_t key)
{
    uint32_t *link = &buckets_of(view)[(tw_key_hash(key) >> 32) * queue->limit >> 32];

    while (*link != NONE && (queue->entries[*link].tag & view->mask) != key)
        link = &view->cells[*link].next_key;
    return link;
}

TW_INLINE void index_entry(const struct tw_unexpected *queue, const struct tw_unexpected_view *view,
                           uint32_t place)
{
    uint32_t *link = link_of(queue, view, queue->entries[place].tag & view->mask);

    if (*link == NONE) {
        view->cells[place] = (struct tw_unexpected_cell){NONE, place};
    } else {
        view->cells[place] = view->cells[*link];
        view->cells[*link].younger = place;
    }
    *link = place;
}

/* Indexes further entries, up to the first that has KEY. */
TW_NOINLINE static struct tw_unexpected_entry *extend(const struct tw_unexpected *restrict queue,
                                                      struct tw_unexpected_view *restrict view,
                                                      uint64_t key)
{
    for (; view->end < queue->end; view->end++) {
        struct tw_unexpected_entry *entry = &queue->entries[view->end];

        if (!entry->message)
            continue;
        if ((entry->tag & view->mask) == key)
            return entry;
        index_entry(queue, view, view->end);
    }
    return NULL;
}

TW_INLINE struct tw_unexpected_entry *find_in_view(struct tw_unexpected *queue,
                                                   struct tw_unexpected_view *view, uint64_t key)
{
    const uint32_t youngest = *link_of(queue, view, key);

    if (youngest != NONE) {
        uint32_t *oldest = &view->cells[youngest].younger;

        while (*oldest != youngest && !queue->entries[*oldest].message)
            *oldest = view->cells[*oldest].younger;
        if (queue->entries[*oldest].message)
            return &queue->entries[*oldest];
    }
    return extend(queue, view, key);
}

TW_NOINLINE static struct tw_unexpected_entry *find_without_view(struct tw_unexpected *queue,
                                                                 uint64_t key, uint64_t mask)
{
    struct tw_unexpected_view *view = add_view(queue, mask);

    if (view)
        return extend(queue, view, key);
    for (uint32_t place = queue->oldest; place < queue->end; place++) {
        if (queue->entries[place].message && (queue->entries[place].tag & mask) == key)
            return &queue->entries[place];
    }
    return NULL;
}

TW_NOINLINE struct tw_unexpected_entry *tw_unexpected_look_up(struct tw_unexpected *queue,
                                                              uint64_t key, uint64_t mask)
{
    for (unsigned i = 0; i < queue->view_count; i++) {
        if (queue->views[i].mask == mask)
            return find_in_view(queue, &queue->views[i], key);
    }
    return find_without_view(queue, key, mask);
}
