/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The commonest WQEs and arrivals, in the fewest instructions.
 *
 * Each case makes every check before its first store. If one does not hold, the general code takes
 * over, and it alone knows how to wait or to fail.
 */

#include "softnic/mlx5_cqe.h"
#include "softnic/mlx5_list.h"

/* The inline data of a DC send follows the control segment, a compact address vector and a count.
 */
struct small_send {
    struct mlx5_wqe_ctrl_seg ctrl;
    __be64 key;
    __be32 target;
    uint8_t rate_and_path[2];
    __be16 lid;
    __be32 count;
    uint8_t data[SN_PACKET_INLINE];
} __attribute__((packed, aligned(4)));

unsigned sn_mlx5_quick_cases(const struct sn_mlx5_qp *qp)
{
    const struct sn_mlx5_qp_attr *attr = &qp->attr;
    const bool sends = qp->state == IBV_QPS_RTS && attr->sq_depth > 0;
    const bool has_list = attr->rq && attr->rq->list.slots > 0;
    unsigned cases = 0;

    if (sends && attr->type == SN_MLX5_DCI && !attr->awaits_delivery)
        cases |= SN_MLX5_QUICK_SEND;
    if (sends && attr->type == SN_MLX5_RC && has_list)
        cases |= SN_MLX5_QUICK_APPEND;
    if (has_list && sn_mlx5_qp_can_receive(qp) && attr->type == SN_MLX5_DCT &&
        attr->inline_scatter == sizeof(struct mlx5_cqe64) / 2 &&
        attr->rq->attr.cq->attr.entry_size == sizeof(struct mlx5_cqe64))
        cases |= SN_MLX5_QUICK_RECEIVE;
    return cases;
}

/* Whether the next WQE is the only one, is unsignalled, and has this opcode and size. */
TW_INLINE bool is_next(const struct sn_mlx5_qp *qp, const void *wqe, unsigned opcode, size_t size)
{
    const uint16_t end = qp->head + tw_mlx5_blocks(size);

    return *qp->attr.sq_record == htobe32(end) &&
           *(const __be64 *)wqe ==
               tw_mlx5_ctrl_word(opcode, qp->head, qp->qpn,
                                 (size + TW_MLX5_SEGMENT - 1) / TW_MLX5_SEGMENT) &&
           ((const struct mlx5_wqe_ctrl_seg *)wqe)->fm_ce_se == 0;
}

TW_FLATTEN void sn_mlx5_command_doorbell(struct sn_mlx5_qp *qp)
{
    const struct tw_mlx5_list_wqe *wqe = sn_mlx5_qp_block(qp, qp->head);
    struct sn_mlx5_rq *rq = qp->attr.rq;

    if (tw_unlikely(!(qp->quick & SN_MLX5_QUICK_APPEND) ||
                    !is_next(qp, wqe, MLX5_OPCODE_TAG_MATCHING, sizeof(*wqe)) ||
                    wqe->tm.opcode != TW_MLX5_LIST_APPEND ||
                    (wqe->tm.flags & TW_MLX5_LIST_WANT_CQE) ||
                    !sn_mlx5_list_can_append(rq, be16toh(wqe->tm.index)))) {
        sn_mlx5_qp_run(qp);
        return;
    }
    qp->head++;
    sn_mlx5_list_update(rq, wqe, true);
}

TW_INLINE bool leads_where_the_last_did(const struct sn_mlx5_qp *qp, const struct small_send *wqe)
{
    const struct sn_destination to = {SN_SERVICE_DYNAMIC, be16toh(wqe->lid), be32toh(wqe->target),
                                      be64toh(wqe->key)};

    /* The bit of an extended address vector makes the number one that no route has. */
    return qp->route.destination == sn_destination_pack(to) && sn_route_is_admitted(&qp->route, to);
}

TW_FLATTEN void sn_mlx5_initiator_doorbell(struct sn_mlx5_qp *qp)
{
    const struct small_send *wqe = sn_mlx5_qp_block(qp, qp->head);
    const uint32_t length = be32toh(wqe->count) ^ MLX5_INLINE_SEG;
    const size_t size = offsetof(struct small_send, data) + length;
    const bool is_last_block = (~qp->head & (qp->attr.sq_depth - 1)) == 0;
    struct sn_link *link = qp->route.link;
    struct sn_packet *packet = NULL;

    if (tw_unlikely(!(qp->quick & SN_MLX5_QUICK_SEND) || length > SN_PACKET_INLINE ||
                    is_last_block || !is_next(qp, wqe, MLX5_OPCODE_SEND, size) ||
                    wqe->data[0] == IBV_TMH_RNDV || !leads_where_the_last_did(qp, wqe) ||
                    !(packet = sn_link_reserve_small(link)))) {
        sn_mlx5_qp_run(qp);
        return;
    }
    qp->head += tw_mlx5_blocks(size);
    qp->nic->port.worked = true;

    packet->kind = SN_OP_SEND;
    packet->length = length;
    packet->target = sn_qpn_index(be32toh(wqe->target));
    packet->source_qp = sn_qpn_index(qp->qpn);
    packet->source_node = qp->nic->port.node;
    tw_copy_words(packet->bytes, wqe->data, 3);
    if (length > 3 * sizeof(uint64_t))
        tw_copy_words(packet->bytes + 3 * sizeof(uint64_t), wqe->data + 3 * sizeof(uint64_t), 3);
    sn_link_publish(link, packet);
}

