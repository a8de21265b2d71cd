/* SPDX-License-Identifier: BSD-3-Clause */
/* A send that has been accepted arrives, though its sender never makes another call. */

#include "test/harness/node.h"

#include <unistd.h>

#define MANY_SENDERS 100

static struct node receiver, sender;
static struct tw_endpoint endpoint;

static void open_both(bool cross_memory)
{
    node_open(&receiver, NULL, cross_memory);
    node_open(&sender, NULL, cross_memory);
    node_connect(&sender, &endpoint, receiver.address);
}

static uint32_t send_until_refused(struct tw_endpoint *through)
{
    uint32_t count = 0;

    while (count < SN_CELLS && node_send_id(through, 0, count) == UCS_OK)
        count++;
    return count;
}

static void receive_alone(uint32_t count)
{
    for (int polls = 0; polls < 1000; polls++)
        node_progress(&receiver);
    assert_int_equal(receiver.unexpected, count);
}

TEST(from_many_senders_with_one_initiator_each)
{
    static struct node senders[MANY_SENDERS];
    static struct tw_endpoint endpoints[MANY_SENDERS];
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.initiators = 1;
    settings.list_size = 0;
    node_open(&receiver, &settings, true);
    for (unsigned i = 0; i < MANY_SENDERS; i++) {
        node_open(&senders[i], &settings, true);
        node_connect(&senders[i], &endpoints[i], receiver.address);
        assert_int_equal(send_until_refused(&endpoints[i]), TW_DEFAULT_WINDOW);
    }
    repeat_until(receiver.unexpected == MANY_SENDERS * TW_DEFAULT_WINDOW, node_progress(&receiver));
    for (unsigned i = 0; i < MANY_SENDERS; i++)
        node_close(&senders[i]);
    node_close(&receiver);
}

TEST(behind_a_put_that_waits_for_its_target)
{
    uint64_t word = 0;

    open_both(false);
    assert_int_equal(
        tw_put_short(&endpoint, &(uint64_t){7}, sizeof(word), (uintptr_t)&word, receiver.mr->rkey),
        UCS_OK);
    const uint32_t accepted = send_until_refused(&endpoint);

    receive_alone(accepted);
    assert_int_equal(word, 7);
    repeat_until(node_send_id(&endpoint, 0, 0) == UCS_OK, node_progress(&sender));
    receive_alone(accepted + 1);
    node_close(&sender);
    node_close(&receiver);
}

/* The NIC's FINs cost no credits. */
TEST(behind_many_fins)
{
    static uint8_t payload[100], landing[1000];
    static struct receive receives[TW_DEFAULT_WINDOW];
    static struct send sends[TW_DEFAULT_WINDOW];
    struct tw_endpoint back;

    open_both(true);
    node_connect(&receiver, &back, sender.address);
    for (int i = 0; i < TW_DEFAULT_WINDOW; i++) {
        node_post(&sender, &receives[i], 1, UINT64_MAX, landing, sizeof(landing));
        assert_true(node_send(&receiver, &back, &sends[i], 1, payload, sizeof(payload), true));
        repeat_until(receives[i].done, node_progress(&sender));
    }
    const uint32_t accepted = send_until_refused(&endpoint);

    assert_int_equal(accepted, TW_DEFAULT_WINDOW);
    receive_alone(accepted);
    for (int i = 0; i < TW_DEFAULT_WINDOW; i++)
        assert_true(sends[i].done);
    node_close(&sender);
    node_close(&receiver);
}

TEST(through_an_endpoint_that_is_made_anew)
{
    static struct node other;
    struct tw_endpoint elsewhere;
    struct tw_settings settings;
    uint32_t accepted = 0;

    tw_settings_init(&settings);
    settings.initiators = 1;
    node_open(&receiver, NULL, true);
    node_open(&other, NULL, true);
    node_open(&sender, &settings, true);
    node_connect(&sender, &elsewhere, other.address);
    for (int round = 0; round < 3; round++) {
        node_connect(&sender, &endpoint, receiver.address);
        for (int tries = 0; tries < 10; tries++, node_progress(&sender))
            accepted += send_until_refused(&endpoint);
        tw_endpoint_close(&endpoint);
        /* The initiator turns to another peer, so nothing refers to the first any more. */
        for (int tries = 0; tries < 10; tries++, node_progress(&sender))
            node_send_id(&elsewhere, 0, 0);
    }
    receive_alone(accepted);
    assert_in_range(accepted, TW_DEFAULT_WINDOW, SN_CELLS);
    node_connect(&sender, &endpoint, receiver.address);
    repeat_until(node_send_id(&endpoint, 0, 0) == UCS_OK, node_progress(&sender));
    node_close(&sender);
    node_close(&other);
    node_close(&receiver);
}

