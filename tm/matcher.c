/* SPDX-License-Identifier: BSD-3-Clause */
/* A queue of posted receives that can be searched in constant time. */

#include "tm/matcher.h"

#include <stdlib.h>

bool tw_matcher_init(struct tw_matcher *matcher)
{
    *matcher = (struct tw_matcher){0};
    ucs_list_head_init(&matcher->entries);
    return tw_key_table_init(&matcher->table);
}

TW_COLD bool tw_matcher_grow(struct tw_matcher *matcher)
{
    const size_t capacity = tw_max(2 * matcher->capacity, 1);
    struct tw_mask_use *masks = reallocarray(matcher->masks, capacity, sizeof(*masks));

    if (!masks)
        return false;
    matcher->masks = masks;
    matcher->capacity = capacity;
    return true;
}

void tw_matcher_destroy(struct tw_matcher *matcher)
{
    tw_key_table_destroy(&matcher->table);
    free(matcher->masks);
}

/* The mask's record, or the unused one after the last. */
static struct tw_mask_use *use_of(const struct tw_matcher *matcher, uint64_t mask)
{
    struct tw_mask_use *use = matcher->masks;

    while (use < matcher->masks + matcher->mask_count && use->mask != mask)
        use++;
    return use;
}

static void index_entry(struct tw_matcher *matcher, struct tw_match_entry *entry)
{
    struct tw_mask_use *use = use_of(matcher, entry->node.mask);

    if (use == matcher->masks + matcher->mask_count) {
        *use = (struct tw_mask_use){.mask = entry->node.mask};
        matcher->mask_count++;
    }
    use->entries++;
    entry->order = ++matcher->last_order;
    tw_key_table_insert(&matcher->table, &entry->node);
}

TW_NOINLINE void tw_matcher_unindex(struct tw_matcher *matcher, struct tw_match_entry *entry)
{
    struct tw_mask_use *use = use_of(matcher, entry->node.mask);

    if (--use->entries == 0)
        *use = matcher->masks[--matcher->mask_count];
    tw_key_table_remove(&matcher->table, &entry->node);
}

TW_NOINLINE struct tw_match_entry *tw_matcher_look_up(struct tw_matcher *matcher, uint64_t tag)
{
    ucs_list_link_t *link = matcher->entries.prev;
    struct tw_match_entry *found = NULL;

    while (link != &matcher->entries && !tw_match_entry_at(link)->order)
        link = link->prev;
    while ((link = link->next) != &matcher->entries)
        index_entry(matcher, tw_match_entry_at(link));

    for (size_t i = 0; i < matcher->mask_count; i++) {
        struct tw_key_node *node =
            tw_key_table_oldest(&matcher->table, tag, matcher->masks[i].mask);
        struct tw_match_entry *entry =
            node ? tw_container_of(node, struct tw_match_entry, node) : NULL;

        if (entry && (!found || entry->order < found->order))
            found = entry;
    }
    return found;
}
