/* SPDX-License-Identifier: BSD-3-Clause */
/* When a sender assists a target that makes no calls, and when it does not. */

#include "softnic/assist.h"
#include "test/harness/node.h"

enum {
    LENGTH = 40000,
    /* An idle port reads the clock once in 64 steps, so these allow for one scan and not for two.
     */
    STEPS_FOR_ONE_SCAN = 100,
};

static struct node sender, receiver;
static struct tw_endpoint endpoint;
static uint8_t payload[LENGTH], landing[LENGTH];
static struct receive receive;
static struct send outgoing;

static int set_up(TW_UNUSED void **state)
{
    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    node_connect(&sender, &endpoint, receiver.address);
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    node_close(&sender);
    node_close(&receiver);
    return 0;
}

static void start_rendezvous(uint32_t id)
{
    while (node_progress(&sender))
        continue;
    message_fill(payload, LENGTH, id);
    node_post(&receiver, &receive, 1, UINT64_MAX, landing, LENGTH);
    assert_true(node_send(&sender, &endpoint, &outgoing, 1, payload, LENGTH, true));
}

static void finish_rendezvous(uint32_t id)
{
    repeat_until(outgoing.done && receive.done, (node_progress(&receiver), node_progress(&sender)));
    assert_int_equal(message_id(landing, LENGTH), id);
}

static bool ends_in_one_scan(void)
{
    for (unsigned step = 0; step < STEPS_FOR_ONE_SCAN; step++)
        node_progress(&sender);
    return outgoing.done;
}

TEST(a_target_that_stayed_away_is_assisted_at_the_first_scan)
{
    start_rendezvous(1);
    repeat_until(outgoing.done, node_progress(&sender));
    finish_rendezvous(1);
    for (uint32_t id = 2; id < 5; id++) {
        start_rendezvous(id);
        assert_true(ends_in_one_scan());
        finish_rendezvous(id);
    }
}

TEST(one_that_has_come_back_is_waited_for_again)
{
    start_rendezvous(1);
    repeat_until(outgoing.done, node_progress(&sender));
    finish_rendezvous(1);
    start_rendezvous(2);
    finish_rendezvous(2);
    assert_int_equal(node_nic(&receiver)->counters.assisted, 1);
    start_rendezvous(3);
    assert_false(ends_in_one_scan());
    finish_rendezvous(3);
}

TEST(a_target_with_an_empty_list_is_not_interrupted)
{
    const struct sn_header *header = node_nic(&receiver)->port.inbox.header;

    assert_int_equal(node_send_id(&endpoint, 1, 7), UCS_OK);
    sn_assist(node_nic(&sender)->port.links);
    assert_int_equal(header->assistance, SN_ASSISTANCE_NONE);

    node_post(&receiver, &receive, 1, UINT64_MAX, landing, LENGTH);
    sn_assist(node_nic(&sender)->port.links);
    assert_int_equal(message_id(landing, MESSAGE_LEAST), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_target_that_stayed_away_is_assisted_at_the_first_scan),
        CASE(one_that_has_come_back_is_waited_for_again),
        CASE(a_target_with_an_empty_list_is_not_interrupted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
