/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a port's name fits into a LID and a QP number.
 *
 * A node is a process id (22 bits) and the port's number in that process (8 bits). The LID has the
 * low 15 bits of the process id; a QP number has the rest of the node and 9 bits for the QP. So
 * any address vector leads to a process, with no registry to keep or to clean up.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define SN_MAX_PORTS 256

static inline uint32_t sn_node(pid_t pid, unsigned port_number)
{
    return (uint32_t)pid << 8 | port_number;
}

static inline pid_t sn_node_pid(uint32_t node)
{
    return (pid_t)(node >> 8);
}

static inline uint16_t sn_node_lid(uint32_t node)
{
    return 1 + (node >> 8 & 0x7fff);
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
    return (node >> 23) << 17 | (node & 0xff) << 9 | qp_index;
}

static inline uint32_t sn_address_node(uint16_t lid, uint32_t qpn)
{
    return (qpn >> 17 & 0x7f) << 23 | (uint32_t)((lid - 1) & 0x7fff) << 8 | (qpn >> 9 & 0xff);
}

static inline uint16_t sn_qpn_index(uint32_t qpn)
{
    return qpn & 0x1ff;
}

static inline uint32_t sn_identity_node(uint64_t identity)
{
    return identity >> 32;
}
