/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A bounded pool of DC initiators, shared by any number of peers.
 *
 * dct/ is mlx5's dynamically connected (DC) transport. A port receives on one target, and sends
 * through initiators (DCIs), each of whose WQEs names the target that it goes to. The folder may
 * use src/port, the mlx5 parts of src/device and src/hw, and src/base.
 *
 * The NIC keeps no order between initiators. So a peer keeps its initiator until another peer needs
 * one, and loses it only when nothing is in flight on it. While any peer waits for an initiator,
 * the pool is contended: newcomers get none, and each holder may post only a few more requests.
 */
#pragma once

#include "dct/peer.h"
#include "hw/mlx5/segments.h"

/* Five for a request, two for a credit request after it, and a NOP to get a completion for both. */
#define TW_DCI_RESERVED_BLOCKS (2 * TW_MLX5_MAX_BLOCKS)

struct tw_dci {
    struct tw_mlx5_sq sq;
    struct tw_dc_peer *peer; /* referenced; NULL while free */
    struct tw_op_queue ops;
    uint16_t signalled_end; /* sq.posted after the last signalled WQE */
    uint16_t user_end;      /* sq.posted after the last WQE whose failure the user must hear of */
    uint16_t clear_blocks;  /* see tw_dci_count_clear_blocks; 0 if not known */
    uint8_t next_flags;     /* MLX5_WQE_CTRL_* for the next WQE */
    uint8_t turn;           /* requests posted while the pool was contended */
    /*
     * On a device that needs polling, a send behind an unfinished read, write or atomic would be
     * reported done and yet wait for its sender's next call. So none is accepted until then.
     */
    uint16_t answer_end; /* sq.posted after that read, write or atomic */
    bool awaits_answer;
    bool failed;
};

/* An empty read that brings credits back: see credits.h. */
struct tw_dc_credit_read {
    struct tw_op op;
    struct tw_dc_pool *pool;
    struct tw_dc_peer *peer; /* referenced; NULL while free */
    int32_t credits;
};

struct tw_dc_pool {
    struct tw_mlx5_cq cq;
    struct tw_op_queue done; /* completed; progress calls their callbacks */
    unsigned av_size;
    bool contended;   /* a peer has found no initiator since the last progress */
    bool had_waiters; /* it was contended before the last progress */
    bool has_failed;
    bool has_reaped; /* a send has taken CQEs since the last progress, which may free waiters */
    unsigned count;
    unsigned credit_read_count;
    unsigned next; /* where the search for an idle initiator starts */
    struct tw_dci *dcis;
    struct tw_mlx5_context *context;
    uint64_t switches;
    struct tw_dc_credit_read credit_reads[TW_MAX_INITIATORS / 2];
};

int tw_dc_pool_init(struct tw_dc_pool *pool, struct tw_mlx5_context *context, unsigned count,
                    unsigned depth, struct tw_error *error);
/* Completes the outstanding ops with UCS_ERR_CANCELED. */
void tw_dc_pool_destroy(struct tw_dc_pool *pool);

/* With UCS_OK, peer->dci has room for one request. It does not look at credits. */
ucs_status_t tw_dc_pool_reserve(struct tw_dc_pool *pool, struct tw_dc_peer *peer);

/* Takes the send CQEs, with no callback, and says whether DCI is idle now. */
bool tw_dc_pool_reap_for(struct tw_dc_pool *pool, const struct tw_dci *dci);

/* Calls back the completed ops, reports failed peers, and lets waiting peers try again. */
unsigned tw_dc_pool_progress(struct tw_dc_pool *pool);

/* These implement the tw_port_ops of the same names. */
ucs_status_t tw_dc_pool_flush(struct tw_dc_pool *pool, struct tw_dc_peer *peer, struct tw_op *op);
bool tw_dc_pool_drain(struct tw_dc_pool *pool);
void tw_dc_pool_fence(struct tw_dc_pool *pool);

TW_INLINE bool tw_dc_pool_has_work(const struct tw_dc_pool *pool)
{
    return tw_mlx5_cq_peek(&pool->cq) || pool->done.first || pool->has_reaped || pool->has_failed ||
           pool->contended;
}

/*
 * How many more blocks may go unsignalled; 0 or less if none. Only a CQE frees room, so one is
 * asked for while half of the ring is still there to be filled.
 */
