/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The unexpected messages that the front has taken out of UCP's queue. It has only their handles:
 * UCP keeps the data, and tells a synchronous sender nothing until the message is received.
 */
#pragma once

#include "front/front.h"

struct tw_front_message {
    ucp_tag_message_h handle;
    size_t length;
    struct tw_unexpected_entry entry;
    struct tw_key_node nodes[TW_UNEXPECTED_VIEWS];
};

/* Takes UCP's oldest message. NULL if it has none, or if there is no memory to index one. */
ucp_tag_message_h tw_front_take_oldest(struct tw_front *front, ucp_tag_recv_info_t *info);

/* Indexes the message that tw_front_take_oldest has just returned. */
void tw_front_index(struct tw_front *front, ucp_tag_message_h handle,
                    const ucp_tag_recv_info_t *info);

/* Indexes all of UCP's messages, and returns their number. No receive may be held. */
size_t tw_front_index_all(struct tw_front *front);

/* As ucp_tag_probe_nb, among the indexed messages. */
ucp_tag_message_h tw_front_search_index(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask,
                                        bool remove, ucp_tag_recv_info_t *info);

void tw_front_messages_destroy(struct tw_front *front);
