/* SPDX-License-Identifier: BSD-3-Clause */
/* A verbs port's state, and how it is addressed on InfiniBand and on RoCE. */
#pragma once

#include "device/device.h"

#include <infiniband/verbs.h>

struct tw_verbs_port {
    uint8_t number;
    struct ibv_port_attr attr;
    bool ethernet;
    bool global; /* packets are routed by GID: always on RoCE, and on some InfiniBand ports */
    uint16_t pkey;
    uint16_t pkey_index;
    uint8_t service_level;
    uint8_t traffic_class;
    struct ibv_gid_entry gid; /* zero unless global, and on an Ethernet port without a GID */
};

/* Refuses a port that is not active. */
int tw_verbs_port_init(struct tw_verbs_port *port, struct ibv_context *context, unsigned number,
                       const struct tw_device_settings *settings, struct tw_error *error);

/* Raw Ethernet needs no GID, so a family that does need one asks. */
int tw_verbs_port_require_address(const struct tw_verbs_port *port, const char *name,
                                  struct tw_error *error);

#define TW_HOP_LIMIT 255

/* The path to the port at LID and GID. FLOW tells this path's packets from others' on RoCE v2. */
struct ibv_ah_attr tw_verbs_port_path(const struct tw_verbs_port *port, uint16_t lid,
                                      const union ibv_gid *gid, uint32_t flow);

/* All but the DC version. */
struct tw_fabric tw_verbs_port_fabric(const struct tw_verbs_port *port,
                                      struct ibv_context *context);

/* Of two GIDs, the one with the higher rank reaches further. */
int tw_verbs_gid_rank(const struct ibv_gid_entry *entry);

void tw_verbs_port_describe(const struct tw_verbs_port *port, FILE *out);

static inline bool tw_gid_is_zero(const union ibv_gid *gid)
{
    return !gid->global.subnet_prefix && !gid->global.interface_id;
}

/* Some builds of UCX bring a libibverbs without these. The software devices work beside it. */
#pragma weak _ibv_query_gid_ex
#pragma weak ibv_is_fork_initialized
