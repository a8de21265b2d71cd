/* SPDX-License-Identifier: BSD-3-Clause */
/* A bounded pool of DC initiators, shared by any number of peers. */

#include "dct/pool.h"

#include "base/allocate.h"
#include "port/log.h"

/* The requests that the holder of an initiator may post while other peers wait. */
#define TURN 16

/*
 * The same initiator changes its peer so many times before the next one does. With a few more peers
 * than initiators, going round the pool would take each peer's just before it needs it again.
 */
#define SWITCHES_IN_A_ROW 64

int tw_dc_pool_init(struct tw_dc_pool *pool, struct tw_mlx5_context *context, unsigned count,
                    unsigned depth, struct tw_error *error)
{
    *pool = (struct tw_dc_pool){.context = context, .av_size = context->av_size};
    pool->dcis = tw_allocate(count * sizeof(*pool->dcis), error);
    if (!pool->dcis)
        return -1;

    /* A failed initiator gives a CQE for every WQE, signalled or not. */
    if (context->ops->create_cq(context, tw_power_of_two_at_least(count * depth), &pool->cq,
                                error)) {
        free(pool->dcis);
        return -1;
    }
    for (; pool->count < count; pool->count++) {
        if (context->ops->create_initiator(context, depth, &pool->cq, &pool->dcis[pool->count].sq,
                                           error)) {
            tw_dc_pool_destroy(pool);
            return -1;
        }
    }
    return 0;
}

static void release(struct tw_dci *dci)
{
    struct tw_dc_peer *peer = dci->peer;

    if (!peer)
        return;
    dci->peer = NULL;
    peer->dci = NULL;
    tw_peer_release(&peer->base);
}

void tw_dc_pool_destroy(struct tw_dc_pool *pool)
{
    for (unsigned i = 0; i < pool->count; i++) {
        struct tw_dci *dci = &pool->dcis[i];

        pool->context->ops->destroy_sq(pool->context, &dci->sq);
        while (dci->ops.first)
            tw_op_queue_finish_first(&dci->ops, &pool->done, UCS_ERR_CANCELED);
        release(dci);
    }
    tw_op_queue_call(&pool->done);
    pool->context->ops->destroy_cq(pool->context, &pool->cq);
    free(pool->dcis);
}

static bool is_idle(const struct tw_dci *dci)
{
    return dci->sq.completed == dci->sq.posted;
}

static bool is_in_flight(const struct tw_dci *dci, uint16_t block)
{
    return (uint16_t)(block - dci->sq.completed) < (uint16_t)(dci->sq.posted - dci->sq.completed);
}

TW_COLD static void fail(struct tw_dc_pool *pool, struct tw_dci *dci, const struct mlx5_cqe64 *cqe)
{
    struct tw_dc_peer *peer = dci->peer;

    tw_log_syndrome("a send", tw_mlx5_cqe_syndrome(cqe), tw_mlx5_cqe_vendor_syndrome(cqe));
    dci->sq.completed = be16toh(cqe->wqe_counter);
    dci->failed = pool->has_failed = true;
    peer->dci = NULL;
    peer->base.status = tw_mlx5_cqe_syndrome(cqe) == MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR
                            ? UCS_ERR_ENDPOINT_TIMEOUT
                            : UCS_ERR_IO_ERROR;
    /* A peer that has finished its work may close while our credit messages are on their way. */
    peer->lost_nothing = !is_in_flight(dci, dci->user_end - 1);
}

static void complete(struct tw_dc_pool *pool, struct tw_dci *dci, const struct mlx5_cqe64 *cqe)
{
    if (tw_unlikely(tw_mlx5_cqe_opcode(cqe) != MLX5_CQE_REQ) && !dci->failed)
        fail(pool, dci, cqe);

    const ucs_status_t status =
        dci->failed && !dci->peer->lost_nothing ? dci->peer->base.status : UCS_OK;
    tw_mlx5_sq_complete(&dci->sq, be16toh(cqe->wqe_counter));
    while (dci->ops.first && !is_in_flight(dci, dci->ops.first->mark))
        tw_op_queue_finish_first(&dci->ops, &pool->done, status);
    if (!is_in_flight(dci, dci->user_end - 1))
        dci->user_end = dci->sq.completed; /* or it would seem in flight again after a wrap */
    if (!is_in_flight(dci, dci->answer_end - 1))
        dci->awaits_answer = false;
}

/* Takes the send CQEs. It calls no callback, so a send may call it. */
static unsigned reap(struct tw_dc_pool *pool)
{
    unsigned count = 0;

    for (const struct mlx5_cqe64 *cqe; (cqe = tw_mlx5_cq_peek(&pool->cq)); count++) {
        const uint32_t qpn = tw_mlx5_cqe_qpn(cqe);

        for (struct tw_dci *dci = pool->dcis; dci < pool->dcis + pool->count; dci++) {
            if (dci->sq.qpn == qpn && !is_idle(dci)) {
                complete(pool, dci, cqe);
                break;
            }
        }
        tw_mlx5_cq_pop(&pool->cq);
        pool->has_reaped = true;
    }
    return count;
}

bool tw_dc_pool_reap_for(struct tw_dc_pool *pool, const struct tw_dci *dci)
{
    reap(pool);
    return is_idle(dci);
}

