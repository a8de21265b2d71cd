/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages that came before their receives. */
#include "mtl/unexpected.h"

#include <stdlib.h>

/* A message with no more data than this is kept for reuse. An offer fits. */
#define TW_MTL_SPARE_SIZE 40

static struct tw_mtl_message *message_of(ucs_list_link_t *link)
{
    return tw_container_of(link, struct tw_mtl_message, link);
}

bool tw_mtl_unexpected_init(struct tw_mtl_unexpected *queue)
{
    ucs_list_head_init(&queue->messages);
    ucs_list_head_init(&queue->spares);
    for (unsigned pattern = 0; pattern < TW_MTL_PATTERNS; pattern++)
        queue->last_indexed[pattern] = &queue->messages;
    return tw_key_table_init(&queue->index);
}

static void messages_free(ucs_list_link_t *list)
{
    struct tw_mtl_message *message, *next;

    ucs_list_for_each_safe (message, next, list, link)
        free(message);
}

void tw_mtl_unexpected_cleanup(struct tw_mtl_unexpected *queue)
{
    messages_free(&queue->messages);
    messages_free(&queue->spares);
    tw_key_table_destroy(&queue->index);
}

struct tw_mtl_message *tw_mtl_unexpected_add(struct tw_mtl_unexpected *queue, uct_tag_t tag,
                                             size_t size)
{
    struct tw_mtl_message *message;

    if (size <= TW_MTL_SPARE_SIZE && !ucs_list_is_empty(&queue->spares))
        message = ucs_list_extract_head(&queue->spares, struct tw_mtl_message, link);
    else if (!(message = malloc(sizeof(*message) + tw_max(size, TW_MTL_SPARE_SIZE))))
        return NULL;
    message->tag = tag;
    message->send_id = 0;
    message->length = size;
    message->indexed = 0;
    message->is_offer = false;
    ucs_list_add_tail(&queue->messages, &message->link);
    return message;
}

struct tw_mtl_message *tw_mtl_unexpected_search(struct tw_mtl_unexpected *queue,
                                                struct tw_mtl_selector selector)
{
    const unsigned pattern = selector.pattern;
    const uct_tag_t mask = tw_mtl_pattern_mask(pattern);
    ucs_list_link_t *link = queue->last_indexed[pattern];

    if (link != &queue->messages) {
        struct tw_key_node *node = tw_key_table_oldest(&queue->index, selector.key, mask);

        if (node)
            return tw_container_of(node - pattern, struct tw_mtl_message, nodes);
    }
    while ((link = link->next) != &queue->messages) {
        struct tw_mtl_message *message = message_of(link);

        if ((message->tag & mask) == selector.key)
            return message;
        message->nodes[pattern].tag = message->tag & mask;
        message->nodes[pattern].mask = mask;
        tw_key_table_insert(&queue->index, &message->nodes[pattern]);
        message->indexed |= 1U << pattern;
        queue->last_indexed[pattern] = link;
    }
    return NULL;
}

void tw_mtl_unexpected_remove(struct tw_mtl_unexpected *queue, struct tw_mtl_message *message)
{
    for (unsigned patterns = message->indexed; patterns; patterns &= patterns - 1) {
        const int pattern = __builtin_ctz(patterns);

        tw_key_table_remove(&queue->index, &message->nodes[pattern]);
        if (queue->last_indexed[pattern] == &message->link)
            queue->last_indexed[pattern] = message->link.prev;
    }
    ucs_list_del(&message->link);
}

void tw_mtl_unexpected_recycle(struct tw_mtl_unexpected *queue, struct tw_mtl_message *message)
{
    if (message->is_offer || message->length <= TW_MTL_SPARE_SIZE)
        ucs_list_add_head(&queue->spares, &message->link);
    else
        free(message);
}
