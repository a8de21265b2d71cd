/* SPDX-License-Identifier: BSD-3-Clause */
/* The host's matcher: one lookup per mask in use, ties by posting order. */
#pragma once

#include "tm/key_table.h"

struct tw_match_entry {
    struct tw_key_node node;
    uint64_t order;
};

struct tw_mask_use {
    uint64_t mask;
    size_t entries;
};

struct tw_matcher {
    struct tw_key_table table;
    struct tw_mask_use *masks;
    size_t mask_count;
    size_t capacity;
    uint64_t next_order;
};

/* Both are false without memory. */
bool tw_matcher_init(struct tw_matcher *matcher);
bool tw_matcher_grow(struct tw_matcher *matcher); /* doubles the capacity, in entries */
void tw_matcher_destroy(struct tw_matcher *matcher);

/* In posting order, within the capacity, and with the node's mask and masked tag set. */
void tw_matcher_insert(struct tw_matcher *matcher, struct tw_match_entry *entry);
void tw_matcher_remove(struct tw_matcher *matcher, struct tw_match_entry *entry);

/* The oldest entry that matches, or NULL. */
struct tw_match_entry *tw_matcher_find(const struct tw_matcher *matcher, uint64_t tag);
