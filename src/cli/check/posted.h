/* SPDX-License-Identifier: BSD-3-Clause */
/* A posted receive, which holds its callbacks to UCT's contract. */
#pragma once

#include "cli/check/buffer.h"
#include "port/wire.h"

#define TW_EXACT UINT64_MAX

struct tw_posted {
    uct_tag_context_t context;
    struct tw_buffer *buffer;
    bool consumed;
    bool done;
    ucs_status_t status;
    uct_tag_t tag;
    uint64_t immediate;
    size_t length;
    bool software_rndv; /* LENGTH is then the header's */
    uint8_t header[TW_SOFTWARE_RNDV_MAX];
};

/* Posts a new, blank buffer. */
void tw_posted_start(struct tw_node *node, struct tw_posted *posted, uct_tag_t tag, uct_tag_t mask,
                     size_t length);
ucs_status_t tw_posted_finish(struct tw_node *node, struct tw_posted *posted);
/* Requires that it completes with the message that tw_node_send makes of TAG and LENGTH. */
void tw_posted_expect(struct tw_node *node, struct tw_posted *posted, uct_tag_t tag, size_t length);
