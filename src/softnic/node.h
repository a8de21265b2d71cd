/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A port's name is its node: the low 28 bits of the System V id of its inbox, and never 0.
 *
 * The LID holds the low 15 bits, which are the inbox's index in the kernel's table. A QP number
 * holds the other 13, which tell the inbox from earlier ones at that index, and 11 bits for the QP.
 * So a LID and a QP number lead to a port with no registry to keep or to clean up.
 */
#pragma once

#include <stdint.h>

#define SN_PLACE_BITS 15
#define SN_QP_BITS    11
#define SN_NODE_BITS  (SN_PLACE_BITS + 24 - SN_QP_BITS)

static inline uint32_t sn_node(int segment_id)
{
    return (uint32_t)segment_id % (1U << SN_NODE_BITS);
}

/*
 * The ports of an emulated host share a LID, one of these, as processes share a real port's. Their
 * QP numbers then hold the place, and nothing tells a segment from earlier ones.
 */
#define SN_FIRST_HOST 0x7000
#define SN_HOSTS      0x1000

static inline uint32_t sn_hosted_node(int segment_id, uint16_t host)
{
    return ((uint32_t)segment_id << SN_PLACE_BITS | host) % (1U << SN_NODE_BITS);
}

static inline uint16_t sn_node_place(uint32_t node)
{
    return node % (1U << SN_PLACE_BITS);
}

/* Life signs take every other System V id, so the low bit says little. */
static inline uint32_t sn_node_hash(uint32_t node)
{
    return node / 2;
}

static inline uint16_t sn_node_lid(uint32_t node)
{
    return 1 + sn_node_place(node);
}

/* A port's GID ends with its LID. On RoCE it maps this IPv4 address. */
static inline uint32_t sn_lid_ipv4(uint16_t lid)
{
    return UINT32_C(0x7f010000) | lid;
}

static inline uint16_t sn_gid_lid(const uint8_t gid[16])
{
    return gid[14] << 8 | gid[15];
}

static inline uint32_t sn_node_qpn(uint32_t node, unsigned qp_index)
{
    return node >> SN_PLACE_BITS << SN_QP_BITS | qp_index;
}

static inline uint32_t sn_address_node(uint16_t lid, uint32_t qpn)
{
    return (qpn & 0xffffff) >> SN_QP_BITS << SN_PLACE_BITS | sn_node_place(lid - 1);
}

static inline uint16_t sn_qpn_index(uint32_t qpn)
{
    return qpn % (1U << SN_QP_BITS);
}

/* A port's identity is its node << 32 | the System V id of its life sign: see inbox.h. */
static inline uint32_t sn_identity_node(uint64_t identity)
{
    return identity >> 32;
}
