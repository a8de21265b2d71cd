/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The messages that came before their receives, with one index for each pattern of wildcards.
 *
 * An index is built only as far as searches have had to look. So a message enters an index at most
 * once, and none at all if it is received in order or its pattern is never used.
 */
#pragma once

#include "mtl/wire.h"
#include "tm/key_table.h"

#include <ucs/datastruct/list.h>
#include <uct/api/uct.h>

struct tw_mtl_selector {
    uct_tag_t key; /* masked */
    unsigned pattern;
};

struct tw_mtl_message {
    struct tw_key_node nodes[TW_MTL_PATTERNS];
    ucs_list_link_t link;
    uct_tag_t tag;
    uint64_t send_id; /* of a synchronous eager message, or 0 */
    size_t length;
    uint8_t indexed; /* a bit for each pattern */
    bool is_offer;   /* data is a struct tw_mtl_offer */
    _Alignas(uint64_t) char data[];
};

struct tw_mtl_unexpected {
    ucs_list_link_t messages; /* oldest first */
    ucs_list_link_t *last_indexed[TW_MTL_PATTERNS];
    ucs_list_link_t spares;
    struct tw_key_table index;
};

/* False without memory; tw_mtl_unexpected_cleanup follows in any case. */
bool tw_mtl_unexpected_init(struct tw_mtl_unexpected *queue);
void tw_mtl_unexpected_cleanup(struct tw_mtl_unexpected *queue);

/* Appends a message with room for SIZE bytes of data. NULL if memory is out. */
struct tw_mtl_message *tw_mtl_unexpected_add(struct tw_mtl_unexpected *queue, uct_tag_t tag,
                                             size_t size);
struct tw_mtl_message *tw_mtl_unexpected_search(struct tw_mtl_unexpected *queue,
                                                struct tw_mtl_selector selector);
void tw_mtl_unexpected_remove(struct tw_mtl_unexpected *queue, struct tw_mtl_message *message);
/* For a removed message. */
void tw_mtl_unexpected_recycle(struct tw_mtl_unexpected *queue, struct tw_mtl_message *message);

/* The oldest message that matches, or NULL. */
static inline struct tw_mtl_message *tw_mtl_unexpected_find(struct tw_mtl_unexpected *queue,
                                                            struct tw_mtl_selector selector)
{
    return ucs_list_is_empty(&queue->messages) ? NULL : tw_mtl_unexpected_search(queue, selector);
}