/* Starts the CQE of a message with no immediate data. The CQ has room, and 64-byte entries. */
TW_INLINE struct mlx5_cqe64 *begin_cqe(const struct sn_mlx5_qp *qp, const struct sn_mlx5_cq *cq,
                                       uint8_t event, uint16_t slot, uint32_t length)
{
    struct mlx5_cqe64 *cqe =
        (struct mlx5_cqe64 *)cq->attr.ring + (cq->produced & (cq->attr.depth - 1));

    __builtin_prefetch(cqe + 4, 1);
    cqe->srqn_uidx = htobe32(qp->attr.user_index);
    cqe->imm_inval_pkey = 0;
    *(__be64 *)&cqe->app = htobe64((uint64_t)TW_MLX5_APP_TAG_MATCHING << 56 |
                                   (uint64_t)event << 48 | (uint64_t)slot << 32 | length);
    cqe->timestamp = 0;
    cqe->sop_drop_qpn = htobe32(qp->qpn);
    cqe->signature = 0;
    return cqe;
}

TW_INLINE bool land_in_first_entry(struct sn_mlx5_qp *qp, struct sn_mlx5_rq *rq, size_t slot,
                                   const struct sn_packet *packet, uint32_t length)
{
    struct sn_tag *entry = &rq->list.tags[slot];
    const struct ibv_tmh *tmh = (const void *)packet->bytes;
    const uint64_t state = atomic_load_explicit(&entry->state, memory_order_relaxed);
    struct sn_mlx5 *nic = qp->nic;

    length -= sizeof(*tmh);
    if (!sn_tag_matches(entry, tmh->tag) || sn_tag_phase(state) != SN_TAG_POSTED ||
        sn_tag_order(state) >= rq->list.header->active_below || length > entry->length)
        return false;
    void *buffer = sn_memory_resolve(nic->port.memory, entry->lkey, rq->attr.pd, entry->address,
                                     length, IBV_ACCESS_LOCAL_WRITE);
    if (!buffer)
        return false;

    tw_copy_few(buffer, tmh + 1, length);
    sn_tags_unlink(rq->list.tags, entry);
    atomic_store_explicit(&entry->state, SN_TAG_FREE, memory_order_relaxed);
    nic->counters.matches++;

    struct mlx5_cqe64 *cqe = begin_cqe(qp, rq->attr.cq, TW_MLX5_TM_CONSUMED_MSG, slot, length);
    memset((uint8_t *)cqe + sizeof(*tmh), 0, offsetof(struct mlx5_cqe64, srqn_uidx) - sizeof(*tmh));
    cqe->tmh = *tmh;
    cqe->wqe_counter = 0;
    sn_mlx5_cqe_set_source(cqe, packet->source_node, packet->source_qp);
    sn_mlx5_cqe_publish(rq->attr.cq, cqe, MLX5_CQE_RESP_SEND << 4);
    return true;
}

TW_INLINE bool land_in_cqe(struct sn_mlx5_qp *qp, struct sn_mlx5_rq *rq,
                           const struct sn_packet *packet, uint32_t length)
{
    uint16_t counter = 0;

    if (length > sizeof(struct mlx5_cqe64) / 2 || !sn_mlx5_rq_take(rq, &counter))
        return false;
    rq->unexpected++;
    qp->nic->counters.unexpected++;

    struct mlx5_cqe64 *cqe = begin_cqe(qp, rq->attr.cq, TW_MLX5_TM_UNEXPECTED, 0, length);
    memcpy(cqe, packet->bytes, sizeof(*cqe) / 2);
    cqe->wqe_counter = htobe16(counter);
    sn_mlx5_cqe_publish(rq->attr.cq, cqe, MLX5_CQE_RESP_SEND << 4 | MLX5_INLINE_SCATTER_32);
    return true;
}

/* A small eager message, for the oldest entry or for an empty list. */
TW_FLATTEN enum sn_status sn_mlx5_receive_quickly(struct sn_port *port,
                                                  const struct sn_packet *packet, const void *data,
                                                  uint32_t length)
{
    struct sn_mlx5_qp *qp = sn_qp_find(&sn_mlx5_of(port)->qps, packet->target);

    if (tw_likely(qp && (qp->quick & SN_MLX5_QUICK_RECEIVE) && port->receives_alone &&
                  packet->kind == SN_OP_SEND &&
                  length - sizeof(struct ibv_tmh) <= SN_PACKET_INLINE - sizeof(struct ibv_tmh) &&
                  packet->bytes[0] == IBV_TMH_EAGER)) {
        struct sn_mlx5_rq *rq = qp->attr.rq;
        const struct sn_mlx5_cq *cq = rq->attr.cq;
        const size_t first = rq->list.tags[rq->list.slots].younger;

        if (tw_likely(sn_is_before(cq->produced, cq->room_until) && cq->arming == SN_MLX5_UNARMED &&
                      rq->list.header->mask_count == 0) &&
            (first == rq->list.slots ? land_in_cqe(qp, rq, packet, length)
                                     : land_in_first_entry(qp, rq, first, packet, length)))
            return SN_OK;
    }
    return sn_mlx5_receive(port, packet, data, length);
}
