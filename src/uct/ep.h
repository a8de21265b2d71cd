/* SPDX-License-Identifier: BSD-3-Clause */
/* The uct_ep: UCX's handle in front of a transport's endpoint. */
#pragma once

#include "proto/transport.h"
#include "uct/abi.h"

struct tw_ep {
    uct_ep_t super;
    struct tw_endpoint endpoint;
};

static inline struct tw_endpoint *tw_endpoint_of(uct_ep_h ep)
{
    return &((struct tw_ep *)ep)->endpoint;
}

/* Sets every ep_* member of OPS. */
void tw_ep_fill_ops(uct_iface_ops_t *ops);
/* These set the members that move data, for tw_ep_fill_ops. */
void tw_ep_fill_transfer_ops(uct_iface_ops_t *ops);
void tw_ep_fill_atomic_ops(uct_iface_ops_t *ops);

int tw_ep_is_connected(uct_ep_h ep, const struct tw_abi_addresses *addresses);
