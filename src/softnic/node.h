/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a port's name fits into a LID and a QP number.
 *
 * A node is the low 28 bits of the id of the port's System V segment, and never 0. The LID has the
 * 15 that are the segment's place in the kernel's table. A QP number has the rest, which tell the
 * segment from earlier ones in that place, and 11 bits for the QP. So any address vector leads to
 * a port, with no registry to keep or to clean up.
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

static inline uint16_t sn_node_place(uint32_t node)
{
    return node % (1U << SN_PLACE_BITS);
}

/* For small tables. Ports' life signs take every other id. */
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

/* An identity is a node above the id of its port's life sign: see inbox.h. */
static inline uint32_t sn_identity_node(uint64_t identity)
{
    return identity >> 32;
}
