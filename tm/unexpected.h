/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue of unexpected messages that can be searched in constant time, with several masks.
 *
 * A deep queue is searched in random order, so cache misses are most of its cost. The entries
 * therefore lie in one array, oldest first. Removing one only leaves a hole, and the holes are
 * closed when the array is full.
 *
 * Each mask has a view: an index of the entries by their tags under that mask. A view is built only
 * as far as searches have had to look, so a queue that is received in order has none.
 */
#pragma once

#include "base/compiler.h"

#define TW_UNEXPECTED_VIEWS       8
#define TW_UNEXPECTED_LEAST_LIMIT 64

struct tw_unexpected_entry {
    uint64_t tag;
    void *message; /* the owner's; NULL in a hole */
    size_t length;
};

struct tw_unexpected_view {
    uint64_t mask;
    uint32_t end;      /* it has the entries before this one */
    uint32_t capacity; /* of cells */
    struct tw_unexpected_cell *cells;
};

/* All zeros is an empty queue. */
struct tw_unexpected {
    struct tw_unexpected_entry *entries;
    uint32_t count;
    uint32_t oldest;
    uint32_t end;
    uint32_t limit;     /* of end: a power of two, which follows the depth down as well as up */
    uint32_t capacity;  /* of entries */
    uint32_t max_count; /* so far */
    unsigned view_count;
    unsigned searches_without_view;
    struct tw_unexpected_view views[TW_UNEXPECTED_VIEWS];
};

/* Leaves the messages alone. */
void tw_unexpected_destroy(struct tw_unexpected *queue);

/* The slow halves of the functions below. */
bool tw_unexpected_make_room(struct tw_unexpected *queue);
struct tw_unexpected_entry *tw_unexpected_look_up(struct tw_unexpected *queue, uint64_t key,
                                                  uint64_t mask);

TW_INLINE bool tw_unexpected_is_empty(const struct tw_unexpected *queue)
{
    return queue->count == 0;
}

/* Makes room for one entry, and may move the others. False without memory. */
TW_INLINE bool tw_unexpected_reserve(struct tw_unexpected *queue)
{
    return tw_likely(queue->end < queue->limit) || tw_unexpected_make_room(queue);
}

/* There must be room. */
TW_INLINE void tw_unexpected_append(struct tw_unexpected *queue, uint64_t tag, void *message,
                                    size_t length)
{
    queue->entries[queue->end++] = (struct tw_unexpected_entry){tag, message, length};
    if (++queue->count > queue->max_count)
        queue->max_count = queue->count;
}

/* The oldest entry whose tag under MASK is KEY, or NULL. */
TW_INLINE struct tw_unexpected_entry *tw_unexpected_find(struct tw_unexpected *queue, uint64_t key,
                                                         uint64_t mask)
{
    if (tw_unexpected_is_empty(queue))
        return NULL;
    if ((queue->entries[queue->oldest].tag & mask) == key)
        return &queue->entries[queue->oldest];
    return queue->count == 1 ? NULL : tw_unexpected_look_up(queue, key, mask);
}

/* Returns the entry's message. */
TW_INLINE void *tw_unexpected_remove(struct tw_unexpected *queue, struct tw_unexpected_entry *entry)
{
    void *message = entry->message;

    entry->message = NULL;
    if (--queue->count == 0) {
        queue->oldest = queue->end = queue->view_count = 0;
        queue->limit = TW_UNEXPECTED_LEAST_LIMIT;
    } else {
        while (!queue->entries[queue->oldest].message)
            queue->oldest++;
    }
    return message;
}
