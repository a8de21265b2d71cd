/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reports rendezvous, and matches by assisting senders. Their CQEs come after the message has gone.
 */

#include "softnic/mlx5/cqe.h"

TW_FLATTEN void sn_mlx5_match_report(const struct sn_mlx5_rq *rq, const struct sn_match *match,
                                     uint8_t event, enum sn_status status)
{
    const struct sn_mlx5_qp *qp = sn_qp_find(&rq->nic->qps, match->target);

    if (tw_unlikely(!qp)) /* no CQE may name a destroyed QP */
        return;
    struct sn_mlx5_writer writer = sn_mlx5_writer(rq->attr.cq, qp);
    struct sn_mlx5_cqe cqe =
        sn_mlx5_cqe_of_message(match->kind, match->immediate, match->source_node, match->source_qp);

    cqe.slot = match->slot;
    cqe.byte_count = match->length;
    sn_mlx5_cqe_write_match(&writer, cqe, &match->tmh, event, status);
}

void sn_mlx5_match_finish(struct sn_mlx5_rq *rq, const struct sn_match *match, uint8_t event,
                          enum sn_status status)
{
    atomic_store_explicit(&rq->list.tags[match->slot].state, SN_TAG_FREE, memory_order_relaxed);
    sn_mlx5_match_report(rq, match, event, status);
}

TW_COLD void sn_mlx5_announce(struct sn_mlx5_rq *rq, uint16_t slot)
{
    struct sn_inbox *inbox = &rq->nic->port.inbox;
    const _Atomic uint64_t *state = &rq->list.tags[slot].state;
    const uint32_t lane = sn_tag_lane(atomic_load(state));
    struct sn_match match =
        inbox->header->lanes[lane < sn_inbox_lanes_used(inbox) ? lane : 0].claim;

    /*
     * The sender reuses its claim only after it has marked this entry filled, so check for that
     * now.
     */
    atomic_thread_fence(memory_order_acquire);
    if (sn_tag_phase(atomic_load(state)) == SN_TAG_FILLED)
        match = rq->list.matches[slot];
    sn_taglist_unlist(&rq->list, slot);
    sn_mlx5_match_report(rq, &match, TW_MLX5_TM_CONSUMED, SN_OK);
    rq->nic->counters.matches++;
    rq->nic->counters.assisted++;
}

void sn_mlx5_report_filled(struct sn_port *port, uint16_t slot)
{
    struct sn_mlx5_rq *rq = sn_mlx5_of(port)->shared_list_user;

    if (!rq)
        return;
    const struct sn_match *match = &rq->list.matches[slot];
    if (rq->list.tags[slot].place != SN_TAG_UNLISTED)
        sn_mlx5_announce(rq, slot);
    rq->nic->counters.rendezvous += match->tmh.opcode == IBV_TMH_RNDV && match->status == SN_OK;
    sn_mlx5_match_finish(rq, match, TW_MLX5_TM_EXPECTED, match->status);
}
