/* SPDX-License-Identifier: BSD-3-Clause */
/* A queue of unexpected messages that can be searched in constant time, with several masks. */

#include "tm/unexpected.h"

/*
 * Building a view costs several times as much as a plain walk. With more masks than views, only
 * one search in this many takes a view from another mask, and the others walk.
 */
#define SEARCHES_PER_EVICTION 64

static struct tw_unexpected_entry *entry_at(ucs_list_link_t *link)
{
    return tw_container_of(link, struct tw_unexpected_entry, link);
}

static struct tw_key_node *node_of(struct tw_unexpected_entry *entry, unsigned view)
{
    return (struct tw_key_node *)(entry + 1) + view;
}

bool tw_unexpected_init(struct tw_unexpected *queue)
{
    ucs_list_head_init(&queue->entries);
    for (unsigned view = 0; view < TW_UNEXPECTED_VIEWS; view++)
        queue->last_indexed[view] = &queue->entries;
    queue->searches_without_view = 0;
    return tw_key_table_init(&queue->table);
}

void tw_unexpected_destroy(struct tw_unexpected *queue)
{
    tw_key_table_destroy(&queue->table);
}

struct tw_unexpected_entry *tw_unexpected_find_in_view(struct tw_unexpected *queue, unsigned view,
                                                       uint64_t key, uint64_t mask)
{
    ucs_list_link_t *link = queue->last_indexed[view];

    if (link != &queue->entries) {
        struct tw_key_node *node = tw_key_table_oldest(&queue->table, key, mask);

        if (node)
            return (struct tw_unexpected_entry *)(node - view) - 1;
    }
    while ((link = link->next) != &queue->entries) {
        struct tw_unexpected_entry *entry = entry_at(link);
        struct tw_key_node *node = node_of(entry, view);

        if ((entry->tag & mask) == key)
            return entry;
        node->tag = entry->tag & mask;
        node->mask = mask;
        tw_key_table_insert(&queue->table, node);
        entry->views |= 1U << view;
        queue->last_indexed[view] = link;
    }
    return NULL;
}

/* The view that MASK has, or else an empty one, or else TW_UNEXPECTED_VIEWS. */
static unsigned view_for(struct tw_unexpected *queue, uint64_t mask)
{
    unsigned empty = TW_UNEXPECTED_VIEWS;

    for (unsigned view = 0; view < TW_UNEXPECTED_VIEWS; view++) {
        if (queue->last_indexed[view] == &queue->entries)
            empty = tw_min(empty, view);
        else if (node_of(entry_at(queue->last_indexed[view]), view)->mask == mask)
            return view;
    }
    return empty;
}

static void empty_view(struct tw_unexpected *queue, unsigned view)
{
    for (ucs_list_link_t **last = &queue->last_indexed[view]; *last != &queue->entries;
         *last = (*last)->prev) {
        tw_key_table_remove(&queue->table, node_of(entry_at(*last), view));
        entry_at(*last)->views &= ~(1U << view);
    }
}

TW_COLD static struct tw_unexpected_entry *find_without_view(struct tw_unexpected *queue,
                                                             uint64_t key, uint64_t mask)
{
    const unsigned search = ++queue->searches_without_view;
    struct tw_unexpected_entry *entry;

    if (search % SEARCHES_PER_EVICTION == 0)
        empty_view(queue, search / SEARCHES_PER_EVICTION % TW_UNEXPECTED_VIEWS);
    ucs_list_for_each (entry, &queue->entries, link) {
        if ((entry->tag & mask) == key)
            return entry;
    }
    return NULL;
}

struct tw_unexpected_entry *tw_unexpected_find(struct tw_unexpected *queue, uint64_t key,
                                               uint64_t mask)
{
    if (tw_unexpected_is_empty(queue))
        return NULL;
    if ((entry_at(queue->entries.next)->tag & mask) == key)
        return entry_at(queue->entries.next);

    const unsigned view = view_for(queue, mask);

    return view < TW_UNEXPECTED_VIEWS ? tw_unexpected_find_in_view(queue, view, key, mask)
                                      : find_without_view(queue, key, mask);
}

void tw_unexpected_remove(struct tw_unexpected *queue, struct tw_unexpected_entry *entry)
{
    for (unsigned views = entry->views; views; views &= views - 1) {
        const int view = __builtin_ctz(views);

        tw_key_table_remove(&queue->table, node_of(entry, view));
        if (queue->last_indexed[view] == &entry->link)
            queue->last_indexed[view] = entry->link.prev;
    }
    ucs_list_del(&entry->link);
}
