/* SPDX-License-Identifier: BSD-3-Clause */
/* A hash table of first-in, first-out queues, keyed by a tag and a mask. */

#include "tm/key_table.h"

#include <stdlib.h>

#define FIRST_SHIFT (64 - 6)

static size_t bucket_count(const struct tw_key_table *table)
{
    return (size_t)1 << (64 - table->shift);
}

bool tw_key_table_init(struct tw_key_table *table)
{
    *table = (struct tw_key_table){.shift = FIRST_SHIFT};
    table->buckets = calloc(bucket_count(table), sizeof(*table->buckets));
    return table->buckets != NULL;
}

void tw_key_table_destroy(struct tw_key_table *table)
{
    free(table->buckets);
}

TW_COLD static void grow(struct tw_key_table *table)
{
    struct tw_key_table larger = {.shift = table->shift - 2, .keys = table->keys};

    larger.buckets = calloc(bucket_count(&larger), sizeof(*larger.buckets));
    if (!larger.buckets)
        return;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (struct tw_key_node *node; (node = table->buckets[i]);) {
            table->buckets[i] = node->next_key;
            node->next_key = NULL;
            *tw_key_table_link(&larger, node->tag, node->mask) = node;
        }
    }
    free(table->buckets);
    *table = larger;
}

void tw_key_table_insert(struct tw_key_table *table, struct tw_key_node *node)
{
    struct tw_key_node **link = tw_key_table_link(table, node->tag, node->mask);
    struct tw_key_node *oldest = *link;

    if (oldest) {
        node->younger = oldest;
        node->older = oldest->older;
        node->older->younger = oldest->older = node;
        return;
    }
    node->next_key = NULL;
    node->younger = node->older = *link = node;
    if (tw_unlikely(++table->keys > bucket_count(table) / 2))
        grow(table);
}

void tw_key_table_remove(struct tw_key_table *table, struct tw_key_node *node)
{
    struct tw_key_node **link = tw_key_table_link(table, node->tag, node->mask);

    if (node->younger == node) {
        *link = node->next_key;
        table->keys--;
        return;
    }
    node->older->younger = node->younger;
    node->younger->older = node->older;
    if (*link == node) {
        node->younger->next_key = node->next_key;
        *link = node->younger;
    }
}
