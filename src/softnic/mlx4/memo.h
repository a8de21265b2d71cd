/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Header compression between two mlx4 ports, so that a short frame crosses in one cache line.
 *
 * Both ends of a lane remember the headers of its last short UDP frame, up to the UDP checksum,
 * and what they worked out from them. A frame with the same headers travels without them.
 */
#pragma once

#include "softnic/layout.h"

#define SN_MLX4_MEMO_WORDS  5
#define SN_MLX4_MEMO_SIZE   (SN_MLX4_MEMO_WORDS * sizeof(uint64_t))
#define SN_MLX4_SHORT_FRAME (SN_MLX4_MEMO_SIZE + SN_PACKET_INLINE)
#define SN_MLX4_MEMOS       64

/* In sn_packet.immediate. With the last two, sn_packet.target is the number of the lane. */
enum {
    SN_MLX4_IS_SUMMED = 1 << 0, /* the sending NIC computed the checksums */
    SN_MLX4_REMEMBER = 1 << 1,
    SN_MLX4_RECALL = 1 << 2,
};

struct sn_mlx4_sent_memo {
    uint64_t words[SN_MLX4_MEMO_WORDS];
    uint64_t sum;      /* what the headers add to the UDP checksum */
    uint64_t identity; /* of the port that remembers the same headers */
    uint32_t length;   /* of the frame */
    uint16_t lane;
};

struct sn_mlx4_received_memo {
    uint64_t words[SN_MLX4_MEMO_WORDS];
    const struct sn_mlx4_rss *target; /* NULL once the rules have changed */
    uint32_t hash;
};

static inline unsigned sn_mlx4_memo_slot(uint32_t node)
{
    return sn_node_hash(node) % SN_MLX4_MEMOS;
}
