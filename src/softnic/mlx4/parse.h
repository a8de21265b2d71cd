/* SPDX-License-Identifier: BSD-3-Clause */
/* What the mlx4 model sees in a frame: its layers, the fields that rules match, its checksums. */
#pragma once

#include "hw/mlx4/packet.h"

/* Fields that a frame lacks are 0. */
union sn_mlx4_match {
    struct {
        uint8_t destination_mac[ETH_ALEN];
        uint8_t source_mac[ETH_ALEN];
        __be16 ether_type;
        uint16_t protocol; /* IPPROTO_UDP or IPPROTO_TCP */
        __be32 source_ip;  /* IPv4 */
        __be32 destination_ip;
        __be16 source_port;
        __be16 destination_port;
    };
    uint64_t words[4];
};

/* Where the layers start in a frame. */
struct sn_mlx4_layers {
    uint16_t addresses;      /* source, then destination */
    uint16_t addresses_size; /* of both: 8 for IPv4, 32 for IPv6, 0 for anything else */
    uint16_t segment;        /* the UDP or TCP header */
    uint16_t segment_length;
    uint8_t protocol; /* 0 without a whole UDP or TCP segment */
};

#define SN_MLX4_IPV4_ADDRESSES 8
#define SN_MLX4_IPV6_ADDRESSES 32

/* The frame has at least a MAC header. */
struct sn_mlx4_layers sn_mlx4_parse(const uint8_t *frame, size_t length);

/* FLAGS are a send WQE's. True if the frame now has both an IPv4 and a segment checksum. */
bool sn_mlx4_checksums_fill(uint8_t *frame, size_t length, uint32_t flags);

/* The MLX4_CQE_STATUS_* bits of a received frame. */
uint32_t sn_mlx4_checksums_verify(const uint8_t *frame, const struct sn_mlx4_layers *layers);