TW_INLINE int tw_dci_count_quiet_blocks(const struct tw_dci *dci)
{
    return (int)(dci->sq.depth - TW_DCI_RESERVED_BLOCKS) / 2 -
           (uint16_t)(dci->sq.posted - dci->signalled_end);
}

TW_INLINE bool tw_dci_needs_signal(const struct tw_dci *dci)
{
    return tw_dci_count_quiet_blocks(dci) <= 0;
}

TW_INLINE bool tw_dci_has_room(const struct tw_dc_pool *pool, const struct tw_dci *dci,
                               bool may_wait)
{
    return !pool->contended && (may_wait || !dci->awaits_answer) &&
           tw_mlx5_sq_room(&dci->sq) >= TW_DCI_RESERVED_BLOCKS;
}

/*
 * How many blocks the fast path may fill with no further check. It writes unsignalled WQEs with a
 * compact address vector straight into the ring, so it must stop before the ring's end, before the
 * next WQE that has to be signalled, and before the reserved blocks.
 */
TW_INLINE unsigned tw_dci_count_clear_blocks(const struct tw_dc_pool *pool,
                                             const struct tw_dci *dci)
{
    const struct tw_mlx5_sq *sq = &dci->sq;

    if (!tw_dci_has_room(pool, dci, false) || pool->av_size != TW_MLX5_AV_COMPACT ||
        dci->next_flags || tw_dci_needs_signal(dci))
        return 0;
    return tw_min(tw_min(tw_mlx5_sq_room(sq) - TW_DCI_RESERVED_BLOCKS,
                         tw_mlx5_blocks_after(sq->posted, sq->depth)),
                  tw_dci_count_quiet_blocks(dci));
}

/* Starts a WQE to the initiator's peer; *NEXT is where its segments go. */
TW_INLINE uint8_t *tw_dci_begin(const struct tw_dc_pool *pool, struct tw_dci *dci, uint8_t **next)
{
    uint8_t *wqe = tw_mlx5_sq_begin(&dci->sq);
    uint8_t *av = wqe + sizeof(struct mlx5_wqe_ctrl_seg);

    if (pool->av_size == TW_MLX5_AV_COMPACT)
        memcpy(av, &dci->peer->av, TW_MLX5_AV_COMPACT);
    else
        memcpy(av, &dci->peer->av, sizeof(dci->peer->av));
    *next = av + pool->av_size;
    return wqe;
}

/* OP is done once the WQE that starts at BLOCK is. */
TW_INLINE void tw_dci_await(struct tw_dci *dci, uint16_t block, struct tw_op *op)
{
    op->mark = block;
    tw_op_queue_push(&dci->ops, op);
}

/* Posts the WQE that ends at END. It is signalled if it has an OP, or too many were not. */
TW_INLINE void tw_dci_post(struct tw_dci *dci, uint8_t *wqe, const uint8_t *end, unsigned opcode,
                           __be32 immediate, struct tw_op *op)
{
    uint8_t flags = dci->next_flags;

    if (op || tw_dci_needs_signal(dci))
        flags |= MLX5_WQE_CTRL_CQ_UPDATE;
    if (op)
        tw_dci_await(dci, dci->sq.posted, op);
    dci->next_flags = dci->clear_blocks = 0;
    tw_mlx5_sq_post(&dci->sq, wqe, end - wqe, opcode, flags, immediate);
    if (flags & MLX5_WQE_CTRL_CQ_UPDATE)
        dci->signalled_end = dci->sq.posted;
}

/*
 * Takes the CQE of the WQE just posted at BLOCK, if it has succeeded at its doorbell and nothing
 * else waits to be reported. The initiator is then idle.
 */
TW_INLINE bool tw_dci_reap_own(struct tw_dc_pool *pool, struct tw_dci *dci, uint16_t block)
{
    const struct mlx5_cqe64 *cqe = tw_mlx5_cq_peek(&pool->cq);

    if (tw_unlikely(!cqe || dci->ops.first || pool->done.first ||
                    tw_mlx5_cqe_opcode(cqe) != MLX5_CQE_REQ ||
                    tw_mlx5_cqe_qpn(cqe) != dci->sq.qpn || be16toh(cqe->wqe_counter) != block))
        return false;
    dci->sq.completed = dci->sq.posted;
    dci->awaits_answer = false;
    tw_mlx5_cq_pop(&pool->cq);
    pool->has_reaped = true;
    return true;
}
