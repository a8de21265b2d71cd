/* SPDX-License-Identifier: BSD-3-Clause */
/* One rendezvous at a time between the two nodes of a fixture. */
#pragma once

#include "test/harness/two_nodes.h"

#define TRANSFER_LENGTH 40000

static uint8_t landing[TRANSFER_LENGTH];
static struct receive receive;
static struct send outgoing;

static inline void transfer_start(uint8_t *payload, uint32_t id)
{
    message_fill(payload, TRANSFER_LENGTH, id);
    node_post(&receiver, &receive, 1, UINT64_MAX, landing, TRANSFER_LENGTH);
    assert_true(node_send(&sender, &endpoint, &outgoing, 1, payload, TRANSFER_LENGTH, true));
}

/* The source answers each read before its reader polls again. */
static inline void transfer_finish(uint32_t id)
{
    repeat_until(outgoing.done && receive.done, (node_progress(&receiver), node_progress(&sender)));
    assert_int_equal(message_id(landing, TRANSFER_LENGTH), id);
}
