/* SPDX-License-Identifier: BSD-3-Clause */
/* Matches an arriving tagged message against the list, and reports the outcome. */

#include "softnic/mlx5_cqe.h"

TW_INLINE void report(const struct sn_mlx5_rq *rq, const struct sn_match *match, uint8_t event,
                      enum sn_status status)
{
    const struct sn_mlx5_qp *qp = sn_qp_find(&rq->nic->qps, match->target);

    if (tw_unlikely(!qp)) /* no CQE may name a destroyed QP */
        return;
    struct mlx5_cqe64 *cqe = sn_mlx5_cqe_begin(rq->attr.cq, qp);
    unsigned opcode = match->kind & SN_IMMEDIATE ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_SEND;

    if (event != TW_MLX5_TM_EXPECTED)
        cqe->tmh = match->tmh;
    if (event == TW_MLX5_TM_CONSUMED)
        opcode = MLX5_CQE_NO_PACKET;
    sn_mlx5_cqe_set_source(cqe, match->source_node, match->source_qp);
    cqe->imm_inval_pkey = match->kind & SN_IMMEDIATE ? match->immediate : 0;
    cqe->app = TW_MLX5_APP_TAG_MATCHING;
    cqe->app_op = event;
    cqe->app_info = htobe16(match->slot);
    cqe->byte_cnt = htobe32(match->length);
    if (tw_likely(status == SN_OK))
        sn_mlx5_cqe_commit(rq->attr.cq, cqe, opcode, 0, match->kind & SN_SOLICITED);
    else
        sn_mlx5_cqe_fail(rq->attr.cq, cqe, MLX5_CQE_RESP_ERR, status);
}

TW_NOINLINE static void report_consumed(const struct sn_mlx5_rq *rq, const struct sn_match *match)
{
    report(rq, match, TW_MLX5_TM_CONSUMED, SN_OK);
}

void sn_mlx5_match_finish(struct sn_mlx5_rq *rq, const struct sn_match *match, uint8_t event,
                          enum sn_status status)
{
    atomic_store_explicit(&rq->list.tags[match->slot].state, SN_TAG_FREE, memory_order_relaxed);
    report(rq, match, event, status);
}

