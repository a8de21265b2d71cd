/* SPDX-License-Identifier: BSD-3-Clause */
/* The unexpected messages that the front has taken out of UCP's queue. */
#include "front/messages.h"

#include "front/depth.h"

#include <stdlib.h>

TW_COLD static bool add_spare(struct tw_front *front)
{
    struct tw_front_message *message = malloc(sizeof(*message));

    if (message)
        ucs_list_add_head(&front->spare_messages, &message->entry.link);
    return message != NULL;
}

/* A message cannot be put back into UCP, so the memory comes first. */
ucp_tag_message_h tw_front_take_oldest(struct tw_front *front, ucp_tag_recv_info_t *info)
{
    if (ucs_list_is_empty(&front->spare_messages) && !add_spare(front))
        return NULL;
    return tw_ucp.tag_probe_nb(front->worker, 0, 0, true, info);
}

void tw_front_index(struct tw_front *front, ucp_tag_message_h handle,
                    const ucp_tag_recv_info_t *info)
{
    struct tw_front_message *message =
        ucs_list_extract_head(&front->spare_messages, struct tw_front_message, entry.link);

    message->handle = handle;
    message->length = info->length;
    tw_unexpected_append(&front->index, &message->entry, info->sender_tag);
    front->counters.unexpected_max = tw_max(front->counters.unexpected_max, ++front->indexed);
}

size_t tw_front_index_all(struct tw_front *front)
{
    ucp_tag_recv_info_t info;
    size_t count = 0;

    for (ucp_tag_message_h handle; (handle = tw_front_take_oldest(front, &info)); count++)
        tw_front_index(front, handle, &info);
    return count;
}

ucp_tag_message_h tw_front_search_index(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask,
                                        bool remove, ucp_tag_recv_info_t *info)
{
    struct tw_unexpected_entry *entry = tw_unexpected_find(&front->index, tag & mask, mask);

    if (!entry)
        return NULL;

    const struct tw_front_message *message = tw_container_of(entry, struct tw_front_message, entry);

    info->sender_tag = entry->tag;
    info->length = message->length;
    if (remove) {
        tw_unexpected_remove(&front->index, entry);
        ucs_list_add_head(&front->spare_messages, &entry->link);
        if (--front->indexed == 0)
            tw_front_note_empty_index(front);
    }
    return message->handle;
}

static void free_all(ucs_list_link_t *list)
{
    struct tw_front_message *message, *next;

    ucs_list_for_each_safe (message, next, list, entry.link)
        free(message);
}

/* The data of a message that was never received has gone with the worker's pools. */
void tw_front_messages_destroy(struct tw_front *front)
{
    free_all(&front->index.entries);
    free_all(&front->spare_messages);
}
