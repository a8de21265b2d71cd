/* SPDX-License-Identifier: BSD-3-Clause */
/* A fixture of two nodes, with one rendezvous at a time from the first to the second. */
#pragma once

#include "test/harness/node.h"

#define TRANSFER_LENGTH 40000

static struct node sender, receiver;
static struct tw_endpoint endpoint;
static uint8_t landing[TRANSFER_LENGTH];
static struct receive receive;
static struct send outgoing;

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
