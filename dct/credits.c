/* SPDX-License-Identifier: BSD-3-Clause */
/* Credits, which keep a receiver that makes no calls from tying up all initiators. */

#include "dct/credits.h"

#include "base/clock.h"

#define PROBE_INTERVAL (100 * TW_MILLISECOND)

/* The NIC may match without end for a receiver that never answers; the count must not wrap. */
#define DEEPEST_OVERDRAFT (-(1 << 30))

static void post_message(struct tw_dc_credits *credits, struct tw_dci *dci, uint8_t kind,
                         uint32_t amount)
{
    const struct tw_credit_message message = {
        .header = {.opcode = IBV_TMH_NO_TAG, .kind = kind},
        .amount = htobe32(amount),
        .sender = credits->own_address,
    };
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(credits->pool, dci, &next);

    tw_dci_post(dci, wqe, tw_mlx5_put_inline(next, &message, sizeof(message)), MLX5_OPCODE_SEND, 0,
                NULL);
}

TW_NOINLINE void tw_dc_credits_request(struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    peer->awaits_credits = true;
    post_message(credits, peer->dci, TW_UNTAGGED_CREDIT_REQUEST, credits->window - peer->credits);
}

ucs_status_t tw_dc_probe(struct tw_dc_pool *pool, struct tw_dc_peer *peer)
{
    const ucs_status_t status = tw_dc_pool_reserve(pool, peer);
    struct tw_dci *dci = peer->dci;

    if (status != UCS_OK)
        return status;
    uint8_t *next;
    uint8_t *wqe = tw_dci_begin(pool, dci, &next);
    tw_dci_post(dci, wqe, tw_mlx5_put_remote(next, 0, 0), MLX5_OPCODE_RDMA_WRITE, 0, NULL);
    dci->user_end = dci->sq.posted;
    return UCS_OK;
}

/* With nothing in flight to fail, only a probe can tell a dead peer from a slow one. */
static void await_grant(struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    const uint16_t now = tw_now() / PROBE_INTERVAL;

    if (!peer->awaits_credits) {
        if (tw_dc_pool_reserve(credits->pool, peer) == UCS_OK)
            tw_dc_credits_request(credits, peer);
    } else if (peer->probed_at != now && tw_dc_probe(credits->pool, peer) == UCS_OK) {
        peer->probed_at = now;
    }
}

TW_COLD static ucs_status_t introduce(struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    const ucs_status_t status = tw_dc_pool_reserve(credits->pool, peer);

    if (status != UCS_OK)
        return status;
    post_message(credits, peer->dci, TW_UNTAGGED_INTRODUCTION, 0);
    peer->needs_introduction = false;
    peer->credits = credits->window;
    return tw_dc_pool_reserve(credits->pool, peer);
}

TW_NOINLINE ucs_status_t tw_dc_reserve_slow(struct tw_dc_credits *credits, struct tw_dc_peer *peer)
{
    struct tw_dc_pool *pool = credits->pool;

    if (tw_unlikely(peer->needs_introduction))
        return introduce(credits, peer);
    if (peer->credits > 0 || peer->base.status != UCS_OK)
        return tw_dc_pool_reserve(pool, peer);
    if (peer->credits < DEEPEST_OVERDRAFT ||
        (!(peer->dci && peer->dci->overdrawn) && pool->overdrawn >= pool->count / 2)) {
        await_grant(credits, peer);
        return UCS_ERR_NO_RESOURCE;
    }
    const ucs_status_t status = tw_dc_pool_reserve(pool, peer);
    if (status == UCS_OK)
        tw_dc_pool_set_overdrawn(pool, peer->dci, true);
    return status;
}

void tw_dc_credits_receive(struct tw_dc_credits *credits, struct tw_dc_peer *peer,
                           const struct tw_credit_message *message)
{
    const uint32_t amount = be32toh(message->amount);

    if (message->header.kind == TW_UNTAGGED_CREDIT_GRANT) {
        const int64_t sum = (int64_t)peer->credits + amount;

        peer->credits = sum < credits->window ? (int32_t)sum : credits->window;
        peer->awaits_credits = false;
        if (peer->dci && peer->credits > 0)
            tw_dc_pool_set_overdrawn(credits->pool, peer->dci, false);
    } else if (amount > 0) {
        if (peer->owed == 0) {
            peer->next_owed = credits->owed;
            credits->owed = tw_dc_peer_of(tw_peer_hold(&peer->base));
        }
        peer->owed = tw_min((size_t)peer->owed + amount, UINT32_MAX);
    }
}

static void forget_debt(struct tw_dc_peer **at)
{
    struct tw_dc_peer *peer = *at;

    *at = peer->next_owed;
    peer->owed = 0;
    tw_peer_release(&peer->base);
}

TW_NOINLINE void tw_dc_credits_grant(struct tw_dc_credits *credits)
{
    for (struct tw_dc_peer **at = &credits->owed; *at;) {
        const ucs_status_t status = tw_dc_pool_reserve(credits->pool, *at);

        if (status == UCS_OK)
            post_message(credits, (*at)->dci, TW_UNTAGGED_CREDIT_GRANT, (*at)->owed);
        if (status == UCS_ERR_NO_RESOURCE)
            at = &(*at)->next_owed;
        else
            forget_debt(at);
    }
}

void tw_dc_credits_destroy(struct tw_dc_credits *credits)
{
    while (credits->owed)
        forget_debt(&credits->owed);
}
