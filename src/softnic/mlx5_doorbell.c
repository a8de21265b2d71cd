/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A doorbell for one of the commonest WQEs, in the fewest instructions.
 *
 * Each case makes every check before its first store. If one does not hold, the general code takes
 * over, and it alone knows how to wait or to fail.
 */

#include "softnic/mlx5_list.h"

/* A DC send with a compact address vector and inline data. */
struct small_send {
    struct mlx5_wqe_ctrl_seg ctrl;
    __be64 key;
    __be64 address; /* the target's number, the rate, the path bits and the LID */
    __be32 count;
    uint8_t data[SN_PACKET_INLINE];
} __attribute__((packed, aligned(4)));

/* Whether the next WQE is the only one, with this opcode and size, and only ALLOWED flags. */
TW_INLINE bool is_next(const struct sn_mlx5_qp *qp, const void *wqe, unsigned opcode, size_t size,
                       uint8_t allowed)
{
    const uint16_t end = qp->head + tw_mlx5_blocks(size);

    return *qp->attr.sq_record == htobe32(end) &&
           *(const __be64 *)wqe ==
               tw_mlx5_ctrl_word(opcode, qp->head, qp->qpn,
                                 (size + TW_MLX5_SEGMENT - 1) / TW_MLX5_SEGMENT) &&
           (((const struct mlx5_wqe_ctrl_seg *)wqe)->fm_ce_se & ~allowed) == 0;
}

TW_FLATTEN void sn_mlx5_command_doorbell(struct sn_mlx5_qp *qp)
{
    const struct tw_mlx5_list_wqe *wqe = sn_mlx5_qp_block(qp, qp->head);
    struct sn_mlx5_rq *rq = qp->attr.rq;

    if (tw_unlikely(!(qp->quick & SN_MLX5_QUICK_APPEND) ||
                    !is_next(qp, wqe, MLX5_OPCODE_TAG_MATCHING, sizeof(*wqe), 0) ||
                    wqe->tm.opcode != TW_MLX5_LIST_APPEND ||
                    wqe->tm.flags != TW_MLX5_LIST_COUNT_VALID ||
                    !sn_mlx5_list_can_append(rq, be16toh(wqe->tm.index)))) {
        sn_mlx5_qp_run(qp);
        return;
    }
    qp->head++;
    sn_mlx5_list_update(rq, wqe, true);
}

/* The bit of an extended address vector makes the number one that no route has. */
TW_INLINE bool leads_where_the_last_did(const struct sn_mlx5_qp *qp, const struct small_send *wqe)
{
    return qp->route.destination == (be64toh(wqe->address) | SN_DESTINATION_SET) &&
           sn_route_is_admitted(&qp->route, (struct sn_destination){.service = SN_SERVICE_DYNAMIC,
                                                                    .key = be64toh(wqe->key)});
}

TW_INLINE bool find_route(struct sn_mlx5_qp *qp, const struct small_send *wqe)
{
    const uint64_t address = be64toh(wqe->address);

    return !(address >> 32 & MLX5_EXTENDED_UD_AV) &&
           sn_route_find(&qp->route, (struct sn_destination){SN_SERVICE_DYNAMIC, (uint16_t)address,
                                                             address >> 32 & TW_MLX5_QPN_MASK,
                                                             be64toh(wqe->key)}) == SN_OK;
}

/* Any other plain send that takes one packet, and can go now. */
TW_INLINE bool send_longer(struct sn_mlx5_qp *qp, const struct small_send *start)
{
    const size_t size =
        (size_t)(be32toh(start->ctrl.qpn_ds) & TW_MLX5_MAX_SEGMENTS) * TW_MLX5_SEGMENT;
    const unsigned blocks = tw_mlx5_blocks(size);
    struct sn_mlx5_wqe wqe = {.next = (const uint8_t *)&start->count,
                              .end = (const uint8_t *)start + size};
    struct sn_mlx5_work work;

    if (blocks > 1 + tw_mlx5_blocks_after(qp->head, qp->attr.sq_depth) ||
        !is_next(qp, start, MLX5_OPCODE_SEND, size, MLX5_WQE_CTRL_CQ_UPDATE) ||
        !find_route(qp, start) || !sn_link_is_clear(qp->route.link) ||
        sn_mlx5_wqe_parse_data(qp, &wqe, 0, &work) != SN_OK)
        return false;

    struct sn_link *link = qp->route.link;
    const uint32_t length = work.request.length;
    const uint8_t *header;
    struct iovec payload;

    if (length <= SN_PACKET_INLINE || length > SN_MAX_FRAGMENT ||
        !sn_spans_split(work.request.local, sizeof(struct ibv_tmh), &header, &payload) ||
        header[0] == IBV_TMH_RNDV)
        return false;

    struct sn_packet *packet = sn_link_put_message(link, header, payload.iov_base, payload.iov_len);

    if (!packet)
        return false;
    sn_link_publish_as(link, packet, SN_OP_SEND | SN_EXTENDED, length,
                       sn_qpn_index(qp->route.destination >> 32), sn_qpn_index(qp->qpn),
                       qp->nic->port.node);
    if (start->ctrl.fm_ce_se)
        sn_mlx5_qp_complete(qp, (const void *)start, SN_OK, length);
    qp->head += blocks;
    qp->nic->port.worked = true;
    return true;
}

