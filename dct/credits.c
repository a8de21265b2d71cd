/* SPDX-License-Identifier: BSD-3-Clause */
/* Credits, which keep a receiver that makes no calls from tying up all initiators. */

#include "dct/credits.h"

#include "base/clock.h"

#include <errno.h>

#define PROBE_INTERVAL (100 * TW_MILLISECOND)

/*
 * The read is the last resort, since later sends wait until the peer has room for them all. So it
 * comes after so many refused sends, and then the time in which a peer that polls takes a window.
 */
#define REFUSALS_BEFORE_READ 200
#define WAIT_BEFORE_READ     (30 * TW_MICROSECOND)

/* It is written in place, since copying what has just been stored in parts would stall. */
static void post_message(struct tw_dc_credits *credits, struct tw_dci *dci, uint8_t kind)
{
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(credits->pool, dci, &next);
    struct tw_credit_message *message = (void *)tw_mlx5_put_inline_count(next, sizeof(*message));
    const __be64 header = tw_untagged_word(kind, 0);

    memcpy(&message->header, &header, sizeof(header));
    message->sender = credits->own_address;
    tw_dci_post(dci, wqe, next + tw_mlx5_inline_size(sizeof(*message)), MLX5_OPCODE_SEND, 0, NULL);
}

static void post_empty(struct tw_dc_pool *pool, struct tw_dci *dci, unsigned opcode,
                       struct tw_op *op)
{
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(pool, dci, &next);

    tw_dci_post(dci, wqe, tw_mlx5_put_remote(next, 0, 0), opcode, 0, op);
    dci->user_end = dci->sq.posted; /* if it fails, the user must be told */
}

TW_NOINLINE void tw_dc_credits_request(struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    peer->awaits_grant = true;
    peer->requested = credits->window - peer->credits;
    post_message(credits, peer->dci, TW_UNTAGGED_CREDIT_REQUEST);
}

ucs_status_t tw_dc_probe(struct tw_dc_pool *pool, struct tw_dc_peer *peer)
{
    const ucs_status_t status = tw_dc_pool_reserve(pool, peer);

    if (status == UCS_OK)
        post_empty(pool, peer->dci, MLX5_OPCODE_RDMA_WRITE, NULL);
    return status;
}

static void finish_read(struct tw_op *op, ucs_status_t status)
{
    struct tw_dc_credit_read *read = tw_container_of(op, struct tw_dc_credit_read, op);
    struct tw_dc_peer *peer = read->peer;

    read->peer = NULL;
    read->pool->credit_read_count--;
    peer->is_reading = false;
    if (status == UCS_OK) {
        peer->credits += read->credits;
        peer->refusals = 0;
    }
    tw_peer_release(&peer->base);
}

/* The read brings back all spent credits, so a grant that is still on its way must bring none. */
static void start_read(struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    struct tw_dc_pool *pool = credits->pool;
    struct tw_dc_credit_read *read = pool->credit_reads;

    while (read->peer)
        read++;
    *read = (struct tw_dc_credit_read){.op.done = finish_read,
                                       .pool = pool,
                                       .peer = tw_dc_peer_of(tw_peer_hold(&peer->base)),
                                       .credits = credits->window - peer->credits};
    pool->credit_read_count++;
    peer->is_reading = true;
    peer->requested = 0;
    post_empty(pool, peer->dci, MLX5_OPCODE_RDMA_READ, &read->op);
}

static void await_credits(struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    struct tw_dc_pool *pool = credits->pool;

    if (!peer->awaits_grant) {
        if (tw_dc_pool_reserve(pool, peer) == UCS_OK)
            tw_dc_credits_request(credits, peer);
        credits->must_not_sleep = true;
    } else if (pool->credit_read_count >= pool->count / 2) {
        /* With nothing in flight to fail, only a probe can tell a dead peer from a slow one. */
        const uint16_t now = tw_now() / PROBE_INTERVAL;

        if (peer->probed_at != now && tw_dc_probe(pool, peer) == UCS_OK)
            peer->probed_at = now;
    } else if (peer->refusals < REFUSALS_BEFORE_READ) {
        if (++peer->refusals == REFUSALS_BEFORE_READ)
            peer->reads_at = tw_now() + WAIT_BEFORE_READ;
        credits->must_not_sleep = true;
    } else if (tw_now() < peer->reads_at) {
        credits->must_not_sleep = true;
    } else if (tw_dc_pool_reserve(pool, peer) == UCS_OK) {
        start_read(credits, peer);
    }
}

TW_NOINLINE ucs_status_t tw_dc_reserve_slow(struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    if (peer->credits > 0 || peer->base.status != UCS_OK) {
        const ucs_status_t status = tw_dc_pool_reserve(credits->pool, peer);

        return status == UCS_OK && peer->dci->awaits_answer ? UCS_ERR_NO_RESOURCE : status;
    }
    if (!peer->is_reading)
        await_credits(credits, peer);
    return UCS_ERR_NO_RESOURCE;
}

static void take_message(struct tw_dc_credits *credits, struct tw_dc_peer *peer,
                         const struct tw_credit_message *message)
{
    if (message->header.kind == TW_UNTAGGED_CREDIT_GRANT) {
        peer->credits += peer->requested;
        peer->requested = peer->refusals = 0;
        peer->awaits_grant = false;
    } else if (!peer->is_owed) {
        peer->is_owed = credits->owes_grants = true;
        peer->next_owed = credits->owed;
        credits->owed = tw_dc_peer_of(tw_peer_hold(&peer->base));
    }
}

bool tw_dc_credits_receive(struct tw_dc_credits *credits, struct tw_port *port,
                           const struct tw_credit_message *message)
{
    struct tw_error error;
    struct tw_peer *peer = port->ops->get_peer(port, &message->sender, &error);

    if (peer) {
        take_message(credits, tw_dc_peer_of(peer), message);
        tw_peer_release(peer);
        return true;
    }
    /* Only a lack of memory or descriptors is worth a retry. Otherwise the peer has gone. */
    if (error.code != ENOMEM && error.code != EMFILE && error.code != ENFILE)
        return true;
    if (credits->postponed_count == TW_MAX_POSTPONED)
        return false;
    credits->postponed[credits->postponed_count++] = *message;
    credits->owes_grants = credits->must_not_sleep = true;
    return true;
}

static void retry_postponed(struct tw_dc_credits *credits, struct tw_port *port)
{
    const unsigned count = credits->postponed_count;

    credits->postponed_count = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct tw_credit_message message = credits->postponed[i];

        tw_dc_credits_receive(credits, port, &message);
    }
}

static void unlist_owed(struct tw_dc_peer **at)
{
    struct tw_dc_peer *peer = *at;

    *at = peer->next_owed;
    peer->is_owed = false;
    tw_peer_release(&peer->base);
}

TW_NOINLINE void tw_dc_credits_grant(struct tw_dc_credits *credits, struct tw_port *port)
{
    retry_postponed(credits, port);
    for (struct tw_dc_peer **at = &credits->owed; *at;) {
        const ucs_status_t status = tw_dc_pool_reserve(credits->pool, *at);

        if (status == UCS_OK)
            post_message(credits, (*at)->dci, TW_UNTAGGED_CREDIT_GRANT);
        if (status == UCS_ERR_NO_RESOURCE)
            at = &(*at)->next_owed;
        else
            unlist_owed(at);
    }
    credits->owes_grants = credits->owed || credits->postponed_count > 0;
}

void tw_dc_credits_destroy(struct tw_dc_credits *credits)
{
    while (credits->owed)
        unlist_owed(&credits->owed);
}
