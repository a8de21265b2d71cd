/* SPDX-License-Identifier: BSD-3-Clause */
/* Rank 1 is killed. Rank 0 hears of it once, gets its requests back, and carries on. */

#include "test/faults/survivor.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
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
        tw_node_poll(node, "the kill");
}

static void kill_victim(struct tw_node *node, pid_t pid)
{
    tw_require(kill(pid, SIGKILL) == 0);
    survivor_hang_up(node);
}

static void check_finds_idle_peer_dead(struct tw_node *node)
{
    pid_t victim = meet_victim(node, true);

    tw_require_ok(uct_ep_check(node->ep, 0, NULL));
    tw_node_settle(node);
    tw_require(node->failures == 0);
    kill_victim(node, victim);
    survivor_await_failure(node);
    survivor_require_recovery(node);
}

/* The child keeps every descriptor and mapping of rank 1 until rank 0 has finished. */
static void a_surviving_child_does_not_hide_the_death(struct tw_node *node)
{
    const int rank_0_lives = dup(node->socket);

    if (getenv("QEMU_LD_PREFIX"))
        tw_node_skip("QEMU ignores MADV_DONTFORK");
    tw_node_send(node, TW_EAGER_SHORT, 0, 8);
    tw_node_take(node, TW_ARRIVED_EAGER);
    tw_node_flush(node, node->ep);
    if (node->rank == 1 && fork() == 0) {
        poll(&(struct pollfd){.fd = rank_0_lives, .events = POLLRDHUP}, 1, -1);
        _exit(0);
    }
    kill_victim(node, meet_victim(node, true));
    survivor_await_failure(node);
    survivor_require_recovery(node);
}

static void open_rendezvous_fails(struct tw_node *node)
{
    struct tw_request send = {.call = TW_RNDV_ZCOPY, .buffer = tw_buffer_create(node, LENGTH, 0)};
    pid_t victim = meet_victim(node, true);

    tw_request_start(node, &send);
    tw_node_flush(node, node->ep);
    kill_victim(node, victim);
    survivor_await_failure(node);
    tw_require(UCS_STATUS_IS_ERR(tw_request_finish(node, &send)));
    survivor_require_recovery(node);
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
    survivor_hang_up(node);
    tw_node_wait(node, node->failures > 0);
    uct_ep_pending_purge(node->ep, count_purged, &purged);
    tw_require(purged == 1);
    survivor_require_recovery(node);
}

static void fail_in_mid_stream(struct tw_node *node, enum tw_call call)
{
    struct tw_buffer *buffer = tw_buffer_create(node, LENGTH, 0);
    struct tw_request request = {
        .call = call, .buffer = buffer, .remote = tw_buffer_share(node, buffer)};
    pid_t victim = meet_victim(node, true);

    tw_request_perform(node, request);
    tw_request_start(node, &request);
    kill_victim(node, victim);
    while (tw_request_finish(node, &request) == UCS_OK && tw_request_try(node, &request) == UCS_OK)
        continue;
    survivor_await_failure(node);
    survivor_require_recovery(node);
}

static void reads_fail_in_mid_stream(struct tw_node *node)
{
    fail_in_mid_stream(node, TW_GET_ZCOPY);
}

static void writes_fail_in_mid_stream(struct tw_node *node)
{
    fail_in_mid_stream(node, TW_PUT_ZCOPY);
}

const struct tw_case tw_death_cases[] = {
    KILLED(check_finds_idle_peer_dead),
    KILLED(a_surviving_child_does_not_hide_the_death),
    KILLED(open_rendezvous_fails),
    KILLED(open_rendezvous_fails, .settings = "CROSS_MEMORY=n"),
    KILLED(stalled_sends_fail),
    KILLED(stalled_sends_fail, .sleeps = true),
    KILLED(stalled_sends_fail, .settings = "NUM_DCI=1;WINDOW=1"),
    KILLED(reads_fail_in_mid_stream),
    KILLED(reads_fail_in_mid_stream, .settings = "CROSS_MEMORY=n"),
    KILLED(writes_fail_in_mid_stream),
    KILLED(writes_fail_in_mid_stream, .settings = "CROSS_MEMORY=n"),
    {.trial = {0}},
};
