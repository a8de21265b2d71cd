/* SPDX-License-Identifier: BSD-3-Clause */
/* Rank 1 is killed. Rank 0 hears of it once, gets its requests back, and carries on. */

#include "cases.h"

#include <signal.h>
#include <unistd.h>

enum {
    LENGTH = 1 << 20
};

/* The delay lets rank 0 fall asleep first, where it sleeps at all. */
static void die_after_hang_up(struct tw_node *node)
{
    char byte;

    tw_require(read(node->socket, &byte, 1) == 0);
    usleep(50000);
    raise(SIGKILL);
}

static void hang_up(struct tw_node *node)
{
    close(node->socket);
    node->socket = -1;
}

/* Rank 1 does not return. It either SERVEs until it is killed, or makes no more calls. */
static pid_t meet_victim(struct tw_node *node, bool serve)
{
    pid_t pid = getpid();

    tw_node_exchange(node, &pid, &pid, sizeof(pid));
    if (node->rank == 0) {
        tw_node_barrier(node);
        return pid;
    }
    tw_node_barrier_without_progress(node);
    if (!serve)
        die_after_hang_up(node);
    for (;;)
        tw_node_step(node, "the kill");
}

static void kill_victim(struct tw_node *node, pid_t pid)
{
    tw_require(kill(pid, SIGKILL) == 0);
    hang_up(node);
}

static bool failure_seen(struct tw_node *node)
{
    if (!node->failures)
        uct_ep_check(node->ep, 0, NULL);
    return node->failures > 0;
}

static void require_survival(struct tw_node *node)
{
    struct tw_request late = {.call = TW_EAGER_SHORT, .buffer = tw_buffer_create(node, 8, 0)};
    struct tw_posted posted;
    ucs_status_t status = tw_request_try(node, &late);

    tw_require(status != UCS_OK);
    tw_node_settle(node);
    uct_ep_destroy(node->ep);
    tw_require_ok(tw_node_connect(node, &node->address, &node->ep));
    tw_posted_start(node, &posted, 1, TW_EXACT, LENGTH);
    tw_node_send(node, TW_RNDV_ZCOPY, 1, LENGTH);
    tw_posted_expect(node, &posted, 1, LENGTH);
    tw_node_wait(node, uct_iface_flush(node->uct.iface, 0, NULL) == UCS_OK);
    tw_require(node->failures == 1);
}

static void check_finds_idle_peer_dead(struct tw_node *node)
{
    pid_t victim = meet_victim(node, true);

    tw_require_ok(uct_ep_check(node->ep, 0, NULL));
    tw_node_settle(node);
    tw_require(node->failures == 0);
    kill_victim(node, victim);
    tw_node_wait(node, failure_seen(node));
    require_survival(node);
}

static void open_rendezvous_fails(struct tw_node *node)
{
    struct tw_request send = {.call = TW_RNDV_ZCOPY, .buffer = tw_buffer_create(node, LENGTH, 0)};
    pid_t victim = meet_victim(node, true);

    tw_request_start(node, &send);
    tw_node_flush(node, node->ep);
    kill_victim(node, victim);
    tw_node_wait(node, failure_seen(node));
    tw_require(UCS_STATUS_IS_ERR(tw_request_finish(node, &send)));
    require_survival(node);
}

static void count_purged(uct_pending_req_t *request TW_UNUSED, void *count)
{
    ++*(unsigned *)count;
}

/* Nothing asks after the peer here: the sends that are stuck must find out. */
static void stalled_sends_fail(struct tw_node *node)
{
    struct tw_queued queued;
    unsigned purged = 0;

    meet_victim(node, false);
    tw_queued_add(&queued, node, node->ep, tw_node_saturate(node, node->ep), UINT64_MAX);
    tw_node_settle(node);
    hang_up(node);
    tw_node_wait(node, node->failures > 0);
    uct_ep_pending_purge(node->ep, count_purged, &purged);
    tw_require(purged == 1);
    require_survival(node);
}

static void reads_fail_in_mid_stream(struct tw_node *node)
{
    struct tw_buffer *buffer = tw_buffer_create(node, LENGTH, 0);
    struct tw_request get = {
        .call = TW_GET_ZCOPY, .buffer = buffer, .remote = tw_buffer_share(node, buffer)};
    pid_t victim = meet_victim(node, true);

    tw_request_run(node, get);
    tw_request_start(node, &get);
    kill_victim(node, victim);
    while (tw_request_finish(node, &get) == UCS_OK && tw_request_try(node, &get) == UCS_OK)
        continue;
    tw_node_wait(node, failure_seen(node));
    require_survival(node);
}

#define KILLED(function, ...) TW_CASE_PRINTING(function, "", .kills_rank_1 = true, __VA_ARGS__)

const struct tw_case tw_failure_cases[] = {
    KILLED(check_finds_idle_peer_dead),
    KILLED(open_rendezvous_fails),
    KILLED(open_rendezvous_fails, .settings = "CROSS_MEMORY=n"),
    KILLED(stalled_sends_fail),
    KILLED(stalled_sends_fail, .sleeps = true),
    KILLED(stalled_sends_fail, .settings = "NUM_DCI=1;WINDOW=1"),
    KILLED(reads_fail_in_mid_stream),
    KILLED(reads_fail_in_mid_stream, .settings = "CROSS_MEMORY=n"),
    {.trial = {0}},
};
