/* SPDX-License-Identifier: BSD-3-Clause */
/* What lies behind a node's iface. Only the trials of rules.c may look there. */
#pragma once

#include "cli/check/node.h"
#include "proto/counters.h"

struct tw_port *tw_node_port(const struct tw_node *node);
const struct tw_counters *tw_node_counters(const struct tw_node *node);
