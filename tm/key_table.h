/* SPDX-License-Identifier: BSD-3-Clause */
/* A hash table of first-in, first-out queues, keyed by a tag and a mask. */
#pragma once

#include "base/compiler.h"

struct tw_key_node {
    uint64_t tag; /* masked */
    uint64_t mask;
    struct tw_key_node *next_key; /* in the bucket's chain, which has the oldest node of each key */
    struct tw_key_node *younger;  /* in the ring of all nodes with this key */
    struct tw_key_node *older;
};

struct tw_key_table {
    struct tw_key_node **buckets;
    unsigned shift; /* 64 less the log2 of the bucket count */
    size_t keys;
};

/* False without memory. */
bool tw_key_table_init(struct tw_key_table *table);
void tw_key_table_destroy(struct tw_key_table *table);

/* The caller has set the node's tag and mask. It cannot fail: without memory the chains grow. */
void tw_key_table_insert(struct tw_key_table *table, struct tw_key_node *node);
void tw_key_table_remove(struct tw_key_table *table, struct tw_key_node *node);

/* Its high bits depend on all of VALUE's. */
TW_INLINE uint64_t tw_key_hash(uint64_t value)
{
    return (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The link that names the key's oldest node, or the one that ends the chain. */
TW_INLINE struct tw_key_node **tw_key_table_link(const struct tw_key_table *table, uint64_t tag,
                                                 uint64_t mask)
{
    struct tw_key_node **link = &table->buckets[tw_key_hash(tag + mask) >> table->shift];

    while (*link && ((*link)->tag != tag || (*link)->mask != mask))
        link = &(*link)->next_key;
    return link;
}

TW_INLINE struct tw_key_node *tw_key_table_oldest(const struct tw_key_table *table, uint64_t tag,
                                                  uint64_t mask)
{
    return *tw_key_table_link(table, tag & mask, mask);
}
