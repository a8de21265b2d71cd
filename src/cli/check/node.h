/* SPDX-License-Identifier: BSD-3-Clause */
/* One of the two processes of a check: an iface, an endpoint to the other, and what has arrived. */
#pragma once

#include "cli/survey.h"
#include "cli/transport.h"

#define TW_NODE_AM_ID        7
#define TW_NODE_PATIENCE     10 /* seconds in which neither rank has had traffic */
#define TW_NODE_EXIT_SKIPPED 77

struct tw_node_address {
    uint8_t device[64];
    uint8_t iface[64];
};

struct tw_remote {
    uint64_t address;
    uct_rkey_t rkey;
};

enum tw_arrival_kind {
    TW_ARRIVED_AM,
    TW_ARRIVED_EAGER,
    TW_ARRIVED_RNDV,
};

/* An active message, or a tagged one that matched no receive. */
struct tw_arrival {
    struct tw_arrival *next;
    enum tw_arrival_kind kind;
    uct_tag_t tag;
    uint64_t immediate;
    struct tw_remote remote; /* of an offloaded rendezvous, as is the next */
    size_t remote_length;
    size_t length;
    uint8_t data[]; /* the payload, or a rendezvous's header */
};

struct tw_node {
    const struct tw_survey *device;
    int rank;   /* 0 or 1 */
    int socket; /* to the other rank; -1 once that is gone */
    struct tw_client uct;
    uct_iface_attr_t attr;
    struct tw_node_address address;
    struct tw_node_address peer_address;
    uct_ep_h ep;

    struct tw_arrival *arrivals; /* oldest first */
    struct tw_arrival **arrivals_end;
    struct tw_arrival *taken;
    struct tw_buffer *buffers;
    unsigned failures; /* calls of the error handler */

    bool sleeps; /* waits block on the event descriptor */
    bool idle;
    unsigned wakeups;
};

/* A failure prints its cause and ends the process. The trial shows that output. */
#define TW_STRING(x)  #x
#define TW_AT(line)   __FILE__ ":" TW_STRING(line) ": "
#define tw_require(c) ((c) ? (void)0 : tw_node_fail(TW_AT(__LINE__) "expected " #c))
#define tw_require_status(call, expected)                                                          \
    tw_node_require_status(call, expected, TW_AT(__LINE__) #call)
#define tw_require_ok(call) tw_node_require_status(call, UCS_OK, TW_AT(__LINE__) #call)
#define tw_node_wait(node, condition)                                                              \
    while (!(condition))                                                                           \
    tw_node_poll(node, TW_AT(__LINE__) #condition)

_Noreturn void tw_node_fail(const char *cause);
_Noreturn void tw_node_skip(const char *cause);
void tw_node_require_status(ucs_status_t status, ucs_status_t expected, const char *call);

void tw_node_open(struct tw_node *node);
void tw_node_close(struct tw_node *node);
ucs_status_t tw_node_connect(struct tw_node *node, const struct tw_node_address *address,
                             uct_ep_h *ep);

/*
 * Patience starts anew with each message that is sent or received. On a busy host every round trip
 * may cost a time slice, so the length of a scenario does not tell a hang. Processes forked later
 * share the deadline.
 */
void tw_node_renew_patience(void);
uint64_t tw_node_deadline(void);

/* One round of progress. It fails, naming what was AWAITED, once the deadline has passed. */
void tw_node_poll(struct tw_node *node, const char *awaited);
/* Makes progress for long enough that anything on its way would have come. */
void tw_node_settle(struct tw_node *node);
void tw_node_flush(struct tw_node *node, uct_ep_h ep);
/* Waits for the next arrival, which stays valid until the following call. */
const struct tw_arrival *tw_node_take(struct tw_node *node, enum tw_arrival_kind kind);

/* Both ranks call these. They make progress while they wait. */
void tw_node_exchange(struct tw_node *node, const void *own, void *peers, size_t length);
void tw_node_barrier(struct tw_node *node);
/* Stands in for a barrier on a rank that must make no calls meanwhile. */
void tw_node_barrier_without_progress(struct tw_node *node);
