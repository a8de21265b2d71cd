/* SPDX-License-Identifier: BSD-3-Clause */
/* A link takes the stores that its trials show to be quicker, and data is right with either. */

#include "test/harness/two_nodes.h"

enum {
    EAGER = 9001,
    LONG = 600001,
    MOST_MESSAGES = 1000, /* between two trials */
};

static uint8_t payload[LONG], landing[LONG + 1];
static uint32_t last_id;

static struct sn_link *link_of(const struct node *node)
{
    return node_nic(node)->port.links;
}

static void poll_both(void)
{
    node_progress(&receiver);
    node_progress(&sender);
}

static void transfer(size_t length)
{
    struct receive receive;
    struct send send;

    message_fill(payload, length, ++last_id);
    landing[length] = 0;
    node_post(&receiver, &receive, 1, UINT64_MAX, landing, length);
    repeat_until(node_send(&sender, &endpoint, &send, 1, payload, length, false), poll_both());
    repeat_until(receive.done && send.done, poll_both());
    assert_int_equal(message_id(landing, length), last_id);
    assert_int_equal(landing[length], 0);
}

static bool is_uncached(size_t length)
{
    return sn_stores_choose(link_of(&sender), length, 0);
}

static void require_uncached_stores(void)
{
    if (!SN_HAS_UNCACHED_STORES) {
        print_message("this CPU has no uncached stores to try\n");
        skip();
    }
}

/* Sends until a trial has been held, and gives it these times. Returns the count of messages. */
static unsigned hold_trial(size_t length, uint32_t cached, uint32_t uncached)
{
    unsigned count = 0;

    do {
        assert_in_range(++count, 1, MOST_MESSAGES);
        transfer(length);
    } while (!link_of(&sender)->stores.on_trial);

    struct sn_lane *lane = link_of(&sender)->lane;

    assert_int_equal(atomic_load(&lane->sample_length), 0);
    lane->trial.times[false] = cached;
    lane->trial.times[true] = uncached;
    return count;
}

TEST(two_trials_in_a_row_change_the_stores_either_way)
{
    require_uncached_stores();
    hold_trial(EAGER, 2000, 1000);
    assert_int_equal(hold_trial(EAGER, 2000, 1000), 1);
    assert_true(is_uncached(EAGER) && is_uncached(LONG));
    assert_false(is_uncached(SN_SHORTEST_UNCACHED));

    hold_trial(EAGER, 1000, 990);
    hold_trial(EAGER, 1000, 990);
    assert_true(is_uncached(EAGER));

    hold_trial(EAGER, 1000, 2000);
    assert_int_equal(hold_trial(EAGER, 1000, 2000), 1);
    assert_false(is_uncached(EAGER));
}

TEST(neither_a_spoilt_trial_nor_a_narrow_win_changes_them)
{
    require_uncached_stores();
    for (int i = 0; i < 3; i++) {
        hold_trial(EAGER, 1000000, 1000);
        hold_trial(EAGER, 1000, 950);
        assert_false(is_uncached(EAGER));
    }
}

TEST(trials_that_change_nothing_grow_rare_but_go_on)
{
    require_uncached_stores();

    const unsigned first = hold_trial(EAGER, 1000, 2000);
    unsigned last = 0;

    for (int i = 0; i < 8; i++)
        last = hold_trial(EAGER, 1000, 2000);
    assert_in_range(first, 16, 32);
    assert_in_range(last, 512, MOST_MESSAGES);
}

TEST(a_trial_that_its_target_ignores_holds_nothing_up)
{
    require_uncached_stores();
    transfer(EAGER);

    struct sn_link *link = link_of(&sender);
    const uint32_t calls = link->calls;

    for (int i = 0; i < MOST_MESSAGES; i++)
        assert_false(sn_stores_choose(link, EAGER, EAGER));
    assert_int_equal(link->calls, calls + 1);
}

/* Returns the trial, with the times of its sender set to 0. */
static struct sn_trial *begin_trial(struct sn_link *link)
{
    sn_stores_choose(link, EAGER, LONG);
    assert_int_not_equal(atomic_load(&link->lane->sample_length), 0);
    memset(link->lane->trial.times, 0, sizeof(link->lane->trial.times));
    return &link->lane->trial;
}

TEST(a_target_adds_its_own_times)
{
    require_uncached_stores();
    transfer(EAGER);

    const struct sn_trial *trial = begin_trial(link_of(&sender));

    node_progress(&receiver);
    assert_true(trial->times[false] > 0 && trial->times[true] > 0);
}

TEST(the_next_sender_in_a_lane_calls_for_a_trial_that_was_left_there)
{
    require_uncached_stores();
    transfer(EAGER);

    struct sn_link *link = link_of(&sender), last, next;

    sn_link_open(&last, link->peer);
    assert_true(sn_link_claim(&last));
    begin_trial(&last);
    atomic_fetch_sub(&last.lane->calls, 1); /* as if it had died just before its call */
    sn_link_close(&last);

    sn_link_open(&next, link->peer);
    assert_true(sn_link_claim(&next));
    assert_int_equal(next.lane_index, last.lane_index);
    node_progress(&receiver);
    assert_int_equal(atomic_load(&next.lane->sample_length), 0);
    sn_link_close(&next);
}

TEST(a_reader_holds_trials_whichever_way_it_copies)
{
    require_uncached_stores();
    node_nic(&receiver)->port.read_chooser.forced = SN_COPY_SHARED;
    transfer(LONG);
    transfer(LONG);
    assert_int_not_equal(link_of(&receiver)->lane->trial.times[true], 0);
}

TEST(forced_stores_carry_any_length_with_no_trial)
{
    const size_t lengths[] = {SN_SHORTEST_UNCACHED - 1, SN_SHORTEST_UNCACHED, EAGER, 40001, LONG};

    node_nic(&receiver)->port.read_chooser.forced = SN_COPY_STAGED;
    for (enum sn_stores kind = SN_STORES_CACHED; kind < SN_STORES_KINDS; kind++) {
        node_nic(&sender)->port.stores = node_nic(&receiver)->port.stores = kind;
        for (size_t i = 0; i < 20 * TW_COUNT(lengths); i++)
            transfer(lengths[i % TW_COUNT(lengths)]);
        assert_int_equal(is_uncached(EAGER), kind == SN_STORES_UNCACHED);
        assert_int_equal(atomic_load(&link_of(&receiver)->lane->pull.wants_uncached),
                         kind == SN_STORES_UNCACHED);
    }
    assert_int_equal(link_of(&sender)->lane->trial.times[true], 0);
    assert_int_equal(link_of(&receiver)->lane->trial.times[true], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(two_trials_in_a_row_change_the_stores_either_way),
        CASE(neither_a_spoilt_trial_nor_a_narrow_win_changes_them),
        CASE(trials_that_change_nothing_grow_rare_but_go_on),
        CASE(a_trial_that_its_target_ignores_holds_nothing_up),
        CASE(a_target_adds_its_own_times),
        CASE(the_next_sender_in_a_lane_calls_for_a_trial_that_was_left_there),
        CASE(a_reader_holds_trials_whichever_way_it_copies),
        CASE(forced_stores_carry_any_length_with_no_trial),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
