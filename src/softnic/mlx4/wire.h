/* SPDX-License-Identifier: BSD-3-Clause */
/* The Ethernet between mlx4 ports: a switch that forwards by MAC address, with faults on demand. */
#pragma once

#include "hw/mlx4/packet.h"
#include "softnic/mlx4/faults.h"
#include "softnic/mlx4/memo.h"
#include "softnic/port.h"

#define SN_MLX4_MTU       9000
#define SN_MLX4_MAX_FRAME (ETH_HLEN + SN_MLX4_MTU)

/* A port's MAC address is this locally administered prefix and its node. */
#define SN_MLX4_MAC_PREFIX 0x0274

struct sn_mlx4_frame {
    const uint8_t *bytes;
    uint32_t length;
    bool is_summed;
};

/* Each may be zero or empty. */
struct sn_mlx4_wire_attr {
    const char *faults;  /* as sn_mlx4_faults_parse reads it */
    const char *capture; /* a directory for a pcap file of all that the port sends */
    /* For ports that share a MAC address: the node in it, and which port takes a frame, or 0. */
    uint32_t shared_address;
    uint32_t (*locate)(const struct sn_mlx4_frame *frame);
};

struct sn_mlx4_wire {
    struct sn_port *port;
    struct sn_peer *last_peer;
    struct sn_mlx4_backlog *backlogs;
    struct sn_stall stall;
    uint32_t address; /* the node in the port's MAC address */
    uint32_t (*locate)(const struct sn_mlx4_frame *frame);
    bool is_plain; /* no faults, no capture and no shared addresses */
    int capture_fd;
    struct sn_mlx4_faults faults;
    struct sn_mlx4_stored *delayed; /* a frame that is held back for the next to overtake */
    uint64_t delayed_until;         /* when it goes anyway */
    uint64_t overflows;             /* frames dropped for want of buffer space */
    struct sn_mlx4_sent_memo memos[SN_MLX4_MEMOS];
};

int sn_mlx4_wire_open(struct sn_mlx4_wire *wire, struct sn_port *port,
                      const struct sn_mlx4_wire_attr *attr, struct tw_error *error);
void sn_mlx4_wire_close(struct sn_mlx4_wire *wire);

/* Never waits. A frame to an address that no port has is dropped. */
void sn_mlx4_wire_send(struct sn_mlx4_wire *wire, const struct sn_mlx4_frame *frame);

struct sn_peer *sn_mlx4_wire_switch(struct sn_mlx4_wire *wire, uint32_t node);

/* NULL if there is no such port. Valid until the next call. */
TW_INLINE struct sn_peer *sn_mlx4_wire_peer(struct sn_mlx4_wire *wire, uint32_t node)
{
    struct sn_peer *peer = wire->last_peer;

    if (tw_unlikely(!peer || peer->node != node || peer->gone || peer->link.header->closed))
        return sn_mlx4_wire_switch(wire, node);
    return peer;
}

static inline void sn_mlx4_node_mac(uint32_t node, uint8_t mac[ETH_ALEN])
{
    const __be64 number = htobe64((uint64_t)SN_MLX4_MAC_PREFIX << 48 | (uint64_t)node << 16);

    memcpy(mac, &number, ETH_ALEN);
}

/* 0 if no port can have that address. */
static inline uint32_t sn_mlx4_mac_node(const uint8_t mac[ETH_ALEN])
{
    __be32 node;

    memcpy(&node, mac + 2, sizeof(node));
    return (mac[0] << 8 | mac[1]) == SN_MLX4_MAC_PREFIX ? be32toh(node) : 0;
}
