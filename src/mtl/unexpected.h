/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages that came before their receives. */
#pragma once

#include "mtl/wire.h"
#include "tm/unexpected.h"

#include <uct/api/uct.h>

struct tw_mtl_selector {
    uct_tag_t key; /* masked */
    unsigned pattern;
};

struct tw_mtl_message {
    union {
        uct_tag_t tag;
        struct tw_mtl_message *next_spare;
    };
    uint64_t send_id; /* of a synchronous eager message, or 0 */
    size_t length;
    bool is_offer; /* data is a struct tw_mtl_offer */
    _Alignas(uint64_t) char data[];
};

/* All zeros is an empty queue. */
struct tw_mtl_unexpected {
    struct tw_unexpected messages;
    struct tw_mtl_message *spares;
};

void tw_mtl_unexpected_cleanup(struct tw_mtl_unexpected *queue);

/* Appends a message with room for SIZE bytes of data. NULL if memory is out. */
struct tw_mtl_message *tw_mtl_unexpected_add(struct tw_mtl_unexpected *queue, uct_tag_t tag,
                                             size_t size);
/* For a removed message. */
void tw_mtl_unexpected_recycle(struct tw_mtl_unexpected *queue, struct tw_mtl_message *message);

/* The entry of the oldest message that matches, or NULL. */
TW_INLINE struct tw_unexpected_entry *tw_mtl_unexpected_find(struct tw_mtl_unexpected *queue,
                                                             struct tw_mtl_selector selector)
{
    return tw_unexpected_find(&queue->messages, selector.key,
                              tw_mtl_pattern_mask(selector.pattern));
}
