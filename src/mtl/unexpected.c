/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages that came before their receives. */
#include "mtl/unexpected.h"

#include <stdlib.h>

/* A message with no more data than this is kept for reuse. An offer fits. */
#define TW_MTL_SPARE_SIZE 40

bool tw_mtl_unexpected_init(struct tw_mtl_unexpected *queue)
{
    ucs_list_head_init(&queue->spares);
    return tw_unexpected_init(&queue->messages);
}

static void messages_free(ucs_list_link_t *list)
{
    struct tw_mtl_message *message, *next;

    ucs_list_for_each_safe (message, next, list, entry.link)
        free(message);
}

void tw_mtl_unexpected_cleanup(struct tw_mtl_unexpected *queue)
{
    messages_free(&queue->messages.entries);
    messages_free(&queue->spares);
    tw_unexpected_destroy(&queue->messages);
}

struct tw_mtl_message *tw_mtl_unexpected_add(struct tw_mtl_unexpected *queue, uct_tag_t tag,
                                             size_t size)
{
    struct tw_mtl_message *message;

    if (size <= TW_MTL_SPARE_SIZE && !ucs_list_is_empty(&queue->spares))
        message = ucs_list_extract_head(&queue->spares, struct tw_mtl_message, entry.link);
    else if (!(message = malloc(sizeof(*message) + tw_max(size, TW_MTL_SPARE_SIZE))))
        return NULL;
    message->send_id = 0;
    message->length = size;
    message->is_offer = false;
    tw_unexpected_append(&queue->messages, &message->entry, tag);
    queue->max_count = tw_max(queue->max_count, ++queue->count);
    return message;
}

void tw_mtl_unexpected_recycle(struct tw_mtl_unexpected *queue, struct tw_mtl_message *message)
{
    if (message->is_offer || message->length <= TW_MTL_SPARE_SIZE)
        ucs_list_add_head(&queue->spares, &message->entry.link);
    else
        free(message);
}