TW_COLD void sn_mlx5_announce(struct sn_mlx5_rq *rq, uint16_t slot)
{
    const struct sn_header *header = rq->nic->port.segment.header;
    const _Atomic uint64_t *state = &rq->list.tags[slot].state;
    struct sn_match match =
        header->lanes[sn_tag_lane(atomic_load(state)) % header->lane_count].claim;

    /* The sender reuses its claim only after it has marked this entry filled. */
    atomic_thread_fence(memory_order_acquire);
    if (sn_tag_phase(atomic_load(state)) == SN_TAG_FILLED)
        match = rq->list.matches[slot];
    sn_taglist_unlist(&rq->list, slot);
    report_consumed(rq, &match);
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

TW_INLINE enum sn_status fill(const struct sn_mlx5_rq *rq, uint16_t slot, const void *data,
                              uint32_t length)
{
    const struct sn_tag *entry = &rq->list.tags[slot];

    if (tw_unlikely(length > entry->length))
        return SN_LOCAL_LENGTH;
    void *buffer = sn_memory_resolve(rq->nic->port.memory, entry->lkey, rq->attr.pd, entry->address,
                                     length, IBV_ACCESS_LOCAL_WRITE);
    if (tw_unlikely(!buffer))
        return length ? SN_LOCAL_PROTECTION : SN_OK;
    tw_copy(buffer, data, length);
    return SN_OK;
}

TW_INLINE void land_eager(struct sn_mlx5_rq *rq, uint16_t slot, const struct sn_packet *packet,
                          const uint8_t *data, uint32_t length)
{
    struct sn_match match;

    sn_match_init(&match, packet, data, length - sizeof(match.tmh), slot);
    const enum sn_status status = fill(rq, slot, data + sizeof(match.tmh), match.length);
    /* Hardware reports the match at a message's first packet, and the data after its last. */
    if (tw_unlikely(length > SN_MLX5_MTU))
        report_consumed(rq, &match);
    sn_mlx5_match_finish(
        rq, &match, length > SN_MLX5_MTU ? TW_MLX5_TM_EXPECTED : TW_MLX5_TM_CONSUMED_MSG, status);
}

/* False if a sender has the entry, which is then out of the way. */
TW_INLINE bool take(struct sn_mlx5_rq *rq, uint16_t slot)
{
    if (tw_unlikely(!sn_taglist_take(&rq->list, slot, SN_TAG_TAKEN))) {
        sn_mlx5_announce(rq, slot);
        return false;
    }
    rq->nic->counters.matches++;
    return true;
}

enum outcome {
    OUTCOME_MATCHED,
    OUTCOME_WAIT,
    OUTCOME_LOOK_AGAIN,
};

TW_NOINLINE static enum outcome match_rendezvous(struct sn_mlx5_qp *qp, uint16_t slot,
                                                 const struct sn_packet *packet,
                                                 const uint8_t *data, uint32_t length)
{
    struct sn_mlx5_rq *rq = qp->attr.rq;
    struct sn_rndv rndv;
    struct sn_match match;
    const bool offloaded = qp->attr.offloads_rndv &&
                           sn_rndv_parse(&rndv, sn_port_target(&qp->nic->port, packet->target),
                                         packet, data, length) &&
                           rndv.length <= rq->list.tags[slot].length;
    enum sn_status status = SN_OK;
    struct sn_mlx5_fetch *fetch = offloaded ? sn_mlx5_fetch_prepare(qp->nic, &rndv, &status) : NULL;

    /* Left unmatched, the request is one that its sender can still finish if this NIC is not
     * stepped again. */
    if (status == SN_AGAIN)
        return OUTCOME_WAIT;
    if (!take(rq, slot)) {
        sn_mlx5_fetch_discard(fetch);
        return OUTCOME_LOOK_AGAIN;
    }
    sn_match_init(&match, packet, data, offloaded ? rndv.length : length, slot);
    if (!offloaded) {
        sn_mlx5_match_finish(rq, &match, TW_MLX5_TM_CONSUMED_MSG_SW_RNDV,
                             fill(rq, slot, data, length));
        return OUTCOME_MATCHED;
    }
    report_consumed(rq, &match);
    if (fetch)
        sn_mlx5_fetch_start(fetch, rq, &match);
    else
        sn_mlx5_match_finish(rq, &match, TW_MLX5_TM_EXPECTED, status);
    return OUTCOME_MATCHED;
}

enum sn_status sn_mlx5_match(struct sn_mlx5_qp *qp, const struct sn_packet *packet,
                             const uint8_t *data, uint32_t length)
{
    struct sn_mlx5_rq *rq = qp->attr.rq;
    uint64_t tag;

    memcpy(&tag, data + offsetof(struct ibv_tmh, tag), sizeof(tag));
    for (uint16_t slot; (slot = sn_taglist_find(&rq->list, tag)) != SN_NO_SLOT;) {
        if (data[0] == IBV_TMH_RNDV) {
            const enum outcome outcome = match_rendezvous(qp, slot, packet, data, length);

            if (outcome != OUTCOME_LOOK_AGAIN)
                return outcome == OUTCOME_WAIT ? SN_AGAIN : SN_OK;
        } else if (take(rq, slot)) {
            land_eager(rq, slot, packet, data, length);
            return SN_OK;
        }
    }

    const enum sn_status status =
        sn_mlx5_rq_deliver(qp, packet, data, length, TW_MLX5_TM_UNEXPECTED);
    if (status != SN_AGAIN) {
        rq->unexpected++;
        rq->nic->counters.unexpected++;
    }
    return status;
}
