/* SPDX-License-Identifier: BSD-3-Clause */
/* An mlx5 transport, with checked tagged messages, for tests below the uct_iface. */
#pragma once

#include "base/clock.h"
#include "device/mlx5/soft.h"
#include "mlx5/port.h"
#include "proto/state.h"
#include "test/harness/unit.h"

#define NODE_PATIENCE (20 * TW_SECOND)

/* Every message starts with its id, and its other bytes follow from that. */
#define MESSAGE_LEAST sizeof(uint32_t)

struct node {
    struct tw_device *device;
    struct tw_transport *transport;
    struct tw_mr *mr; /* all of memory */
    uint8_t address[TW_PORT_ADDRESS_MAX];
    unsigned failed_endpoints;
    uint32_t unexpected;
    /* May be NULL. An unexpected rendezvous is not fetched. */
    void (*on_unexpected)(struct node *node, uint64_t tag, uint32_t id);
};

struct receive {
    uct_tag_context_t context;
    uint8_t *buffer;
    size_t length; /* of the buffer, then of the message */
    bool consumed;
    bool done;
    ucs_status_t status;
    void (*on_consumed)(struct receive *receive); /* may be NULL */
};

struct send {
    uct_completion_t completion;
    void *handle; /* of a rendezvous */
    bool done;
};

/* SETTINGS may be NULL. */
void node_open(struct node *node, const struct tw_settings *settings, bool cross_memory);
/* On the device NAME, where only SIZE bytes of MEMORY are registered. */
void node_open_on(struct node *node, const char *name, void *memory, size_t size);
void node_close(struct node *node);
void node_connect(struct node *node, struct tw_endpoint *endpoint, const void *address);
struct tw_mlx5_port *node_port(const struct node *node);
struct sn_mlx5 *node_nic(const struct node *node);
bool node_is_woken(const struct node *node);

/* From now on neither a doorbell, nor a poll, nor the clock steps its NIC. */
void node_step_by_hand(struct node *node);

bool node_has_wqe(const struct sn_mlx5_qp *qp);
/* Executes at most one WQE, and leaves the rest alone. */
void node_execute_wqe(struct sn_mlx5_qp *qp);

void message_fill(void *buffer, size_t length, uint32_t id);
/* The id, or UINT32_MAX if the bytes are not those of a message. */
uint32_t message_id(const void *buffer, size_t length);

void node_post(struct node *node, struct receive *receive, uint64_t tag, uint64_t mask,
               void *buffer, size_t length);
/*
 * Eager if it fits a segment, unless RENDEZVOUS. The message is in the buffer already.
 * False for want of resources.
 */
bool node_send(struct node *node, struct tw_endpoint *endpoint, struct send *send, uint64_t tag,
               void *buffer, size_t length, bool rendezvous);
/* A short message that needs no completion. */
ucs_status_t node_send_id(struct tw_endpoint *endpoint, uint64_t tag, uint32_t id);

/* Runs STEP until CONDITION holds, and fails the test if that takes too long. */
#define repeat_until(condition, step)                                                              \
    do {                                                                                           \
        const uint64_t deadline_ = tw_now() + NODE_PATIENCE;                                       \
        for (; !(condition); (step))                                                               \
            if (tw_now() > deadline_)                                                              \
                fail_msg("timed out: %s", #condition);                                             \
    } while (0)

static inline unsigned node_progress(struct node *node)
{
    return tw_transport_progress(node->transport);
}
