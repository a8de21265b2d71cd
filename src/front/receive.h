/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The receives that the front follows to their completion: those that it holds, and its samples.
 *
 * The program needs a request at once, and UCP makes one only for a receive that it is given. So
 * the front makes a stand-in, unless the program has brought memory of its own. Later it passes
 * either to UCP as UCP_OP_ATTR_FIELD_REQUEST, so the handle never changes.
 *
 *     struct tw_front_receive | the mark | UCP's part of the request | the program's part
 *                                                                    ^ the handle
 */
#pragma once

#include "front/datatype.h"
#include "front/front.h"

/* The arguments of ucp_tag_recv_nbx, and its result. */
struct tw_front_post {
    struct tw_front *front;
    void *buffer;
    size_t count;
    ucp_tag_t tag;
    ucp_tag_t mask;
    const ucp_request_param_t *param;
    ucs_status_ptr_t result;
};

struct tw_front_receive {
    struct tw_match_entry match; /* its link also serves the lists of due and of spare receives */
    struct tw_front *front;
    void *buffer;
    size_t count;
    ucp_request_param_t param; /* for UCP, with the handle and the front's own callback */
    ucp_tag_recv_nbx_callback_t callback;
    void *user_data;
    struct tw_front_share share;
    ucs_status_t failure; /* why UCP refused it, when the program already had its request */
    bool is_held;
    bool is_listed; /* in the table of handles */
    bool is_complete;
    bool is_freed;             /* by the program, before it was complete */
    ucp_tag_message_h message; /* while it is due */
    struct tw_front_started unpacking;
    struct tw_key_node by_handle;
    struct tw_front_receive *next_made;
};

/* Whether this UCP reports a request as in progress while its part of it is all zeros. */
bool tw_front_receives_can_wait(void);

void tw_front_receives_destroy(struct tw_front *front);

/* Posts a sample to UCP at once. Returns what the program is to get. */
ucs_status_ptr_t tw_front_receive_sample(const struct tw_front_post *post, size_t stands_for);

/* Makes a receive that UCP will get later. NULL without memory. */
struct tw_front_receive *tw_front_receive_make_waiting(const struct tw_front_post *post);

/* Each of these ends the wait, and may complete the receive. */
void tw_front_receive_deliver(struct tw_front_receive *receive, ucp_tag_message_h message);
void tw_front_receive_hand_back(struct tw_front_receive *receive);
void tw_front_receive_cancel(struct tw_front_receive *receive);

/* True if nothing in the receive itself keeps UCP from offloading it. Then post it by the next. */
bool tw_front_count_receive(const struct tw_front_post *post, bool is_late, bool is_held);
ucs_status_ptr_t tw_front_post_and_count(const struct tw_front_post *post, size_t stands_for);
void tw_front_count_matched_probe(struct tw_front *front, ucp_tag_t mask, size_t length);

/* A request from UCP's pool has the pool's address in this place; see ucs/datastruct/mpool.h. */
#define TW_FRONT_MARK 1

TW_INLINE uintptr_t *tw_front_mark_of(void *request)
{
    return (uintptr_t *)((char *)request + tw_ucp.mark_offset);
}

/* For a request that may be freed, and so is not in the program's own memory. */
TW_INLINE bool tw_front_is_stand_in(void *request)
{
    return *tw_front_mark_of(request) == TW_FRONT_MARK;
}

/* As ucp_request_free, or with KEEPS_CALLBACK as ucp_request_release. */
void tw_front_stand_in_free(void *request, bool keeps_callback);
