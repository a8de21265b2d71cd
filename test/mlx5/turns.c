/* SPDX-License-Identifier: BSD-3-Clause */
/* Few receive buffers take turns, and so do senders and pending requests, with none left out. */

#include "test/harness/node.h"

enum {
    SENDERS = 3,
    LONG = 8192,
    BURST = 100,
    POLLS = 300,
};

static struct node receiver, senders[SENDERS];
static struct tw_endpoint to_receiver[SENDERS], to_first_sender;
static uint32_t sent[SENDERS], received[SENDERS];

static void on_unexpected(TW_UNUSED struct node *node, uint64_t sender, uint32_t id)
{
    assert_int_equal(id, received[sender]++);
}

static bool send_next(unsigned sender, size_t length)
{
    static uint8_t payload[LONG];

    message_fill(payload, length, sent[sender]);

    const bool is_sent = tw_eager_short(&to_receiver[sender], sender, payload, length) == UCS_OK;

    sent[sender] += is_sent;
    return is_sent;
}

static void deliver_all(unsigned sender)
{
    repeat_until(received[sender] == sent[sender], node_progress(&receiver));
    node_progress(&receiver);
    node_progress(&senders[sender]);
}

/* The senders take their lanes in the order of their numbers. */
static int set_up(TW_UNUSED void **state)
{
    node_open(&receiver, NULL, false);
    receiver.on_unexpected = on_unexpected;
    for (unsigned i = 0; i < SENDERS; i++) {
        sent[i] = received[i] = 0;
        node_open(&senders[i], NULL, false);
        node_connect(&senders[i], &to_receiver[i], receiver.address);
        assert_true(send_next(i, MESSAGE_LEAST));
        deliver_all(i);
    }
    node_connect(&receiver, &to_first_sender, senders[0].address);
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    for (unsigned i = 0; i < SENDERS; i++)
        node_close(&senders[i]);
    node_close(&receiver);
    return 0;
}

TEST(bursts_get_many_buffers_and_long_messages_go_back_to_few)
{
    const struct tw_mlx5_srq *srq = &node_port(&receiver)->srq;

    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < BURST; i++)
            assert_true(send_next(0, MESSAGE_LEAST));
        deliver_all(0);
        assert_in_range(srq->in_use, 32, srq->depth - 1);
        for (int i = 0; i < POLLS; i++) {
            assert_true(send_next(0, LONG));
            deliver_all(0);
        }
        assert_in_range(srq->in_use, 2, 4);
    }
}

TEST(senders_that_flood_it_with_long_messages_share_them)
{
    for (int poll = 0; poll < POLLS; poll++) {
        for (unsigned i = 0; i < SENDERS; i++) {
            node_progress(&senders[i]);
            for (int n = 0; n < BURST && send_next(i, LONG); n++)
                continue;
        }
        node_progress(&receiver);
    }
    for (unsigned i = 0; i < SENDERS; i++)
        assert_in_range(received[i], POLLS / 2, 2 * POLLS);
}

TEST(a_sender_that_is_answered_after_each_poll_does_not_shut_out_another)
{
    assert_true(send_next(1, MESSAGE_LEAST));
    for (int poll = 0; poll < BURST && received[1] < sent[1]; poll++) {
        assert_true(send_next(0, MESSAGE_LEAST));
        assert_int_equal(node_send_id(&to_first_sender, 0, 0), UCS_OK);
        node_progress(&receiver);
    }
    assert_int_equal(received[1], sent[1]);
}

static ucs_status_t send_pending(TW_UNUSED uct_pending_req_t *request)
{
    return send_next(0, MESSAGE_LEAST) ? UCS_OK : UCS_ERR_NO_RESOURCE;
}

TEST(the_only_endpoint_that_waits_empties_its_queue_in_one_poll)
{
    static uct_pending_req_t requests[BURST];

    for (int i = 0; i < BURST; i++) {
        requests[i].func = send_pending;
        tw_pending_add(&to_receiver[0], &requests[i]);
    }
    node_progress(&senders[0]);
    assert_int_equal(sent[0], 1 + BURST);
    deliver_all(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(bursts_get_many_buffers_and_long_messages_go_back_to_few),
        CASE(senders_that_flood_it_with_long_messages_share_them),
        CASE(a_sender_that_is_answered_after_each_poll_does_not_shut_out_another),
        CASE(the_only_endpoint_that_waits_empties_its_queue_in_one_poll),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
