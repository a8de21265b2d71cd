/* SPDX-License-Identifier: BSD-3-Clause */
/* How a node waits: for its iface, and for the other rank. */

#include "base/clock.h"
#include "cli/check/node.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define SETTLING_TIME  (20 * TW_MILLISECOND)
#define SETTLING_POLLS 200

static _Atomic uint64_t *deadline;

void tw_node_renew_patience(void)
{
    if (!deadline)
        deadline = mmap(NULL, sizeof(*deadline), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                        -1, 0);
    tw_require(deadline != MAP_FAILED);
    *deadline = tw_now() + TW_NODE_PATIENCE * TW_SECOND;
}

uint64_t tw_node_deadline(void)
{
    return *deadline;
}

/* SOCKET, unless it is -1, ends the sleep too. Only the deadline ends one whose wake-up is lost. */
static void sleep_until_event(struct tw_node *node, int socket)
{
    struct pollfd fds[] = {{.events = POLLIN}, {.fd = socket, .events = POLLIN}};
    ucs_status_t status =
        uct_iface_event_arm(node->uct.iface, UCT_EVENT_RECV | UCT_EVENT_SEND_COMP);

    if (status == UCS_ERR_BUSY)
        return;
    tw_require_ok(status);
    tw_require_ok(uct_iface_event_fd_get(node->uct.iface, &fds[0].fd));
    while (poll(fds, 2, 1000) == 0 && tw_now() <= *deadline)
        continue;
    node->wakeups += fds[0].revents != 0;
}

static void poll_once(struct tw_node *node, int socket, const char *awaited)
{
    if (node->idle && node->sleeps)
        sleep_until_event(node, socket);
    else if (node->idle)
        sched_yield();
    if (tw_now() > *deadline) {
        fprintf(stderr, "rank %d gave up waiting for ", node->rank);
        tw_node_fail(awaited);
    }
    node->idle = uct_worker_progress(node->uct.worker) == 0;
}

void tw_node_poll(struct tw_node *node, const char *awaited)
{
    poll_once(node, -1, awaited);
}

/* On a busy host the whole time may pass in one yield, so a run of idle polls must follow it. */
void tw_node_settle(struct tw_node *node)
{
    const uint64_t end = tw_now() + SETTLING_TIME;

    for (unsigned idle_polls = 0; idle_polls < SETTLING_POLLS;) {
        if (uct_worker_progress(node->uct.worker))
            idle_polls = 0;
        else if (tw_now() < end)
            sched_yield();
        else
            idle_polls++;
    }
}

void tw_node_flush(struct tw_node *node, uct_ep_h ep)
{
    ucs_status_t status;

    tw_node_wait(node, (status = uct_ep_flush(ep, 0, NULL)) != UCS_INPROGRESS &&
                           status != UCS_ERR_NO_RESOURCE);
    tw_require_ok(status);
}

static void tell(struct tw_node *node, const void *data, size_t length)
{
    if (send(node->socket, data, length, MSG_NOSIGNAL) != (ssize_t)length)
        tw_node_fail("the other rank is gone");
}

static bool hear(struct tw_node *node, void *data, size_t length, int flags)
{
    ssize_t received = recv(node->socket, data, length, flags);

    if (received < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (received != (ssize_t)length)
        tw_node_fail("the other rank is gone, or out of step");
    return true;
}

void tw_node_exchange(struct tw_node *node, const void *own, void *peers, size_t length)
{
    uct_worker_progress(node->uct.worker);
    tell(node, own, length);
    while (!hear(node, peers, length, MSG_DONTWAIT))
        poll_once(node, node->socket, "the other rank");
}

void tw_node_barrier(struct tw_node *node)
{
    char token = 0;

    tw_node_exchange(node, &token, &token, 1);
}

void tw_node_barrier_without_progress(struct tw_node *node)
{
    char token = 0;

    tell(node, &token, 1);
    while (!hear(node, &token, 1, 0))
        continue;
}
