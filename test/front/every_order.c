/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs every sequence of a few calls, on UCX's `self` transport. There a send puts its message into
 * UCP at once, so the sequences include those in which the front has yet to look at a message.
 *
 * What matches depends only on the order of the receives and the order of the messages. A matched
 * probe counts as a receive, and a cancelled receive as none. So a naive matcher can judge the end.
 */
#include "base/compiler.h"
#include "loop.h"

#include <stdlib.h>

#define LENGTH 6
#define ANY    (~(ucp_tag_t)1) /* a mask for both tags, 0 and 1 */
#define EXACT  UINT64_MAX
#define NONE   (-1)

enum call {
    POST_0,
    POST_1,
    POST_ANY,
    POST_1_PARTIAL, /* exact in effect, but in UCP's one list */
    SEND_0,
    SEND_1,
    PROGRESS,
    TAKE_1,
    CANCEL_NEWEST,
    CALLS,
};

struct receive {
    ucp_tag_t tag, mask;
    void *request;
    int got; /* the number of its message */
};

static const ucp_request_param_t with_request = {.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL};
static struct loop loop;
static long sequence;
static struct receive receives[LENGTH];
static ucp_tag_t sent[LENGTH];
static int posts, sends, arrived;

static bool is_cancelled(const struct receive *receive)
{
    return ucp_request_check_status(receive->request) == UCS_ERR_CANCELED;
}

/* Gives each of the first MESSAGES to the oldest receive that wants it. */
static void match_naively(int messages, int message_of[LENGTH], bool is_taken[LENGTH])
{
    for (int i = 0; i < LENGTH; i++)
        message_of[i] = NONE, is_taken[i] = false;
    for (int m = 0; m < messages; m++) {
        for (int r = 0; r < posts && !is_taken[m]; r++) {
            is_taken[m] = message_of[r] == NONE && !is_cancelled(&receives[r]) &&
                          !((sent[m] ^ receives[r].tag) & receives[r].mask);
            if (is_taken[m])
                message_of[r] = m;
        }
    }
}

static void post(ucp_tag_t tag, ucp_tag_t mask, ucp_tag_message_h message)
{
    struct receive *receive = &receives[posts++];

    *receive = (struct receive){tag, mask, NULL, NONE};
    receive->request =
        message
            ? ucp_tag_msg_recv_nbx(loop.worker, &receive->got, sizeof(int), message, &with_request)
            : ucp_tag_recv_nbx(loop.worker, &receive->got, sizeof(int), tag, mask, &with_request);
    REQUIRE(UCS_PTR_IS_PTR(receive->request), "a receive failed");
}

static void send_message(ucp_tag_t tag)
{
    const int number = sends++;

    sent[number] = tag;
    REQUIRE(!ucp_tag_send_nbx(loop.ep, &number, sizeof(number), tag, &(ucp_request_param_t){0}),
            "a send did not complete at once; this test needs UCX_TLS=self");
}

/* It may miss a message only until progress has run. */
static void take_1(void)
{
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message = ucp_tag_probe_nb(loop.worker, 1, ~(ucp_tag_t)2, true, &info);
    int message_of[LENGTH];
    bool is_taken[LENGTH];

    if (message) {
        post(1, EXACT, message);
        return;
    }
    match_naively(arrived, message_of, is_taken);
    for (int m = 0; m < arrived; m++)
        REQUIRE(is_taken[m] || sent[m] != 1, "sequence %ld: a probe missed message %d", sequence,
                m);
}

static void make_call(enum call call)
{
    if (call <= POST_1_PARTIAL) {
        static const ucp_tag_t masks[] = {EXACT, EXACT, ANY, ~(ucp_tag_t)2};

        post(call % 2, masks[call], NULL);
    } else if (call <= SEND_1) {
        send_message(call - SEND_0);
    } else if (call == PROGRESS) {
        ucp_worker_progress(loop.worker);
        arrived = sends;
    } else if (call == TAKE_1) {
        take_1();
    } else if (posts > 0) {
        ucp_request_cancel(loop.worker, receives[posts - 1].request);
        REQUIRE(ucp_request_is_completed(receives[posts - 1].request), "a cancel did nothing");
    }
}

static void judge_and_clear(void)
{
    ucp_tag_recv_info_t info;
    int message_of[LENGTH];
    bool is_taken[LENGTH];

    ucp_worker_progress(loop.worker);
    match_naively(sends, message_of, is_taken);
    for (int r = 0; r < posts; r++) {
        REQUIRE(receives[r].got == message_of[r], "sequence %ld: receive %d got message %d, not %d",
                sequence, r, receives[r].got, message_of[r]);
        ucp_request_cancel(loop.worker, receives[r].request);
        ucp_request_free(receives[r].request);
    }
    for (int m = 0; m < sends; m++) {
        if (is_taken[m])
            continue;
        posts = 0;
        post(0, 0, NULL);
        REQUIRE(receives[0].got == m, "sequence %ld: message %d is lost or late", sequence, m);
        ucp_request_free(receives[0].request);
    }
    REQUIRE(!ucp_tag_probe_nb(loop.worker, 0, 0, false, &info),
            "sequence %ld: a message came twice", sequence);
    posts = sends = arrived = 0;
}

int main(void)
{
    ucp_context_h context = loop_context_open(0, false);
    long sequences = 1;

    loop = loop_open(context, UCS_THREAD_MODE_SINGLE);
    for (int i = 0; i < LENGTH; i++)
        sequences *= CALLS;
    /* The digits of its number, lowest first, are a sequence's calls. */
    for (sequence = 0; sequence < sequences; sequence++) {
        for (long rest = sequence, i = 0; i < LENGTH; i++, rest /= CALLS)
            make_call(rest % CALLS);
        judge_and_clear();
    }
    loop_close(&loop);
    loop_context_close(context, 0);
    return EXIT_SUCCESS;
}
