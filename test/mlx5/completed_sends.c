/* SPDX-License-Identifier: BSD-3-Clause */
/* A send that has been accepted arrives, though its sender never makes another call. */

#include "test/harness/node.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(from_many_senders_with_one_initiator_each),
        cmocka_unit_test(behind_a_put_that_waits_for_its_target),
        cmocka_unit_test(behind_many_fins),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
