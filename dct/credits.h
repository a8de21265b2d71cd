/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Credits, which keep a receiver that makes no calls from tying up all initiators.
 *
 * A target that has no free buffer stalls the initiator that sends to it. So a sender spends
 * credits on each message, and has only as many for a peer as that peer's target can take with no
 * help from its host. When half are spent it sends a request, which the peer's progress answers
 * with a grant.
 *
 * A peer that computes sends no grant, although its NIC may go on matching the messages. The sender
 * then posts an empty RDMA read. That completes once the NIC has room for another window, and so
 * brings the credits back too. Such reads may hold at most half of the initiators.
 *
 * Requests and grants cost no credits, so they cannot deadlock.
 */
#pragma once

#include "dct/pool.h"

/* A message costs one credit, and one more for each so many bytes. */
#define TW_BYTES_PER_CREDIT 256

#define TW_MAX_POSTPONED 256

enum {
    TW_UNTAGGED_CREDIT_REQUEST = TW_UNTAGGED_PORT, /* for the credits of all earlier messages */
    TW_UNTAGGED_CREDIT_GRANT,
    TW_UNTAGGED_ANNOUNCEMENT, /* see directory.h */
};

struct tw_credit_message {
    struct tw_untagged header;
    struct tw_dc_address sender;
} __attribute__((packed));

struct tw_dc_credits {
    struct tw_dc_pool *pool;
    int32_t window;
    int32_t low_water; /* with so few credits left for a peer, the sender asks for more */
    /* A sender without credits has yet to post its request or its read, so no event will come. */
    bool must_not_sleep;
    bool owes_grants;        /* OWED or POSTPONED is not empty */
    struct tw_dc_peer *owed; /* the peers that wait for a grant; the list holds a reference */
    struct tw_dc_address own_address;
    unsigned postponed_count;
    /* Messages to be tried again, because there was no memory for their senders' peer objects. */
    struct tw_credit_message postponed[TW_MAX_POSTPONED];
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
                                     struct tw_dc_peer *peer, bool may_wait)
{
    if (tw_likely(peer->dci && peer->credits > 0 && tw_dci_has_room(pool, peer->dci, may_wait)))
        return UCS_OK;
    return tw_dc_reserve_slow(credits, peer);
}

TW_INLINE int32_t tw_dc_credits_for(size_t length)
{
    return (int32_t)(1 + length / TW_BYTES_PER_CREDIT);
}

/* Whether COST credits can be spent with no request for more. */
TW_INLINE bool tw_dc_credits_are_ample(const struct tw_dc_credits *credits,
                                       const struct tw_dc_peer *peer, int32_t cost)
{
    return peer->credits > (peer->awaits_grant ? 0 : credits->low_water + cost);
}

/* The peer's NIC has taken every message, so a grant that is still on its way must bring none. */
TW_INLINE void tw_dc_credits_restore(const struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    peer->credits = credits->window;
    peer->requested = 0;
}

/* After posting a send of LENGTH bytes. */
TW_INLINE void tw_dc_credits_spend(struct tw_dc_credits *credits, struct tw_dc_peer *peer,
                                   size_t length)
{
    peer->credits -= tw_dc_credits_for(length);
    if (tw_unlikely(peer->credits <= credits->low_water && !peer->awaits_grant))
        tw_dc_credits_request(credits, peer);
}
