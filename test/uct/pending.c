/* SPDX-License-Identifier: BSD-3-Clause */
/* The pending queues: purging, and sharing one initiator among many peers. */

#include "cases.h"

enum {
    PEERS = 8,
    PER_PEER = 4000
};

struct purge_log {
    uct_pending_req_t *requests[8];
    size_t count;
};

static void on_purged(uct_pending_req_t *request, void *argument)
{
    struct purge_log *log = argument;

    tw_require(log->count < TW_COUNT(log->requests));
    log->requests[log->count++] = request;
}

static void purge_returns_requests_in_order(struct tw_node *node)
{
    struct tw_queued queued[5];
    struct purge_log log = {0};
    uct_tag_t sent = 0;

    if (node->rank == 1) {
        tw_node_barrier_without_progress(node);
        tw_node_exchange(node, &sent, &sent, sizeof(sent));
        tw_node_take_in_order(node, sent + 1);
        return;
    }
    sent = tw_node_saturate(node, node->ep);
    for (size_t i = 0; i < TW_COUNT(queued); i++)
        tw_queued_add(&queued[i], node, node->ep, sent + 100 + i, sent + 101 + i);
    uct_ep_pending_purge(node->ep, on_purged, &log);
    tw_require(log.count == TW_COUNT(queued));
    for (size_t i = 0; i < TW_COUNT(queued); i++)
        tw_require(log.requests[i] == &queued[i].pending);

    tw_node_barrier(node);
    tw_node_exchange(node, &sent, &(uct_tag_t){0}, sizeof(sent));
    tw_node_send(node, TW_EAGER_SHORT, sent, 0);
}

static void serve_peers(struct tw_node *node)
{
    static struct tw_node peers[PEERS];
    struct tw_node_address ignored;
    uct_tag_t next[PEERS] = {0};

    for (size_t i = 0; i < PEERS; i++) {
        tw_node_open(&peers[i]);
        tw_node_exchange(node, &peers[i].address, &ignored, sizeof(ignored));
    }
    for (size_t left = (size_t)PEERS * PER_PEER, i = 0; left > 0; i = (i + 1) % PEERS) {
        tw_node_poll(&peers[i], "the messages of all peers");
        for (; peers[i].arrivals; left--)
            tw_require(tw_node_take(&peers[i], TW_ARRIVED_EAGER)->tag == next[i]++);
    }
    for (size_t i = 0; i < PEERS; i++)
        tw_node_settle(&peers[i]); /* for acknowledgements */
    tw_node_barrier(node);
    for (size_t i = 0; i < PEERS; i++)
        tw_node_close(&peers[i]);
}

static bool any_done(const struct tw_queued queued[PEERS])
{
    for (size_t i = 0; i < PEERS; i++) {
        if (tw_queued_done(&queued[i]))
            return true;
    }
    return false;
}

/* When the first peer has all its messages, none of the others has been left behind. */
static void many_peers_share_fairly(struct tw_node *node)
{
    struct tw_queued queued[PEERS];
    uct_ep_h eps[PEERS];

    if (node->rank == 1) {
        serve_peers(node);
        return;
    }
    for (size_t i = 0; i < PEERS; i++) {
        struct tw_node_address address;

        tw_node_exchange(node, &node->address, &address, sizeof(address));
        tw_require_ok(tw_node_connect(node, &address, &eps[i]));
    }
    for (size_t i = 0; i < PEERS; i++)
        tw_queued_add(&queued[i], node, eps[i], 0, PER_PEER);
    tw_node_wait(node, any_done(queued));
    for (size_t i = 0; i < PEERS; i++)
        tw_require(queued[i].request.tag >= PER_PEER / 4);
    for (size_t i = 0; i < PEERS; i++) {
        tw_node_wait(node, tw_queued_done(&queued[i]));
        tw_node_flush(node, eps[i]);
        uct_ep_destroy(eps[i]);
    }
    tw_node_barrier(node);
}

static void both_ranks_flood(struct tw_node *node)
{
    struct tw_queued flood;

    tw_queued_add(&flood, node, node->ep, 0, PER_PEER);
    tw_node_take_in_order(node, PER_PEER);
    tw_node_wait(node, tw_queued_done(&flood));
}

const struct tw_case tw_pending_cases[] = {
    TW_CASE(purge_returns_requests_in_order),
    TW_CASE(many_peers_share_fairly, .settings = "NUM_DCI=1;WINDOW=1"),
    TW_CASE(many_peers_share_fairly, .settings = "NUM_DCI=3"),
    TW_CASE(both_ranks_flood, .settings = "NUM_DCI=1;WINDOW=1"),
    TW_CASE(both_ranks_flood, .sleeps = true),
    {.trial = {0}},
};
