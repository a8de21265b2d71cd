/* SPDX-License-Identifier: BSD-3-Clause */
/* What a port with many senders does to spare itself misses loses no message. */

#include "softnic/assist.h"
#include "softnic/lane.h"
#include "softnic/offer.h"
#include "test/harness/node.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    SENDERS = SN_MOST_POLLED_LANES + 1,
    LAST = SENDERS - 1,
    MANY = 100, /* more than one visit takes, and too few to ask for credits */
};

static struct node receiver, senders[SENDERS];
static struct tw_endpoint endpoints[SENDERS];
static uint32_t sent[SENDERS], received[SENDERS];

static void check_order(TW_UNUSED struct node *node, uint64_t sender, uint32_t id)
{
    assert_int_equal(id, received[sender]++);
}

static int set_up(TW_UNUSED void **state)
{
    node_open(&receiver, NULL, true);
    receiver.on_unexpected = check_order;
    for (unsigned i = 0; i < SENDERS; i++) {
        node_open(&senders[i], NULL, true);
        node_connect(&senders[i], &endpoints[i], receiver.address);
        sent[i] = received[i] = 0;
    }
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    for (unsigned i = 0; i < SENDERS; i++)
        node_close(&senders[i]);
    node_close(&receiver);
    return 0;
}

static void send_ids(unsigned sender, unsigned count)
{
    while (count-- > 0)
        assert_int_equal(node_send_id(&endpoints[sender], sender, sent[sender]++), UCS_OK);
}

/* No sender makes a call meanwhile, so none rings again. */
static void receive_all(void)
{
    for (int polls = 0; polls < 1000; polls++)
        node_progress(&receiver);
    assert_memory_equal(received, sent, sizeof(sent));
}

static bool wants_bells(void)
{
    return atomic_load(&node_nic(&receiver)->port.inbox.header->wants_bells);
}

static void start_all_senders(void)
{
    for (unsigned i = 0; i < SENDERS; i++)
        send_ids(i, 1);
    receive_all();
    assert_true(wants_bells());
}

TEST(what_came_before_the_bells_is_found)
{
    for (unsigned i = 0; i < LAST; i++)
        send_ids(i, MANY);
    node_progress(&receiver);
    assert_false(wants_bells());
    assert_in_range(receiver.unexpected, 1, LAST * MANY - 1);
    send_ids(LAST, 1);
    receive_all();
    assert_true(wants_bells());
    assert_non_null(node_nic(&receiver)->port.memory->exposure->copies);
}

TEST(a_lane_that_one_visit_does_not_empty_is_visited_again)
{
    start_all_senders();
    for (unsigned i = 0; i < SENDERS; i++) {
        send_ids(i, MANY);
        receive_all();
    }
}

TEST(a_sleeper_hears_each_bell)
{
    start_all_senders();
    for (unsigned i = 0; i < SENDERS; i++) {
        repeat_until(tw_transport_arm(receiver.transport) == UCS_OK, node_progress(&receiver));
        send_ids(i, 1);
        assert_true(node_is_woken(&receiver));
        assert_int_equal(tw_transport_arm(receiver.transport), UCS_ERR_BUSY);
        receive_all();
    }
}

TEST(a_packet_whose_sender_died_before_it_rang_is_found)
{
    start_all_senders();
    send_ids(LAST, 1);
    atomic_store(node_nic(&senders[LAST])->port.links->bell, false);
    repeat_until(received[LAST] == sent[LAST], node_progress(&receiver));
}

TEST(so_is_an_entry_that_it_filled_before_it_could_call)
{
    struct receive receive;
    uint32_t id = 0;

    start_all_senders();
    struct sn_link *link = node_nic(&senders[LAST])->port.links;

    node_post(&receiver, &receive, SENDERS, UINT64_MAX, &id, sizeof(id));
    assert_int_equal(node_send_id(&endpoints[LAST], SENDERS, 7), UCS_OK);
    sn_assist(link);
    assert_false(sn_link_has_unconsumed(link, link->tail));
    atomic_store(&link->lane->calls, link->lane->calls_answered);
    atomic_store(link->bell, false);
    repeat_until(receive.done, node_progress(&receiver));
    assert_int_equal(id, 7);
}

static void send_and_receive(size_t length)
{
    uint8_t payload[1024];

    message_fill(payload, length, sent[LAST]++);
    repeat_until(tw_eager_short(&endpoints[LAST], LAST, payload, length) == UCS_OK,
                 node_progress(&receiver));
    repeat_until(received[LAST] == sent[LAST], node_progress(&receiver));
    node_progress(&senders[LAST]);
}