/* True if the initiator is idle. If not, a CQE will come when it is: that may take a NOP. */
static bool check_idle(struct tw_dc_pool *pool, struct tw_dci *dci)
{
    if (is_idle(dci))
        return true;
    if (dci->signalled_end != dci->sq.posted && !dci->failed) {
        uint8_t *end;
        uint8_t *wqe = tw_dci_begin(pool, dci, &end);

        /* Without a fence it might complete before the WQEs ahead of it. */
        if (!(dci->next_flags & TW_MLX5_FENCE_MODE_MASK))
            dci->next_flags |= MLX5_WQE_CTRL_FENCE;
        dci->next_flags |= MLX5_WQE_CTRL_CQ_UPDATE;
        tw_dci_post(dci, wqe, end, MLX5_OPCODE_NOP, 0, NULL);
    }
    return tw_dc_pool_reap_for(pool, dci);
}

static struct tw_dci *find_idle(struct tw_dc_pool *pool)
{
    for (unsigned tries = 0; tries < pool->count; tries++) {
        struct tw_dci *dci = &pool->dcis[pool->next];
        const bool is_usable = check_idle(pool, dci) && !dci->failed;

        if (!is_usable || !dci->peer || pool->had_waiters ||
            (pool->switches + 1) % SWITCHES_IN_A_ROW == 0)
            pool->next = pool->next + 1 == pool->count ? 0 : pool->next + 1;
        if (is_usable)
            return dci;
    }
    return NULL;
}

static bool acquire(struct tw_dc_pool *pool, struct tw_dc_peer *peer)
{
    struct tw_dci *dci = pool->contended ? NULL : find_idle(pool);

    if (!dci) {
        pool->contended = true;
        return false;
    }
    if (dci->peer) {
        pool->switches++;
        dci->next_flags |= MLX5_WQE_CTRL_CQ_UPDATE; /* the next switch may then need no NOP */
        dci->clear_blocks = 0;
    }
    release(dci);
    dci->peer = tw_dc_peer_of(tw_peer_hold(&peer->base));
    dci->turn = 0;
    peer->dci = dci;
    return true;
}

ucs_status_t tw_dc_pool_reserve(struct tw_dc_pool *pool, struct tw_dc_peer *peer)
{
    if (peer->dci && peer->dci->awaits_answer)
        check_idle(pool, peer->dci);
    else if (peer->dci && tw_mlx5_sq_room(&peer->dci->sq) < TW_DCI_RESERVED_BLOCKS)
        reap(pool);
    if (peer->base.status != UCS_OK)
        return peer->base.status;
    if (!peer->dci)
        return acquire(pool, peer) ? UCS_OK : UCS_ERR_NO_RESOURCE;

    if (tw_mlx5_sq_room(&peer->dci->sq) < TW_DCI_RESERVED_BLOCKS ||
        (pool->contended && peer->dci->turn == TURN))
        return UCS_ERR_NO_RESOURCE;
    peer->dci->turn += pool->contended;
    return UCS_OK;
}

/* Once a failed initiator has flushed, its peer is reported and it serves the others again. */
TW_COLD static unsigned recover(struct tw_dc_pool *pool)
{
    unsigned count = 0;

    pool->has_failed = false;
    for (struct tw_dci *dci = pool->dcis; dci < pool->dcis + pool->count; dci++) {
        struct tw_error error;

        if (!dci->failed || !dci->peer)
            continue;
        if (!is_idle(dci)) {
            pool->has_failed = true;
            continue;
        }
        if (!dci->peer->lost_nothing)
            tw_transport_peer_failed(dci->peer->base.port->transport, &dci->peer->base);
        release(dci);
        count++;
        if (pool->context->ops->reset_initiator(pool->context, &dci->sq, &error)) {
            pool->context->fault = "a DC initiator cannot be reset";
            continue;
        }
        dci->sq.posted = dci->sq.completed = dci->signalled_end = dci->user_end =
            dci->clear_blocks = 0;
        dci->failed = false;
    }
    return count;
}

TW_FLATTEN unsigned tw_dc_pool_progress(struct tw_dc_pool *pool)
{
    unsigned count = reap(pool);

    for (unsigned i = 0; pool->had_waiters && !pool->contended && i < pool->count; i++)
        pool->dcis[i].turn = 0;
    pool->had_waiters = pool->contended;
    count += tw_op_queue_call(&pool->done);
    if (tw_unlikely(pool->has_failed))
        count += recover(pool);
    pool->contended = pool->has_reaped = false;
    return count;
}

ucs_status_t tw_dc_pool_flush(struct tw_dc_pool *pool, struct tw_dc_peer *peer, struct tw_op *op)
{
    struct tw_dci *dci = peer->dci;
    const bool idle = !dci || check_idle(pool, dci);

    if (peer->base.status != UCS_OK && !peer->lost_nothing)
        return peer->base.status;
    if (idle && !pool->done.first)
        return UCS_OK;
    if (op) {
        op->status = UCS_OK;
        op->mark = idle ? 0 : (uint16_t)(dci->sq.posted - 1);
        tw_op_queue_push(idle ? &pool->done : &dci->ops, op);
    }
    return UCS_INPROGRESS;
}

bool tw_dc_pool_drain(struct tw_dc_pool *pool)
{
    bool idle = true;

    for (unsigned i = 0; i < pool->count; i++)
        idle &= check_idle(pool, &pool->dcis[i]);
    return idle && !pool->done.first && !pool->has_failed;
}

void tw_dc_pool_fence(struct tw_dc_pool *pool)
{
    const uint8_t mode = pool->context->may_reorder ? TW_MLX5_STRONG_ORDER : MLX5_WQE_CTRL_FENCE;

    /* A peer that changes its initiator has nothing in flight to wait for. */
    for (unsigned i = 0; i < pool->count; i++) {
        pool->dcis[i].next_flags |= mode;
        pool->dcis[i].clear_blocks = 0;
    }
}
