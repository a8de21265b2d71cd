/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages that came before their receives. */
#include "mtl/unexpected.h"

#include <stdlib.h>

/* A message with no more data than this is kept for reuse. An offer fits. */
#define TW_MTL_SPARE_SIZE 40

void tw_mtl_unexpected_cleanup(struct tw_mtl_unexpected *queue)
{
    for (size_t i = 0; i < queue->messages.end; i++)
        free(queue->messages.entries[i].message);
    for (struct tw_mtl_message *spare; (spare = queue->spares); free(spare))
        queue->spares = spare->next_spare;
    tw_unexpected_destroy(&queue->messages);
    *queue = (struct tw_mtl_unexpected){0};
}

struct tw_mtl_message *tw_mtl_unexpected_add(struct tw_mtl_unexpected *queue, uct_tag_t tag,
                                             size_t size)
{
    struct tw_mtl_message *message = queue->spares;

    if (!tw_unexpected_reserve(&queue->messages))
        return NULL;
    if (size <= TW_MTL_SPARE_SIZE && message)
        queue->spares = message->next_spare;
    else if (!(message = malloc(sizeof(*message) + tw_max(size, TW_MTL_SPARE_SIZE))))
        return NULL;
    message->tag = tag;
    message->send_id = 0;
    message->length = size;
    message->is_offer = false;
    tw_unexpected_append(&queue->messages, tag, message, size);
    return message;
}

void tw_mtl_unexpected_recycle(struct tw_mtl_unexpected *queue, struct tw_mtl_message *message)
{
    if (message->is_offer || message->length <= TW_MTL_SPARE_SIZE) {
        message->next_spare = queue->spares;
        queue->spares = message;
    } else {
        free(message);
    }
}
