/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Trials that observe the inferred rules of docs/hardware.md. The transport is written so that most
 * answers make no difference to UCT. So these look past it, at CQEs that it has yet to read.
 */
#include "cli/check/rules.h"

#include "base/clock.h"
#include "cli/check/inside.h"
#include "cli/check/posted.h"
#include "cli/check/request.h"
#include "mlx5/port.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LENGTH = 1024,
    LONG_LENGTH = 64 << 10,
    MOST_RACES = 200,
};

#define observe(format, ...) fprintf(stderr, TW_OBSERVED format "\n", ##__VA_ARGS__)

/* Only rank 1 needs a list. A software NIC does nothing while its process makes no call. */
static struct tw_mlx5_port *require_list(const struct tw_node *node)
{
    if (node->rank == 1 && !node->device->limits.nic_list_size)
        tw_node_skip("the NIC has no tag list");
    if (node->device->capabilities.is_host_local)
        tw_node_skip("this is no real NIC");
    return tw_mlx5_port_of(tw_node_port(node));
}

/* Waits, without progress, for the CQE that has SKIPPED unread ones before it. */
static const struct mlx5_cqe64 *await_cqe(const struct tw_mlx5_port *port, unsigned skipped)
{
    const struct mlx5_cqe64 *cqe;

    while (!(cqe = tw_mlx5_cq_at(&port->cq, port->cq.consumed + skipped))) {
        if (tw_now() > tw_node_deadline())
            tw_node_fail("the NIC has written no CQE");
        sched_yield();
    }
    return cqe;
}

/* Returns that CQE's place among the unread ones. */
static unsigned await_event(const struct tw_mlx5_port *port, uint8_t event, unsigned from)
{
    while (await_cqe(port, from)->app != TW_MLX5_APP_TAG_MATCHING ||
           await_cqe(port, from)->app_op != event)
        from++;
    return from;
}

/* Returns its CQE, which shows that the NIC has executed every earlier list operation. */
static const struct mlx5_cqe64 *sync_list(struct tw_mlx5_port *port)
{
    tw_require(tw_taglist_sync(&port->list, true));
    return await_cqe(port, await_event(port, TW_MLX5_TM_NOOP, 0));
}

/* For both ranks: rank 0 sends, and rank 1 makes no progress until its NIC has the message. */
static void send_unseen(struct tw_node *node, uct_tag_t tag, size_t length)
{
    tw_node_barrier_without_progress(node);
    if (node->rank == 0) {
        tw_node_send(node, TW_EAGER_BCOPY, tag, length);
        tw_node_flush(node, node->ep);
    }
    tw_node_barrier_without_progress(node);
}

static void observe_key(struct tw_node *node)
{
    struct tw_posted posted;

    require_list(node);
    if (node->rank == 1)
        tw_posted_start(node, &posted, 1, TW_EXACT, LONG_LENGTH);
    tw_node_settle(node);
    tw_node_barrier(node);
    if (node->rank == 0) {
        tw_node_send(node, TW_RNDV_ZCOPY, 1, LONG_LENGTH);
        return;
    }
    tw_posted_expect(node, &posted, 1, LONG_LENGTH);
    observe("%s", tw_node_counters(node)->rndv_offloaded ? "yes" : "no, the host did");
}

/* The first message is unexpected, and puts software's count behind until the next progress. */
static void observe_holding(struct tw_node *node)
{
    struct tw_mlx5_port *port = require_list(node);
    const struct tw_counters *counters = tw_node_counters(node);
    struct tw_posted early, late;

    send_unseen(node, 1, LENGTH);
    if (node->rank == 1) {
        tw_posted_start(node, &early, 2, TW_EXACT, LENGTH);
        tw_posted_start(node, &late, 3, TW_EXACT, LENGTH);
        sync_list(port);
    }
    send_unseen(node, 2, LENGTH);
    if (node->rank == 1) {
        tw_node_take(node, TW_ARRIVED_EAGER);
        tw_posted_expect(node, &early, 2, LENGTH);
        tw_node_settle(node);
        sync_list(port);
    }

    const bool was_held = counters->nic_matched == 0;

    send_unseen(node, 3, LENGTH);
    if (node->rank == 0)
        return;
    tw_posted_expect(node, &late, 3, LENGTH);
    observe("%s", !was_held               ? "no, it matched at once"
                  : counters->nic_matched ? "yes, and it matched once the counts agreed"
                                          : "yes, but it stayed inactive after that");
}

static void observe_sync(struct tw_node *node)
{
    struct tw_mlx5_port *port = require_list(node);

    send_unseen(node, 1, LENGTH);
    if (node->rank == 0)
        return;

    const unsigned count = be16toh(sync_list(port)->tm_cqe.hw_phase_cnt);

    observe("%s: it gave %u, with the NIC at 1 and software at 0", count == 1 ? "yes" : "no",
            count);
    tw_node_take(node, TW_ARRIVED_EAGER);
}

/* True if the removal lost, and its CQE came first all the same. */
static bool race_removal(struct tw_node *node, struct tw_mlx5_port *port, uct_tag_t tag,
                         unsigned *lost)
{
    struct tw_posted posted;

    tw_posted_start(node, &posted, tag, TW_EXACT, LENGTH);
    sync_list(port);
    uct_worker_progress(node->uct.worker);
    tw_node_barrier_without_progress(node);
    /* The delays run from none to 1.5 ms, since the barrier may have been relayed by ssh. */
    for (uint64_t end = tw_now() + (tag % 40) * (tag % 40) * TW_MICROSECOND; tw_now() < end;)
        sched_yield();
    tw_require_ok(uct_iface_tag_recv_cancel(node->uct.iface, &posted.context, false));

    const unsigned place = await_event(port, TW_MLX5_TM_REMOVE, 0);
    const bool has_lost = !(await_cqe(port, place)->tm_cqe.success & htobe32(MLX5_TMC_SUCCESS));
    bool came_first = has_lost;

    for (unsigned i = 0; i < place; i++)
        came_first &= tw_mlx5_cqe_took_wqe(await_cqe(port, i));
    *lost += has_lost;
    if (tw_posted_finish(node, &posted) == UCS_ERR_CANCELED)
        tw_node_take(node, TW_ARRIVED_EAGER);
    return came_first;
}

