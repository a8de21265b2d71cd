/* SPDX-License-Identifier: BSD-3-Clause */
/* Every call that moves data, behind one interface, so that a scenario can sweep them. */
#pragma once

#include "cli/check/buffer.h"

/* An offloaded rendezvous carries as long a header as UCP's, with this pattern. */
#define TW_RNDV_HEADER_LENGTH 17
#define TW_RNDV_HEADER_SEED   0x4eadu

enum tw_call {
    TW_AM_SHORT,
    TW_AM_SHORT_IOV,
    TW_AM_BCOPY,
    TW_AM_ZCOPY,
    TW_EAGER_SHORT,
    TW_EAGER_BCOPY,
    TW_EAGER_ZCOPY,
    TW_RNDV_ZCOPY,
    TW_RNDV_REQUEST,
    TW_PUT_SHORT,
    TW_PUT_BCOPY,
    TW_PUT_ZCOPY,
    TW_GET_BCOPY,
    TW_GET_ZCOPY,
};

struct tw_request {
    enum tw_call call;
    uct_ep_h ep;              /* NULL: to the other rank */
    struct tw_buffer *buffer; /* all of it is moved, in several pieces where the call takes them */
    uct_tag_t tag;
    uint64_t immediate;
    struct tw_remote remote;

    uct_completion_t completion;
    bool done;
    void *handle; /* of a rendezvous */
};

/* Makes the call once. UCS_OK: it was accepted. */
ucs_status_t tw_request_try(struct tw_node *node, struct tw_request *request);
/* Tries until it is accepted. */
void tw_request_start(struct tw_node *node, struct tw_request *request);
ucs_status_t tw_request_finish(struct tw_node *node, struct tw_request *request);
/* Starts it, and requires that it finishes well. */
void tw_request_perform(struct tw_node *node, struct tw_request request);
/* Sends LENGTH bytes, with the tag as their seed. */
void tw_node_send(struct tw_node *node, enum tw_call call, uct_tag_t tag, size_t length);

/* The longest buffer that the call takes. */
size_t tw_call_limit(const struct tw_node *node, enum tw_call call);
/* The next length worth trying after LENGTH, or SIZE_MAX. After SIZE_MAX comes the first. */
size_t tw_call_next_length(const struct tw_node *node, enum tw_call call, size_t length);

#define tw_for_each_length(length, node, call)                                                     \
    for (size_t length = SIZE_MAX;                                                                 \
         ((length) = tw_call_next_length(node, call, length)) != SIZE_MAX;)
