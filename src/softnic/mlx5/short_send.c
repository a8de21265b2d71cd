/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A DC initiator's doorbell. Most sends have one of two fixed forms, and so need no parsing: all
 * inline, or gathered from a header and a pointer. One that forces loopback goes on to loopback.c,
 * and any other WQE to send.c.
 */

#include "softnic/mlx5/short_send.h"

/* Whether the route's link can take a packet with no waiting. */
TW_INLINE bool has_cell(const struct sn_link *link)
{
    return tw_likely(!link->writer && link->tail != link->limit);
}

TW_INLINE void publish(struct sn_mlx5_qp *qp, struct sn_link *link, struct sn_packet *packet,
                       uint8_t kind, uint16_t length, unsigned segments)
{
    const struct sn_request request = request_to(qp, qp->route.destination >> 32);

    advance(qp, tw_mlx5_blocks_of_segments(segments));
    sn_link_publish(link, packet, kind, length, request.target, request.source_qp,
                    request.source_node);
}

TW_NOINLINE TW_FLATTEN static enum sn_mlx5_path
execute_gathering_send(struct sn_mlx5_qp *qp, const struct short_send *form)
{
    const size_t header = sizeof(struct ibv_tmh);
    struct iovec payload;

    if (tw_unlikely(!take_routine_payload(qp, form, &payload) || !has_cell(qp->route.link) ||
                    header + payload.iov_len <= SN_PACKET_INLINE))
        return sn_mlx5_execute_by_opcode(qp);

    struct sn_link *link = qp->route.link;
    const bool is_burst = qp->nic->port.worked;
    struct sn_packet *packet =
        sn_link_put_message(link, form->data, payload.iov_base, payload.iov_len);

    if (tw_unlikely(!packet))
        return sn_mlx5_qp_doorbell(qp);
    publish(qp, link, packet, SN_OP_SEND | SN_EXTENDED, header + payload.iov_len,
            GATHERING_SEGMENTS);
    sn_link_prefetch(link, header + payload.iov_len, is_burst);
    return SN_MLX5_FAST;
}

/*
 * A message of LENGTH bytes that is all inline, and so makes so many SEGMENTS. It copies WORDS.
 * False if it is not routine.
 */
TW_INLINE bool send_inline(struct sn_mlx5_qp *qp, const struct short_send *form, uint32_t length,
                           unsigned segments, size_t words, bool has_immediate)
{
    const unsigned opcode = has_immediate ? MLX5_OPCODE_SEND_IMM : MLX5_OPCODE_SEND;

    if (tw_unlikely(!is_routine(qp, form, opcode, segments) || !has_cell(qp->route.link)))
        return false;

    struct sn_link *link = qp->route.link;
    struct sn_packet *packet = sn_lane_cell(link->lane, link->tail);

    sn_link_prefetch(link, 0, false);
    tw_copy_words(packet->bytes, form->data, words);
    if (has_immediate)
        packet->immediate = form->ctrl.imm;
    publish(qp, link, packet, SN_OP_SEND | (has_immediate ? SN_IMMEDIATE : 0), length, segments);
    return true;
}

TW_INLINE uint32_t inline_length(const struct short_send *form)
{
    return be32toh(form->count) ^ MLX5_INLINE_SEG;
}

TW_NOINLINE TW_FLATTEN static enum sn_mlx5_path execute_inline_send(struct sn_mlx5_qp *qp,
                                                                    const struct short_send *form)
{
    const uint32_t length = inline_length(form);
    const bool has_immediate = (uint8_t)sn_mlx5_ctrl_opcode(&form->ctrl) == MLX5_OPCODE_SEND_IMM;

    if (length > SN_PACKET_INLINE ||
        sn_mlx5_qp_wraps(qp, qp->head, tw_mlx5_blocks(sizeof(*form))) ||
        !send_inline(qp, form, length, segments_with_inline(length),
                     SN_PACKET_INLINE / sizeof(uint64_t), has_immediate))
        return sn_mlx5_execute_by_opcode(qp);
    return SN_MLX5_FAST_SMALL;
}

/* A header and up to one word of payload take one block, as does the header of a gathering send. */
TW_FLATTEN enum sn_mlx5_path sn_mlx5_initiator_doorbell(struct sn_mlx5_qp *qp)
{
    const size_t header = sizeof(struct ibv_tmh), longest = header + sizeof(uint64_t);
    const unsigned segments = segments_with_inline(longest);
    const struct short_send *form = sn_mlx5_qp_block(qp, qp->head);
    const uint32_t length = inline_length(form);

    if (tw_unlikely(length - header > longest - header))
        return execute_inline_send(qp, form);
    if (tw_unlikely(sn_mlx5_ctrl_segments(&form->ctrl) != segments))
        return tw_unlikely(form->av.address & htobe64(TW_MLX5_AV_FORCE_LOOPBACK))
                   ? sn_mlx5_execute_loopback(qp, form)
                   : execute_gathering_send(qp, form);
    if (tw_unlikely(!send_inline(qp, form, length, segments, longest / sizeof(uint64_t), false)))
        return execute_inline_send(qp, form);
    return SN_MLX5_FAST_SMALL;
}
