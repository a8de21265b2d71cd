/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends and receives short frames whose headers both ports remember. The host is little-endian. */

#include "softnic/mlx4/model.h"

#include "base/copy.h"

#define IP_CHECKSUM_WORD 3 /* the word of the headers that starts with the IP checksum */
#define UDP_START        (ETH_HLEN + sizeof(struct tw_ipv4))

/* An inline WQE has this much of a frame in its first block, and the rest after a header. */
#define FIRST_SEGMENT (TW_MLX4_BLOCK - TW_MLX4_SEGMENT - sizeof(__be32))

#define BOTH_CHECKSUMS (MLX4_WQE_CTRL_IP_HDR_CSUM | MLX4_WQE_CTRL_TCP_UDP_CSUM)

uint32_t sn_mlx4_memo_offer(struct sn_mlx4_wire *wire, const struct sn_link *link,
                            const struct sn_mlx4_frame *frame, uint16_t *lane)
{
    const struct sn_mlx4_layers layers = sn_mlx4_parse(frame->bytes, frame->length);
    struct sn_mlx4_sent_memo *memo = &wire->memos[sn_mlx4_memo_slot(link->peer->node)];

    *lane = link->lane_index;
    if (*lane >= SN_MLX4_MEMOS || link->peer->node == wire->port->node ||
        layers.protocol != IPPROTO_UDP || layers.segment != UDP_START ||
        layers.segment + layers.segment_length != frame->length)
        return 0;
    memcpy(memo->words, frame->bytes, sizeof(memo->words));
    memo->sum =
        tw_checksum_add((uint64_t)htobe16(IPPROTO_UDP) + htobe16(layers.segment_length),
                        frame->bytes + layers.addresses, SN_MLX4_MEMO_SIZE - layers.addresses);
    memo->identity = link->header->identity;
    memo->length = frame->length;
    memo->lane = *lane;
    return SN_MLX4_REMEMBER;
}

/*
 * The barrier keeps loads from being merged. A load that spans two recent stores has to wait for
 * both.
 */
TW_INLINE uint64_t load(const uint8_t *bytes, size_t size)
{
    uint64_t word = 0;

    memcpy(&word, bytes, size);
    __asm__("" : "+r"(word));
    return word;
}

TW_INLINE bool has_headers_of(const struct sn_mlx4_sent_memo *memo, const uint8_t *frame)
{
    uint64_t difference = 0;

#pragma GCC unroll 5
    for (size_t i = 0; i < SN_MLX4_MEMO_WORDS; i++)
        difference |= (load(frame + 8 * i, 8) ^ memo->words[i]) >> (i == IP_CHECKSUM_WORD ? 16 : 0);
    return difference == 0;
}

/* Whether the WQE is one frame of LENGTH bytes, inline, with both checksums to be filled in. */
TW_INLINE bool is_short_send(const uint8_t *wqe, size_t size, size_t length)
{
    const struct mlx4_wqe_ctrl_seg *ctrl = (const void *)wqe;

    return size == tw_align_up(TW_MLX4_BLOCK + sizeof(__be32) + length - FIRST_SEGMENT,
                               TW_MLX4_SEGMENT) &&
           (be32toh(ctrl->srcrb_flags) & BOTH_CHECKSUMS) == BOTH_CHECKSUMS &&
           load(wqe + TW_MLX4_SEGMENT, 4) == htobe32(MLX4_INLINE_SEG | FIRST_SEGMENT) &&
           load(wqe + TW_MLX4_BLOCK, 4) == htobe32(MLX4_INLINE_SEG | (length - FIRST_SEGMENT));
}

/* Fills CELL with the frame from its UDP checksum on, and computes that checksum. */
TW_INLINE void fill_cell(uint8_t *cell, const uint8_t *wqe, const struct sn_mlx4_sent_memo *memo)
{
    const uint8_t *from = wqe + TW_MLX4_BLOCK; /* so that from + 8 is copied to cell + 8 */
    const size_t length = memo->length - SN_MLX4_MEMO_SIZE;
    uint64_t first = (load(from - 4, 4) & ~(uint64_t)UINT16_MAX) | load(from + 4, 4) << 32;
    uint64_t sum = memo->sum;
    uint64_t carries = __builtin_add_overflow(sum, first, &sum);

#pragma GCC unroll 5
    for (size_t at = 8; at < SN_PACKET_INLINE; at += 8) {
        if (at >= length)
            break;
        uint64_t word = load(from + at, 8);

        if (tw_unlikely(length - at < 8))
            word &= (UINT64_C(1) << 8 * (length - at)) - 1;
        carries += __builtin_add_overflow(sum, word, &sum);
        memcpy(cell + at, &word, 8);
    }
    const __be16 checksum = tw_checksum_finish((sum >> 32) + (uint32_t)sum + carries);
    first |= checksum ? checksum : UINT16_MAX;
    memcpy(cell, &first, 8);
}

