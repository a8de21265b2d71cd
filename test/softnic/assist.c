/* SPDX-License-Identifier: BSD-3-Clause */
/* When a sender assists a target that makes no calls, and when it does not. */

#include "softnic/assist.h"
#include "test/harness/transfer.h"

#include <sys/syscall.h>
#include <unistd.h>

/* An idle port reads the clock once in 64 steps, so these allow for one scan and not for two. */
#define STEPS_FOR_ONE_SCAN 100

static uint8_t payload[TRANSFER_LENGTH];
static uint64_t set_time; /* unless this is 0, the clock stands at it */

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    *tp = (struct timespec){(time_t)(set_time / TW_SECOND), (long)(set_time % TW_SECOND)};
    return set_time ? 0 : (int)syscall(SYS_clock_gettime, clock_id, tp);
}

static void start_rendezvous(uint32_t id)
{
    while (node_progress(&sender))
        continue;
    transfer_start(payload, id);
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
    transfer_finish(1);
    for (uint32_t id = 2; id < 5; id++) {
        start_rendezvous(id);
        assert_true(ends_in_one_scan());
        transfer_finish(id);
    }
}

TEST(one_that_has_come_back_is_waited_for_again)
{
    start_rendezvous(1);
    repeat_until(outgoing.done, node_progress(&sender));
    transfer_finish(1);
    start_rendezvous(2);
    transfer_finish(2);
    assert_int_equal(node_nic(&receiver)->counters.assisted, 1);
    start_rendezvous(3);
    assert_false(ends_in_one_scan());
    transfer_finish(3);
}

/* The microseconds for which a sender waits before it assists with a rendezvous of LENGTH. */
static unsigned patience_for(size_t length)
{
    static uint8_t from[4 << 20], to[sizeof(from)];
    unsigned waited = 0;

    message_fill(from, length, 1);
    node_post(&receiver, &receive, 1, UINT64_MAX, to, length);
    set_time = tw_now();
    assert_true(node_send(&sender, &endpoint, &outgoing, 1, from, length, true));
    for (; waited < 2000 && !ends_in_one_scan(); waited += 10)
        set_time += 10 * TW_MICROSECOND;
    set_time = 0;
    repeat_until(receive.done, node_progress(&receiver));
    assert_int_equal(message_id(to, length), 1);
    return waited;
}

TEST(a_short_rendezvous_is_assisted_soon)
{
    assert_in_range(patience_for(TRANSFER_LENGTH), 10, 30);
}

TEST(the_target_of_a_long_one_gets_more_time_unless_it_stayed_away)
{
    assert_in_range(patience_for(4 << 20), 500, 550);
    assert_in_range(patience_for(4 << 20), 0, 10);
}

TEST(a_target_with_an_empty_list_is_not_interrupted)
{
    const struct sn_header *header = node_nic(&receiver)->port.inbox.header;

    assert_int_equal(node_send_id(&endpoint, 1, 7), UCS_OK);
    sn_assist(node_nic(&sender)->port.links);
    assert_int_equal(header->assistance, SN_ASSISTANCE_NONE);

    node_post(&receiver, &receive, 1, UINT64_MAX, landing, TRANSFER_LENGTH);
    sn_assist(node_nic(&sender)->port.links);
    assert_int_equal(message_id(landing, MESSAGE_LEAST), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_target_that_stayed_away_is_assisted_at_the_first_scan),
        CASE(one_that_has_come_back_is_waited_for_again),
        CASE(a_short_rendezvous_is_assisted_soon),
        CASE(the_target_of_a_long_one_gets_more_time_unless_it_stayed_away),
        CASE(a_target_with_an_empty_list_is_not_interrupted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
