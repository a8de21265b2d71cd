/* SPDX-License-Identifier: BSD-3-Clause */
/* Messages to oneself, which may be received within their send. */

#include "test/harness/node.h"

enum {
    TAG = 7,
    OTHER_TAG,
    LONGEST = 9000,
    MESSAGES = 20000
};

static struct node node, other;
static struct tw_endpoint self, from_other;
static uint32_t sent, arrived;
static unsigned depth, sends_from_callbacks;

static void check_order(TW_UNUSED struct node *receiver, uint64_t tag, uint32_t id)
{
    if (tag == TAG)
        assert_int_equal(id, arrived++);
}

static void send_id(void)
{
    repeat_until(node_send_id(&self, TAG, sent) == UCS_OK, node_progress(&node));
    sent++;
}

static void settle(void)
{
    repeat_until(arrived == sent, node_progress(&node));
    while (node_progress(&node))
        continue;
}

/* The first message finds the route, and so takes the lane. */
static int set_up(TW_UNUSED void **state)
{
    node_open(&node, NULL, true);
    node_open(&other, NULL, true);
    node.transport->callbacks.receives_within_sends = true;
    node.on_unexpected = check_order;
    node_connect(&node, &self, node.address);
    node_connect(&other, &from_other, node.address);
    sent = arrived = 0;
    send_id();
    settle();
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    node_close(&other);
    node_close(&node);
    return 0;
}

TEST(a_posted_receive_completes_within_the_send)
{
    static const size_t lengths[] = {MESSAGE_LEAST, 16, 17, 33, 512, 513, 4080, 4081, LONGEST};
    static uint8_t out[LONGEST], in[LONGEST];
    struct receive receive;

    for (uint32_t i = 0; i < TW_COUNT(lengths); i++) {
        node_post(&node, &receive, OTHER_TAG, UINT64_MAX, in, lengths[i]);
        message_fill(out, lengths[i], i);
        assert_int_equal(tw_eager_short(&self, OTHER_TAG, out, lengths[i]), UCS_OK);
        assert_true(receive.done);
        assert_int_equal(message_id(in, receive.length), i);
    }
    assert_int_equal(node.transport->counters.nic_matched, TW_COUNT(lengths));
}

/* From 1.16, UCP sends from about 12 KB on in this way. */
TEST(so_it_does_within_a_send_from_registered_memory)
{
    static uint8_t out[LONGEST], in[LONGEST];
    const uct_iov_t iov = {.buffer = out, .length = LONGEST, .memh = node.mr, .count = 1};
    struct receive receive;

    node_post(&node, &receive, OTHER_TAG, UINT64_MAX, in, LONGEST);
    message_fill(out, LONGEST, 5);
    assert_int_equal(tw_eager_zcopy(&self, OTHER_TAG, 0, &iov, 1, &(uct_completion_t){0}), UCS_OK);
    assert_true(receive.done);
    assert_int_equal(message_id(in, receive.length), 5);
}

static size_t pack_next(void *to, void *length)
{
    message_fill(to, *(size_t *)length, sent);
    return *(size_t *)length;
}

TEST(long_ones_never_ask_for_credits_while_each_is_received_before_the_next)
{
    static uint8_t out[LONGEST];
    const struct tw_dc_peer *peer = tw_dc_peer_of(self.peer);

    while (sent < 1000) {
        message_fill(out, LONGEST, sent++);
        assert_int_equal(tw_eager_short(&self, TAG, out, LONGEST), UCS_OK);
        assert_false(peer->awaits_grant);
        assert_true(peer->credits <= node_port(&node)->credits.window);
        settle();
    }
}

TEST(those_that_wait_in_the_lane_run_out_of_credits)
{
    static uint8_t out[LONGEST];
    const uint32_t before = sent;

    assert_int_equal(tw_eager_bcopy(&self, TAG, 0, pack_next, &(size_t){LONGEST}), LONGEST);
    do
        message_fill(out, LONGEST, ++sent);
    while (sent < MESSAGES && tw_eager_short(&self, TAG, out, LONGEST) == UCS_OK);
    assert_int_equal(sent - before, 1 + node_port(&node)->credits.window /
                                            tw_dc_credits_for(TW_HEADER_SIZE + LONGEST));
    settle();
    send_id();
}

TEST(the_message_of_another_sender_waits_for_progress)
{
    const uint32_t before = node.unexpected;

    assert_int_equal(node_send_id(&from_other, OTHER_TAG, 0), UCS_OK);
    send_id();
    assert_int_equal(arrived, sent);
    assert_int_equal(node.unexpected, before + 1);
    repeat_until(node.unexpected == before + 2, node_progress(&node));
}

TEST(a_user_that_has_not_allowed_it_gets_no_callback_within_a_send)
{
    struct tw_endpoint endpoint;

    node_connect(&other, &endpoint, other.address);
    for (uint32_t id = 0; id < 3; id++) {
        assert_int_equal(node_send_id(&endpoint, TAG, id), UCS_OK);
        assert_int_equal(other.unexpected, id);
        repeat_until(other.unexpected > id, node_progress(&other));
    }
    tw_endpoint_close(&endpoint);
}

TEST(none_overtakes_a_message_in_the_lane)
{
    static uint8_t out[LONGEST];
    uint64_t seed = 1;
    unsigned prompt = 0;

    while (sent < MESSAGES) {
        size_t length = MESSAGE_LEAST + random_below(&seed, random_below(&seed, 8) ? 60 : 8000);

        message_fill(out, length, sent);
        if (random_below(&seed, 8) > 0 ? tw_eager_short(&self, TAG, out, length) == UCS_OK
                                       : tw_eager_bcopy(&self, TAG, 0, pack_next, &length) >= 0)
            prompt += ++sent == arrived;
        if (random_below(&seed, 4) == 0)
            node_progress(&node);
        if (random_below(&seed, 16) == 0)
            settle();
    }
    settle();
    assert_in_range(prompt, MESSAGES / 10, MESSAGES * 9 / 10);
    assert_int_equal(node_port(&node)->list.syncs, MESSAGES / TW_MOST_UNREPORTED);
}

static void send_again(struct node *receiver, uint64_t tag, uint32_t id)
{
    assert_int_equal(depth++, 0);
    check_order(receiver, tag, id);
    if (sends_from_callbacks > 0 && node_send_id(&self, TAG, id + 1) == UCS_OK) {
        sends_from_callbacks--;
        sent++;
    }
    depth--;
}

TEST(a_callback_that_sends_is_not_entered_again)
{
    node.on_unexpected = send_again;
    for (sends_from_callbacks = MESSAGES; sends_from_callbacks > 0; settle())
        send_id();
    assert_true(arrived > MESSAGES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_posted_receive_completes_within_the_send),
        CASE(so_it_does_within_a_send_from_registered_memory),
        CASE(long_ones_never_ask_for_credits_while_each_is_received_before_the_next),
        CASE(those_that_wait_in_the_lane_run_out_of_credits),
        CASE(the_message_of_another_sender_waits_for_progress),
        CASE(a_user_that_has_not_allowed_it_gets_no_callback_within_a_send),
        CASE(none_overtakes_a_message_in_the_lane),
        CASE(a_callback_that_sends_is_not_entered_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