/* Whether the next WQE is a plain send of LENGTH inline bytes, which fit one cell. */
TW_INLINE bool is_small_send(const struct sn_mlx5_qp *qp, const struct small_send *wqe,
                             uint32_t length, uint8_t allowed)
{
    return length <= SN_PACKET_INLINE &&
           tw_mlx5_blocks_after(qp->head, qp->attr.sq_depth) > 0 /* or it might wrap */ &&
           is_next(qp, wqe, MLX5_OPCODE_SEND, offsetof(struct small_send, data) + length,
                   allowed) &&
           wqe->data[0] != IBV_TMH_RNDV;
}

TW_INLINE unsigned small_blocks(uint32_t length)
{
    return tw_mlx5_blocks(offsetof(struct small_send, data) + length);
}

TW_INLINE void put_small(struct sn_mlx5_qp *qp, const struct small_send *wqe, uint32_t length,
                         struct sn_packet *packet)
{
    struct sn_port *port = &qp->nic->port;

    port->worked = true;
    tw_copy_words(packet->bytes, wqe->data, 3);
    if (length > 3 * sizeof(uint64_t))
        tw_copy_words(packet->bytes + 3 * sizeof(uint64_t), wqe->data + 3 * sizeof(uint64_t), 3);
    sn_link_publish_as(qp->route.link, packet, SN_OP_SEND, length,
                       sn_qpn_index(qp->route.destination >> 32), sn_qpn_index(qp->qpn),
                       port->node);
}

/* A small send that needs a new route, room in the lane, or a CQE. */
TW_INLINE bool send_small_with_care(struct sn_mlx5_qp *qp, const struct small_send *wqe,
                                    uint32_t length)
{
    if (!is_small_send(qp, wqe, length, MLX5_WQE_CTRL_CQ_UPDATE) || !find_route(qp, wqe))
        return false;

    struct sn_packet *packet = sn_link_reserve_small(qp->route.link);

    if (!packet)
        return false;
    put_small(qp, wqe, length, packet);
    if (wqe->ctrl.fm_ce_se)
        sn_mlx5_qp_complete(qp, (const void *)wqe, SN_OK, length);
    qp->head += small_blocks(length);
    return true;
}

TW_NOINLINE TW_FLATTEN static void ring_for_other_send(struct sn_mlx5_qp *qp)
{
    const struct small_send *wqe = sn_mlx5_qp_block(qp, qp->head);

    if (!(qp->quick & SN_MLX5_QUICK_SEND) ||
        !(send_small_with_care(qp, wqe, be32toh(wqe->count) ^ MLX5_INLINE_SEG) ||
          send_longer(qp, wqe)))
        sn_mlx5_qp_run(qp);
}

TW_FLATTEN void sn_mlx5_initiator_doorbell(struct sn_mlx5_qp *qp)
{
    const struct small_send *wqe = sn_mlx5_qp_block(qp, qp->head);
    const uint32_t length = be32toh(wqe->count) ^ MLX5_INLINE_SEG;
    struct sn_link *link = qp->route.link;

    if (tw_unlikely(!(qp->quick & SN_MLX5_QUICK_SEND) || !is_small_send(qp, wqe, length, 0) ||
                    !leads_where_the_last_did(qp, wqe) || !sn_link_is_clear(link) ||
                    link->tail == link->limit)) {
        ring_for_other_send(qp);
        return;
    }
    struct sn_packet *packet = sn_lane_cell(link->lane, link->tail);

    qp->head += small_blocks(length);
    /* Only in a burst; otherwise the target would have to fetch the line back. */
    if (qp->nic->port.worked)
        tw_prefetch_exclusive(packet + 16);
    put_small(qp, wqe, length, packet);
}