bool sn_mlx4_memo_send(struct sn_mlx4_wire *wire, const uint8_t *wqe, size_t size)
{
    const uint8_t *frame = wqe + TW_MLX4_SEGMENT + sizeof(__be32);
    const uint32_t node = sn_mlx4_mac_node(frame);
    const struct sn_mlx4_sent_memo *memo = &wire->memos[sn_mlx4_memo_slot(node)];

    if (size <= TW_MLX4_BLOCK || !is_short_send(wqe, size, memo->length) ||
        !has_headers_of(memo, frame))
        return false;
    struct sn_peer *peer = sn_mlx4_wire_peer(wire, node);
    struct sn_packet *packet =
        peer && peer->link.header->identity == memo->identity && !peer->link.stalled
            ? sn_link_reserve_small(&peer->link)
            : NULL;
    if (tw_unlikely(!packet))
        return false;

    fill_cell(packet->bytes, wqe, memo);
    packet->immediate = SN_MLX4_IS_SUMMED | SN_MLX4_RECALL;
    sn_link_publish(&peer->link, packet, SN_OP_SEND, memo->length - SN_MLX4_MEMO_SIZE, memo->lane,
                    0, 0);
    return true;
}

void sn_mlx4_memo_remember(struct sn_mlx4 *nic, uint16_t lane, const uint8_t *frame)
{
    struct sn_mlx4_received_memo *memo = &nic->memos[lane % SN_MLX4_MEMOS];

    memcpy(memo->words, frame, sizeof(memo->words));
    memo->target = NULL;
}

void sn_mlx4_memos_forget_rules(struct sn_mlx4 *nic)
{
    for (size_t i = 0; i < TW_COUNT(nic->memos); i++)
        nic->memos[i].target = NULL;
}

TW_NOINLINE static void receive_whole(struct sn_mlx4 *nic, struct sn_mlx4_received_memo *memo,
                                      const struct sn_packet *packet)
{
    uint8_t frame[SN_MLX4_SHORT_FRAME];

    memcpy(frame, memo->words, SN_MLX4_MEMO_SIZE);
    memcpy(frame + SN_MLX4_MEMO_SIZE, packet->bytes, SN_PACKET_INLINE);
    memo->target = sn_mlx4_steer(nic, frame, SN_MLX4_MEMO_SIZE + packet->length, true, &memo->hash);
}

void sn_mlx4_memo_receive(struct sn_mlx4 *nic, const struct sn_packet *packet)
{
    struct sn_mlx4_received_memo *memo = &nic->memos[packet->target % SN_MLX4_MEMOS];
    const struct sn_mlx4_rss *rss = memo->target;
    const size_t rest = packet->length;
    struct sn_mlx4_wq *wq = rss && rss->is_ready ? sn_mlx4_rss_queue(rss, memo->hash) : NULL;
    uint8_t *buffer = wq ? sn_mlx4_wq_first_buffer(wq, SN_MLX4_MEMO_SIZE + rest) : NULL;

    if (tw_unlikely(!buffer)) {
        receive_whole(nic, memo, packet);
        return;
    }
    memcpy(buffer, memo->words, SN_MLX4_MEMO_SIZE);
    /* No frame is so short that its rest has fewer than 16 bytes. */
    memcpy(buffer + SN_MLX4_MEMO_SIZE, packet->bytes, 16);
    tw_copy_few(buffer + SN_MLX4_MEMO_SIZE + 16, packet->bytes + 16, rest - 16);
    sn_mlx4_wq_complete(wq, SN_MLX4_MEMO_SIZE + rest, memo->hash, MLX4_CQE_STATUS_IPV4_CSUM_OK);
}
