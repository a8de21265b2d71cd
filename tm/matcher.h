/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * tm/ matches tags. It has one index for posted receives (this file) and one for unexpected
 * messages (unexpected.h), which the transport, the MTL and the front share. Those two use only
 * src/base and UCS's lists. The rest drives the NIC's tag list, through src/hw/mlx5.
 *
 * A matcher is a queue of posted receives. A search costs one lookup for each mask in use, whatever
 * the depth. Receives enter the hash table only when a message fails to match the oldest one, so a
 * queue that is matched in order never pays for it.
 */
#pragma once

#include "tm/key_table.h"

#include <ucs/datastruct/list.h>

struct tw_match_entry {
    struct tw_key_node node; /* the poster sets its mask and its masked tag */
    ucs_list_link_t link;
    uint64_t order; /* among the indexed entries, from 1; 0 until this one is indexed */
};

struct tw_mask_use {
    uint64_t mask;
    size_t entries;
};

struct tw_matcher {
    ucs_list_link_t entries; /* oldest first, so the indexed ones come first */
    size_t count;
    size_t capacity; /* of masks, which has room for every entry so that indexing cannot fail */
    struct tw_mask_use *masks;
    size_t mask_count;
    struct tw_key_table table;
    uint64_t last_order;
};

/* Both are false without memory. */
bool tw_matcher_init(struct tw_matcher *matcher);
bool tw_matcher_grow(struct tw_matcher *matcher); /* doubles the capacity */
void tw_matcher_destroy(struct tw_matcher *matcher);

/* The slow halves of the functions below. */
struct tw_match_entry *tw_matcher_look_up(struct tw_matcher *matcher, uint64_t tag);
void tw_matcher_unindex(struct tw_matcher *matcher, struct tw_match_entry *entry);

TW_INLINE struct tw_match_entry *tw_match_entry_at(ucs_list_link_t *link)
{
    return tw_container_of(link, struct tw_match_entry, link);
}

TW_INLINE bool tw_matcher_has_room(const struct tw_matcher *matcher)
{
    return matcher->count < matcher->capacity;
}

/* Makes room for one entry. False without memory. */
TW_INLINE bool tw_matcher_reserve(struct tw_matcher *matcher)
{
    return tw_likely(tw_matcher_has_room(matcher)) || tw_matcher_grow(matcher);
}

/* There must be room. */
TW_INLINE void tw_matcher_append(struct tw_matcher *matcher, struct tw_match_entry *entry)
{
    matcher->count++;
    entry->order = 0;
    ucs_list_add_tail(&matcher->entries, &entry->link);
}

TW_INLINE void tw_matcher_remove(struct tw_matcher *matcher, struct tw_match_entry *entry)
{
    if (tw_unlikely(entry->order))
        tw_matcher_unindex(matcher, entry);
    ucs_list_del(&entry->link);
    matcher->count--;
}

/* The matcher must not be empty. */
TW_INLINE struct tw_match_entry *tw_matcher_oldest(const struct tw_matcher *matcher)
{
    return tw_match_entry_at(matcher->entries.next);
}

/* The oldest entry that matches, or NULL. The matcher must not be empty. */
TW_INLINE struct tw_match_entry *tw_matcher_find(struct tw_matcher *matcher, uint64_t tag)
{
    struct tw_match_entry *oldest = tw_matcher_oldest(matcher);

    return (tag & oldest->node.mask) == oldest->node.tag ? oldest
                                                         : tw_matcher_look_up(matcher, tag);
}
