/* SPDX-License-Identifier: BSD-3-Clause */
/* The other ports that a port has attached to, and whether they still live. */
#pragma once

#include "softnic/link.h"

#define SN_PEER_BUCKETS 256

struct sn_port;

enum sn_reach {
    SN_REACH_UNKNOWN,
    SN_REACH_NONE,  /* its rings and buffers are private to it */
    SN_REACH_CROSS, /* through process_vm_readv and process_vm_writev */
    SN_REACH_OWN,   /* it is in this process, with the same keys */
};

struct sn_peer {
    struct sn_link link;
    uint32_t node;
    unsigned references;
    struct sn_port *port;
    struct sn_inbox inbox;
    enum sn_reach reach;
    bool gone;
    uint64_t seen_live;         /* when, by tw_coarse_now */
    uint64_t reached;           /* when its process id last led to its memory, or 0 */
    struct sn_gate_slot *slot;  /* in its gate, kept between stores into its allocations; or NULL */
    struct sn_mapping *mapping; /* of the allocation that was used last, or NULL */
    struct sn_peer *next;
    struct sn_link fin_link; /* opened on first use */
};

struct sn_peers {
    struct sn_peer *buckets[SN_PEER_BUCKETS];
    unsigned count;
    unsigned sweep_at;
};

/* Attaches on first use. The peer stays valid while it is referenced, also once it is gone. */
struct sn_peer *sn_peer_get(struct sn_port *port, uint32_t node, struct tw_error *error);
void sn_peer_put(struct sn_peer *peer);
void sn_peers_destroy(struct sn_port *port);

/*
 * The link for a FIN. FINs cost no credits and keep no order, so they take a second lane when the
 * first is filling up.
 */
struct sn_link *sn_peer_fin_link(struct sn_peer *peer);

/* Asks the kernel. After false, sn_peer_get looks for a new port with the same node. */
bool sn_peer_is_live(struct sn_peer *peer);
/* The same, but trusts an answer for a while. */
bool sn_peer_was_live_lately(struct sn_peer *peer);
