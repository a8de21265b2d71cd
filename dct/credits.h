/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Credits, which keep a receiver that makes no calls from tying up all initiators.
 *
 * A target that runs out of buffers stalls the initiator that sends to it. A window of credits is
 * what a target can absorb by itself, so a peer in credit never stalls one. Credits come back by a
 * grant from the peer's progress. If that is slow, its NIC may still be matching the messages: an
 * empty read, which completes once the NIC has taken them all, then stands in for the grant. Such
 * reads get at most half of the pool. Credit messages need no credits, so no window can deadlock.
 */
#pragma once

#include "dct/pool.h"

/* A message costs one credit, and one more for each so many bytes. */
#define TW_BYTES_PER_CREDIT 128

#define TW_MAX_POSTPONED 256

enum {
    TW_UNTAGGED_CREDIT_REQUEST = TW_UNTAGGED_PORT, /* follows the messages that it asks back for */
    TW_UNTAGGED_CREDIT_GRANT,
    TW_UNTAGGED_INTRODUCTION, /* a credit message for its address alone: see directory.h */
};

struct tw_credit_message {
    struct tw_untagged header;
    struct tw_dc_address sender;
} __attribute__((packed));

struct tw_dc_credits {
    struct tw_dc_pool *pool;
    int32_t window;
    int32_t low_water;       /* a peer that is down to this asks for more */
    bool is_impatient;       /* a refused peer has yet to post its empty read, so do not sleep */
    bool has_debts;          /* in either of the two lists */
    struct tw_dc_peer *owed; /* each referenced */
    struct tw_dc_address own_address;
    unsigned postponed_count;
    struct tw_credit_message postponed[TW_MAX_POSTPONED]; /* there was no memory for their peers */
};

ucs_status_t tw_dc_reserve_slow(struct tw_dc_credits *credits, struct tw_dc_peer *peer);
void tw_dc_credits_request(struct tw_dc_credits *credits, struct tw_dc_peer *peer);

/* Takes a request or a grant that came to PORT. False if it is lost for want of memory. */
bool tw_dc_credits_receive(struct tw_dc_credits *credits, struct tw_port *port,
                           const struct tw_credit_message *message);
void tw_dc_credits_grant(struct tw_dc_credits *credits, struct tw_port *port);
void tw_dc_credits_destroy(struct tw_dc_credits *credits);

/* Posts an empty write, which fails if the peer is gone. */
ucs_status_t tw_dc_probe(struct tw_dc_pool *pool, struct tw_dc_peer *peer);

/* With UCS_OK, peer->dci takes one request. */
TW_INLINE ucs_status_t tw_dc_reserve(struct tw_dc_credits *credits, const struct tw_dc_pool *pool,
                                     struct tw_dc_peer *peer)
{
    if (tw_likely(peer->dci && peer->credits > 0 && tw_dci_has_room(pool, peer->dci)))
        return UCS_OK;
    return tw_dc_reserve_slow(credits, peer);
}

/* Whether one credit can be spent with no request for more. */
TW_INLINE bool tw_dc_credits_are_ample(const struct tw_dc_credits *credits,
                                       const struct tw_dc_peer *peer)
{
    return peer->credits > (peer->awaits_grant ? 0 : credits->low_water + 1);
}

/* After posting a send of LENGTH bytes. */
TW_INLINE void tw_dc_credits_spend(struct tw_dc_credits *credits, struct tw_dc_peer *peer,
                                   size_t length)
{
    peer->credits -= 1 + length / TW_BYTES_PER_CREDIT;
    if (tw_unlikely(peer->credits <= credits->low_water && !peer->awaits_grant))
        tw_dc_credits_request(credits, peer);
}