static bool is_at_home(const struct sn_link *link)
{
    const uint8_t *end = sn_lane_data(link->lane, link->data_tail);

    return link->tail % SN_CELLS >= SN_FIRST_HOME_CELL &&
           end <= (uint8_t *)&link->lane->cells[SN_FIRST_HOME_CELL] + SN_PAGE;
}

TEST(light_traffic_stays_in_one_page)
{
    static const size_t lengths[] = {MESSAGE_LEAST, 256, 1024};
    const unsigned count = 4 * SN_CELLS;
    unsigned at_home = 0;

    start_all_senders();
    for (unsigned i = 0; i < count; i++) {
        send_and_receive(lengths[i / 64 % TW_COUNT(lengths)]);
        at_home += is_at_home(node_nic(&senders[LAST])->port.links);
    }
    /* A request for credits right behind a message may find the lane in use, and leave. */
    assert_in_range(at_home, count * 9 / 10, count);
}

TEST(first_contact_takes_one_page)
{
    unsigned char pages[sizeof(struct sn_lane) / SN_PAGE];
    unsigned resident = 0;

    if (getpagesize() != SN_PAGE)
        skip(); /* a lane's pages are counted in the smallest size */
    start_all_senders();
    send_and_receive(1024);
    assert_int_equal(
        mincore(node_nic(&senders[LAST])->port.links->lane, sizeof(struct sn_lane), pages), 0);
    for (size_t i = 0; i < TW_COUNT(pages); i++)
        resident += pages[i] & 1;
    assert_int_equal(resident, 1);
}

TEST(a_stamp_that_comes_round_again_repeats_no_message)
{
    start_all_senders();
    const struct sn_link *link = node_nic(&senders[LAST])->port.links;

    for (unsigned laps = 126; laps <= 130; laps++) {
        send_ids(LAST, MANY);
        receive_all();
        const uint32_t end = link->tail / SN_CELLS + laps;

        repeat_until(link->tail / SN_CELLS >= end, send_and_receive(MESSAGE_LEAST));
        send_ids(LAST, 2 * SN_HOME_CELLS);
        receive_all();
        node_progress(&senders[LAST]);
    }
}

/* The target may have loaded the old head, and would store its data position again. */
TEST(no_packet_appears_at_a_head_that_was_skipped)
{
    start_all_senders();
    struct sn_link *link = node_nic(&senders[LAST])->port.links;

    for (unsigned i = 0; i < 2 * SN_HOME_CELLS; i++) {
        const uint32_t head = link->tail;

        link->limit = link->tail;
        assert_true(sn_link_find_room(link));
        assert_true(sn_is_before(head, link->tail));
    }
}

TEST(a_short_read_that_is_answered_late_counts_as_unanswered)
{
    static uint8_t source[2 * SN_LONGEST_EARLY_OFFER], landing[sizeof(source)];
    const struct sn_port *reader = &node_nic(&senders[LAST])->port;
    const uct_iov_t iov = {landing, sizeof(landing), senders[LAST].mr, 0, 1};

    start_all_senders();
    for (uint32_t id = 0; id < SN_TOLERATED_SILENCES + 2; id++) {
        message_fill(source, sizeof(source), id);
        assert_int_equal(
            tw_get_zcopy(&endpoints[LAST], &iov, 1, (uintptr_t)source, receiver.mr->rkey, NULL),
            UCS_INPROGRESS);
        usleep(2000);
        repeat_until(tw_transport_flush(senders[LAST].transport) == UCS_OK,
                     (node_progress(&receiver), node_progress(&senders[LAST])));
        assert_int_equal(message_id(landing, sizeof(landing)), id);
    }
    assert_true(reader->read_backoff.silences >= SN_TOLERATED_SILENCES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(what_came_before_the_bells_is_found),
        CASE(a_lane_that_one_visit_does_not_empty_is_visited_again),
        CASE(a_sleeper_hears_each_bell),
        CASE(a_packet_whose_sender_died_before_it_rang_is_found),
        CASE(so_is_an_entry_that_it_filled_before_it_could_call),
        CASE(light_traffic_stays_in_one_page),
        CASE(first_contact_takes_one_page),
        CASE(a_short_read_that_is_answered_late_counts_as_unanswered),
        CASE(a_stamp_that_comes_round_again_repeats_no_message),
        CASE(no_packet_appears_at_a_head_that_was_skipped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
