/* SPDX-License-Identifier: BSD-3-Clause */
/* What lies behind a node's iface. The plugin is of the same build, and so has these layouts. */
#include "cli/check/inside.h"

#include "proto/state.h"
#include "uct/iface.h"

struct tw_port *tw_node_port(const struct tw_node *node)
{
    return tw_iface_of(node->uct.iface)->transport->port;
}

const struct tw_counters *tw_node_counters(const struct tw_node *node)
{
    return &tw_iface_of(node->uct.iface)->transport->counters;
}
