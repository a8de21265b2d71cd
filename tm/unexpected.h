/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A queue of unexpected messages that can be searched in constant time, with several masks.
 *
 * Each mask has a view: an index of the messages by their tags under that mask. A view is built
 * only as far as searches have had to look. So a message enters a view at most once, and none at
 * all if it is received in order.
 */
#pragma once

#include "tm/key_table.h"

#include <ucs/datastruct/list.h>

#define TW_UNEXPECTED_VIEWS 8

/* In its owner's structure, one tw_key_node follows directly for each view that the owner uses. */
struct tw_unexpected_entry {
    ucs_list_link_t link;
    uint64_t tag;
    unsigned views; /* a bit for each view that it is in */
};

struct tw_unexpected {
    ucs_list_link_t entries;                            /* oldest first */
    ucs_list_link_t *last_indexed[TW_UNEXPECTED_VIEWS]; /* &entries while the view is empty */
    struct tw_key_table table;
    unsigned searches_without_view;
};

/* False without memory. tw_unexpected_destroy follows in any case, and leaves the entries alone. */
bool tw_unexpected_init(struct tw_unexpected *queue);
void tw_unexpected_destroy(struct tw_unexpected *queue);

/*
 * Both return the oldest entry whose tag under MASK is KEY, or NULL. An owner with a fixed set of
 * masks gives each a view. Any other lets the queue choose, and needs nodes for all the views.
 */
struct tw_unexpected_entry *tw_unexpected_find_in_view(struct tw_unexpected *queue, unsigned view,
                                                       uint64_t key, uint64_t mask);
struct tw_unexpected_entry *tw_unexpected_find(struct tw_unexpected *queue, uint64_t key,
                                               uint64_t mask);

void tw_unexpected_remove(struct tw_unexpected *queue, struct tw_unexpected_entry *entry);

TW_INLINE bool tw_unexpected_is_empty(const struct tw_unexpected *queue)
{
    return queue->entries.next == &queue->entries;
}

TW_INLINE void tw_unexpected_append(struct tw_unexpected *queue, struct tw_unexpected_entry *entry,
                                    uint64_t tag)
{
    entry->tag = tag;
    entry->views = 0;
    ucs_list_add_tail(&queue->entries, &entry->link);
}
