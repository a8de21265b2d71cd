/* SPDX-License-Identifier: BSD-3-Clause */
/* Rank 1 dies at a random moment, while tagged messages of all sizes go both ways. */

#include "base/clock.h"
#include "test/faults/survivor.h"

#include <signal.h>
#include <time.h>

enum {
    MESSAGES = 32,
    LONGEST = 600000,
    LATEST_DEATH = 150 * TW_MICROSECOND,
};

static struct tw_posted receives[MESSAGES];
static struct tw_request sends[MESSAGES];

static size_t length_of(unsigned tag)
{
    static const size_t lengths[] = {8, 1500, LONGEST, 40000};

    return lengths[tag % TW_COUNT(lengths)];
}

/* The timer's signal strikes between any two instructions. */
static void die_after(long nanoseconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;

    tw_require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    tw_require(!timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, nanoseconds}}, NULL));
}

static _Noreturn void take_part_and_die(struct tw_node *node)
{
    const uint64_t dice = tw_now() * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    const unsigned fatal_step = dice % (2 * MESSAGES);

    fprintf(stderr, "rank 1 dies soon after step %u\n", fatal_step);
    for (unsigned step = 0; step < 2 * MESSAGES; step++) {
        if (step == fatal_step)
            die_after(1 + (long)((dice >> 8) % LATEST_DEATH));
        if (step < MESSAGES)
            tw_request_start(node, &sends[step]);
        else
            tw_posted_finish(node, &receives[step - MESSAGES]);
    }
    for (;;)
        tw_node_poll(node, "death");
}

static bool was_sent(struct tw_node *node, struct tw_request *send)
{
    ucs_status_t status;

    tw_node_wait(node, (status = tw_request_try(node, send)) != UCS_ERR_NO_RESOURCE);
    return status == UCS_OK;
}

/* Each receive ends, and one that ends well has every byte. */
static void end_receive(struct tw_node *node, struct tw_posted *receive, unsigned tag)
{
    if (!receive->consumed)
        tw_require_ok(uct_iface_tag_recv_cancel(node->uct.iface, &receive->context, 0));
    if (tw_posted_finish(node, receive) == UCS_OK)
        tw_posted_expect(node, receive, tag, length_of(tag));
}

static void peer_dies_at_any_moment(struct tw_node *node)
{
    unsigned sent = 0;

    for (unsigned tag = 0; tag < MESSAGES; tag++) {
        tw_posted_start(node, &receives[tag], tag, TW_EXACT, length_of(tag));
        sends[tag] = (struct tw_request){
            .call = length_of(tag) > 1500 ? TW_RNDV_ZCOPY : TW_EAGER_ZCOPY,
            .buffer = tw_buffer_create(node, length_of(tag), tag),
            .tag = tag,
        };
    }
    tw_node_barrier(node);
    if (node->rank == 1)
        take_part_and_die(node);
    survivor_hang_up(node);

    while (sent < MESSAGES && was_sent(node, &sends[sent]))
        sent++;
    survivor_await_failure(node);
    for (unsigned tag = 0; tag < sent; tag++)
        tw_request_finish(node, &sends[tag]);
    tw_node_settle(node);
    for (unsigned tag = 0; tag < MESSAGES; tag++)
        end_receive(node, &receives[tag], tag);
    survivor_require_recovery(node);
}

const struct tw_case tw_killed_cases[] = {
    KILLED(peer_dies_at_any_moment),
    KILLED(peer_dies_at_any_moment, .settings = "CROSS_MEMORY=n"),
    KILLED(peer_dies_at_any_moment, .settings = "NUM_DCI=1;WINDOW=1"),
    KILLED(peer_dies_at_any_moment, .settings = "TM_LIST_SIZE=3"),
    {.trial = {0}},
};
