/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The unexpected messages that the front has taken out of UCP's queue. It has only their handles:
 * UCP keeps the data, and tells a synchronous sender nothing until the message is received.
 */
#pragma once

#include "front/depth.h"

/* Takes UCP's oldest message, if any. It cannot be put back, so room in the index comes first. */
TW_INLINE ucp_tag_message_h tw_front_take_oldest(struct tw_front *front, ucp_tag_recv_info_t *info)
{
    if (!tw_unexpected_reserve(&front->index))
        return NULL;
    return tw_ucp.tag_probe_nb(front->worker, 0, 0, true, info);
}

/* Indexes all of UCP's messages, and returns their number. No receive may be held. */
static inline size_t tw_front_index_all(struct tw_front *front)
{
    const size_t before = front->index.count;
    ucp_tag_recv_info_t info;

    for (ucp_tag_message_h message; (message = tw_front_take_oldest(front, &info));)
        tw_unexpected_append(&front->index, info.sender_tag, message, info.length);
    return front->index.count - before;
}

/* As ucp_tag_probe_nb, among the indexed messages. */
TW_INLINE ucp_tag_message_h tw_front_search_index(struct tw_front *front, ucp_tag_t tag,
                                                  ucp_tag_t mask, bool remove,
                                                  ucp_tag_recv_info_t *info)
{
    struct tw_unexpected_entry *entry = tw_unexpected_find(&front->index, tag & mask, mask);

    if (!entry)
        return NULL;
    info->sender_tag = entry->tag;
    info->length = entry->length;
    if (!remove)
        return entry->message;
    /* Receiving it reads the lines on either side of the handle, and would miss on each in turn. */
    __builtin_prefetch((char *)entry->message - 1);
    __builtin_prefetch((char *)entry->message + TW_CACHE_LINE - 1);
    if (front->index.count == 1)
        tw_front_note_empty_index(front);
    return tw_unexpected_remove(&front->index, entry);
}
