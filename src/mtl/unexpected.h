/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages that came before their receives. Each pattern of wildcards has a view of them. */
#pragma once

#include "mtl/wire.h"
#include "tm/unexpected.h"

#include <uct/api/uct.h>

struct tw_mtl_selector {
    uct_tag_t key; /* masked */
    unsigned pattern;
};

struct tw_mtl_message {
    struct tw_unexpected_entry entry;
    struct tw_key_node nodes[TW_MTL_PATTERNS];
    uint64_t send_id; /* of a synchronous eager message, or 0 */
    size_t length;
    bool is_offer; /* data is a struct tw_mtl_offer */
    _Alignas(uint64_t) char data[];
};

struct tw_mtl_unexpected {
    struct tw_unexpected messages;
    size_t count;
    size_t max_count; /* so far */
    ucs_list_link_t spares;
};

/* False without memory; tw_mtl_unexpected_cleanup follows in any case. */
bool tw_mtl_unexpected_init(struct tw_mtl_unexpected *queue);
void tw_mtl_unexpected_cleanup(struct tw_mtl_unexpected *queue);

/* Appends a message with room for SIZE bytes of data. NULL if memory is out. */
struct tw_mtl_message *tw_mtl_unexpected_add(struct tw_mtl_unexpected *queue, uct_tag_t tag,
                                             size_t size);
/* For a removed message. */
void tw_mtl_unexpected_recycle(struct tw_mtl_unexpected *queue, struct tw_mtl_message *message);

/* The oldest message that matches, or NULL. */
static inline struct tw_mtl_message *tw_mtl_unexpected_find(struct tw_mtl_unexpected *queue,
                                                            struct tw_mtl_selector selector)
{
    if (tw_unexpected_is_empty(&queue->messages))
        return NULL;
    return (struct tw_mtl_message *)tw_unexpected_find_in_view(
        &queue->messages, selector.pattern, selector.key, tw_mtl_pattern_mask(selector.pattern));
}

static inline void tw_mtl_unexpected_remove(struct tw_mtl_unexpected *queue,
                                            struct tw_mtl_message *message)
{
    tw_unexpected_remove(&queue->messages, &message->entry);
    queue->count--;
}
