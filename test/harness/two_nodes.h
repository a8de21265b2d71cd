/* SPDX-License-Identifier: BSD-3-Clause */
/* A fixture of two nodes, with an endpoint from the first to the second. */
#pragma once

#include "test/harness/node.h"

static struct node sender, receiver;
static struct tw_endpoint endpoint;

static inline int set_up(TW_UNUSED void **state)
{
    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    node_connect(&sender, &endpoint, receiver.address);
    return 0;
}

static inline int tear_down(TW_UNUSED void **state)
{
    node_close(&sender);
    node_close(&receiver);
    return 0;
}