static size_t pack(TW_UNUSED void *to, void *length)
{
    return *(size_t *)length;
}

static void send_with(unsigned window, size_t max_message, size_t length)
{
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.window = window;
    settings.max_message = max_message;
    node_open(&receiver, &settings, true);
    node_open(&sender, &settings, true);
    node_connect(&sender, &endpoint, receiver.address);
    length = tw_min(length, sender.transport->max_payload);
    /* Each round starts at another place in the lane. */
    for (uint32_t round = 0, accepted = 0; round < 8; round++) {
        const uint32_t before = accepted;

        while (accepted - before < window && tw_eager_bcopy(&endpoint, 0, 0, pack, &length) >= 0)
            accepted++;
        assert_true(accepted > before);
        receive_alone(accepted);
        for (int polls = 0; polls < 10; polls++, node_progress(&receiver))
            node_progress(&sender);
    }
    node_close(&sender);
    node_close(&receiver);
}

TEST(with_a_window_or_messages_larger_than_a_lane)
{
    static const size_t lengths[] = {8, 239, 1263, 8240, 20000, 65536};

    for (size_t i = 0; i < TW_COUNT(lengths); i++) {
        send_with(4096, 1024, lengths[i]);
        send_with(4096, TW_DEFAULT_MAX_MESSAGE, lengths[i]);
        send_with(TW_DEFAULT_WINDOW, 65536, lengths[i]);
    }
}

/* Returns how many messages of LENGTH bytes a receiver takes that makes no call. */
static uint32_t send_to_absent_receiver(size_t length)
{
    uint32_t accepted = 0;

    /* A sender that has no credits waits for some calls and some microseconds before it reads. */
    for (int refusals = 0; refusals < 2000 && accepted < 4 * SN_CELLS; refusals++) {
        for (; tw_eager_bcopy(&endpoint, 0, 0, pack, &length) >= 0; accepted++)
            refusals = 0;
        node_progress(&sender);
        if (refusals == 1000)
            usleep(100);
    }
    return accepted;
}

/* UCX's own shared memory takes 56 messages of 8,000 bytes. */
TEST(in_a_burst_of_several_windows)
{
    static const size_t lengths[] = {8000, 8, 8000, 300, 1500, 4096, 8000, 32768};
    uint32_t total = 0;

    open_both(true);
    for (size_t i = 0; i < TW_COUNT(lengths); i++) {
        const uint32_t accepted = send_to_absent_receiver(lengths[i]);

        assert_true(accepted >= tw_min(50, 400000 / lengths[i]));
        receive_alone(total += accepted);
        for (int polls = 0; polls < 10; polls++, node_progress(&receiver))
            node_progress(&sender);
    }
    node_close(&sender);
    node_close(&receiver);
}

TEST(with_light_traffic_in_the_first_part_of_the_lane)
{
    size_t length = 3000;

    open_both(true);
    for (uint32_t sent = 1; sent < 3 * SN_DATA_SIZE / length; sent++) {
        assert_int_equal(tw_eager_bcopy(&endpoint, 0, 0, pack, &length), length);
        repeat_until(receiver.unexpected == sent, node_progress(&receiver));
        node_progress(&receiver);
        node_progress(&sender);
        assert_in_range(node_nic(&sender)->port.links->data_tail % SN_DATA_SIZE, 1,
                        SN_USUAL_DATA_SIZE + 3 * length);
    }
    node_close(&sender);
    node_close(&receiver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(from_many_senders_with_one_initiator_each),
        cmocka_unit_test(behind_a_put_that_waits_for_its_target),
        cmocka_unit_test(behind_many_fins),
        cmocka_unit_test(through_an_endpoint_that_is_made_anew),
        cmocka_unit_test(with_a_window_or_messages_larger_than_a_lane),
        cmocka_unit_test(in_a_burst_of_several_windows),
        cmocka_unit_test(with_light_traffic_in_the_first_part_of_the_lane),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