static void observe_removal(struct tw_node *node)
{
    struct tw_mlx5_port *port = require_list(node);
    const uint64_t end = tw_now() + TW_NODE_PATIENCE * TW_SECOND / 2;
    unsigned lost = 0;
    bool came_first = false, goes_on = true;

    for (uct_tag_t tag = 0; goes_on; tag++) {
        bool other_goes_on;

        if (node->rank == 1) {
            came_first = race_removal(node, port, tag, &lost);
            goes_on = !came_first && tag < MOST_RACES && tw_now() < end;
        } else {
            tw_node_barrier(node);
            tw_node_send(node, TW_EAGER_BCOPY, tag, LENGTH);
            tw_node_flush(node, node->ep);
        }
        tw_node_exchange(node, &goes_on, &other_goes_on, sizeof(goes_on));
        goes_on &= other_goes_on;
    }
    if (node->rank == 1)
        observe("%s, in %u races that it lost", came_first ? "yes" : "not seen", lost);
}

static void observe_long_rendezvous(struct tw_node *node)
{
    struct tw_posted posted;

    require_list(node);
    if (node->rank == 1)
        tw_posted_start(node, &posted, 1, TW_EXACT, LONG_LENGTH / 2);
    tw_node_settle(node);
    tw_node_barrier(node);
    if (node->rank == 0) {
        tw_node_send(node, TW_RNDV_ZCOPY, 1, LONG_LENGTH);
    } else {
        tw_require_status(tw_posted_finish(node, &posted), UCS_ERR_MESSAGE_TRUNCATED);
        tw_require(tw_node_counters(node)->nic_matched == 1);
    }
    tw_node_barrier(node);
    if (node->rank == 1)
        observe("yes, and its sender was released");
}

/* The transport never lets this happen, and would take it for a fault. So the ranks end here. */
static void observe_truncation(struct tw_node *node)
{
    struct tw_mlx5_port *port = require_list(node);
    struct tw_posted posted[2];

    if (node->rank == 0) {
        tw_node_barrier(node);
        tw_node_send(node, TW_EAGER_BCOPY, 2, 2 * LENGTH);
        tw_node_barrier(node);
        _exit(EXIT_SUCCESS);
    }
    port->list.spare_size = 0;
    /* The first takes slot 0, which a field of zeros would seem to name. */
    tw_posted_start(node, &posted[0], 1, TW_EXACT, LENGTH);
    tw_posted_start(node, &posted[1], 2, TW_EXACT, LENGTH);
    sync_list(port);
    tw_node_barrier_without_progress(node);

    const struct mlx5_cqe64 *cqe = await_cqe(port, 0);

    for (unsigned i = 1; tw_mlx5_cqe_opcode(cqe) != MLX5_CQE_RESP_ERR; i++)
        cqe = await_cqe(port, i);
    observe("%s: it has app %#x, app_info %#x for slot 0x1, syndrome %#x, vendor syndrome %#x",
            cqe->app == TW_MLX5_APP_TAG_MATCHING && be16toh(cqe->app_info) == 1 ? "yes" : "no",
            cqe->app, be16toh(cqe->app_info), tw_mlx5_cqe_syndrome(cqe),
            tw_mlx5_cqe_vendor_syndrome(cqe));
    tw_node_barrier_without_progress(node);
    _exit(EXIT_SUCCESS);
}

static void require_family(const struct tw_node *node, enum tw_family family)
{
    if (node->device->family != family)
        tw_node_skip("this is another kind of NIC");
}

static void observe_rq_inline(struct tw_node *node)
{
    require_family(node, TW_FAMILY_HNS);
    if (node->rank == 1)
        observe("%s", node->device->limits.max_rq_inline ? "yes" : "no");
}

static void observe_mac_loopback(struct tw_node *node)
{
    require_family(node, TW_FAMILY_MLX4);
    if (node->rank == 0)
        return;

    struct tw_request request = {.call = TW_EAGER_BCOPY, .buffer = tw_buffer_create(node, 8, 1)};

    tw_require_ok(tw_node_connect(node, &node->address, &request.ep));
    tw_request_perform(node, request);
    tw_node_take(node, TW_ARRIVED_EAGER);
    tw_node_flush(node, request.ep);
    uct_ep_destroy(request.ep);
    observe("yes");
}

#define RULE(question, function)                                                                   \
    {                                                                                              \
        .name = (question), .scenario = (function)                                                 \
    }

/* Those that might upset a NIC come last. */
const struct tw_trial tw_rules[] = {
    RULE("Does the hns firmware grant RQ inline?", observe_rq_inline),
    RULE("Does an mlx4 port turn back a frame for its own address when asked?",
         observe_mac_loopback),
    RULE("Does the NIC finish a rendezvous with the one DC key?", observe_key),
    RULE("Is an entry inactive while software's count is behind?", observe_holding),
    RULE("Does a SYNC's CQE give the NIC's count?", observe_sync),
    RULE("Can the CQE of a removal come before that of the match it lost to?", observe_removal),
    RULE("Does a rendezvous that is too long leave its headers?", observe_long_rendezvous),
    RULE("Does the CQE of a truncated eager message name its receive?", observe_truncation),
    {0},
};
