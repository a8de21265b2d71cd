/* SPDX-License-Identifier: BSD-3-Clause */
/* The pool of DC initiators: order, fairness, credits, and the cost of a peer. */

#include "test/harness/node.h"

#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#define PEERS 12

/* Sends COUNT numbered messages, through the pending queue when it must. */
struct stream {
    uct_pending_req_t pending;
    struct tw_endpoint endpoint;
    uint64_t tag;
    uint32_t sent, count;
};

static uint32_t next_ids[128]; /* by tag */

/* All nodes are in this process, so a yield helps none of them, and on a busy host it is slow. */
int sched_yield(void)
{
    return 0;
}

static void check_order(TW_UNUSED struct node *node, uint64_t tag, uint32_t id)
{
    assert_int_equal(id, next_ids[tag]++);
}

static ucs_status_t send_next(uct_pending_req_t *pending)
{
    struct stream *stream = tw_container_of(pending, struct stream, pending);
    const ucs_status_t status = node_send_id(&stream->endpoint, stream->tag, stream->sent);

    if (status != UCS_OK) {
        assert_int_equal(status, UCS_ERR_NO_RESOURCE);
        return status;
    }
    return ++stream->sent < stream->count ? UCS_INPROGRESS : UCS_OK;
}

static void start(struct stream *stream, struct node *from, struct node *to, uint64_t tag,
                  uint32_t count)
{
    *stream = (struct stream){.pending.func = send_next, .tag = tag, .count = count};
    next_ids[tag] = 0;
    to->on_unexpected = check_order;
    node_connect(from, &stream->endpoint, to->address);
    tw_pending_add(&stream->endpoint, &stream->pending);
}

static void open_nodes(struct node *nodes, unsigned count, unsigned initiators, unsigned window)
{
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.list_size = 1;
    settings.tx_depth = 16;
    settings.initiators = initiators;
    settings.window = window;
    for (unsigned i = 0; i < count; i++)
        node_open(&nodes[i], &settings, true);
}

static void close_nodes(struct node *nodes, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        node_close(&nodes[i]);
}

static void progress_all(struct node *nodes, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        node_progress(&nodes[i]);
}

static uint32_t fewest_received(unsigned first_tag, unsigned end_tag)
{
    uint32_t fewest = UINT32_MAX;

    for (unsigned tag = first_tag; tag < end_tag; tag++)
        fewest = tw_min(fewest, next_ids[tag]);
    return fewest;
}

/* Hardware promises no order between initiators, so here they run in a random one. */
static void step_at_random(struct node *nodes, uint64_t *seed)
{
    const struct tw_dc_pool *pool = &node_port(&nodes[0])->pool;

    if (random_below(seed, 4) > 0) {
        node_execute_wqe(pool->dcis[random_below(seed, pool->count)].sq.handle);
        return;
    }
    sn_port_step(&node_nic(&nodes[0])->port);
    progress_all(nodes, 1 + PEERS);
}

TEST(peers_share_few_initiators_fairly_and_keep_their_order)
{
    static struct node nodes[1 + PEERS];
    static struct stream streams[PEERS];
    uint64_t seed = 1;

    open_nodes(nodes, 1 + PEERS, 3, TW_DEFAULT_WINDOW);
    node_step_by_hand(&nodes[0]);
    for (unsigned i = 0; i < PEERS; i++)
        start(&streams[i], &nodes[0], &nodes[1 + i], i, 2000);

    repeat_until(next_ids[0] >= 1000 || fewest_received(0, PEERS) >= 1000,
                 step_at_random(nodes, &seed));
    for (unsigned i = 0; i < PEERS; i++)
        assert_in_range(next_ids[i], 700, 1400);
    repeat_until(fewest_received(0, PEERS) == 2000, step_at_random(nodes, &seed));
    assert_true(node_port(&nodes[0])->pool.switches > 100);
    close_nodes(nodes, 1 + PEERS);
}

static uint64_t switches_for_rounds(struct node *nodes, struct tw_endpoint *endpoints,
                                    unsigned count, unsigned rounds)
{
    const uint64_t before = node_port(&nodes[0])->pool.switches;

    for (unsigned i = 0; i < rounds * count; i++) {
        assert_int_equal(node_send_id(&endpoints[i % count], 0, 0), UCS_OK);
        progress_all(nodes, 1 + PEERS);
    }
    return node_port(&nodes[0])->pool.switches - before;
}

TEST(most_peers_keep_their_initiators_when_there_is_one_too_many)
{
    enum {
        INITIATORS = 8,
        ROUNDS = 100
    };
    static struct node nodes[1 + PEERS];
    struct tw_endpoint endpoints[PEERS];

    open_nodes(nodes, 1 + PEERS, INITIATORS, 4 * TW_DEFAULT_WINDOW);
    for (unsigned i = 0; i < PEERS; i++)
        node_connect(&nodes[0], &endpoints[i], nodes[1 + i].address);
    assert_in_range(switches_for_rounds(nodes, endpoints, INITIATORS + 1, ROUNDS), ROUNDS,
                    3 * ROUNDS);

    /* Two new peers do not fight over one initiator for ever. */
    switches_for_rounds(nodes, &endpoints[PEERS - 2], 2, ROUNDS);
    assert_int_equal(switches_for_rounds(nodes, &endpoints[PEERS - 2], 2, ROUNDS), 0);
    close_nodes(nodes, 1 + PEERS);
}

TEST(one_initiator_with_a_window_of_one_does_not_deadlock)
{
    static struct node nodes[4];
    static struct stream streams[4 * 4];

    open_nodes(nodes, 4, 1, 1);
    for (unsigned i = 0; i < 4 * 4; i++)
        start(&streams[i], &nodes[i / 4], &nodes[i % 4], i, 1000);
    repeat_until(fewest_received(0, 4 * 4) == 1000, progress_all(nodes, 4));
    close_nodes(nodes, 4);
}

static void receivers_that_make_no_calls_hold_up_no_other(void **state)
{
    static struct node nodes[2 + PEERS];
    static struct stream streams[1 + PEERS];

    open_nodes(nodes, 2 + PEERS, *(const unsigned *)*state, TW_DEFAULT_WINDOW);
    for (unsigned i = 0; i < PEERS; i++)
        start(&streams[i], &nodes[0], &nodes[2 + i], i, 5000);
    for (int i = 0; i < 1000; i++)
        node_progress(&nodes[0]);
    for (unsigned i = 0; i < PEERS; i++)
        assert_int_equal(streams[i].sent, TW_DEFAULT_WINDOW);

    start(&streams[PEERS], &nodes[0], &nodes[1], PEERS, 5000);
    repeat_until(next_ids[PEERS] == 5000, progress_all(nodes, 2));
    repeat_until(fewest_received(0, PEERS) == 5000, progress_all(nodes, 2 + PEERS));
    close_nodes(nodes, 2 + PEERS);
}

TEST(a_window_does_not_limit_what_the_nic_matches_for_an_absent_receiver)
{
    enum {
        COUNT = 3000
    };
    static struct receive receives[COUNT];
    static uint32_t ids[COUNT];
    struct node sender;
    struct node receiver;
    struct stream stream;

    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    for (int i = 0; i < COUNT; i++)
        node_post(&receiver, &receives[i], 0, UINT64_MAX, &ids[i], sizeof(ids[i]));
    start(&stream, &sender, &receiver, 0, COUNT);
    repeat_until(stream.sent == COUNT, node_progress(&sender));

    repeat_until(receives[COUNT - 1].done, node_progress(&receiver));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(ids[i], i);
    assert_in_range(node_nic(&receiver)->counters.assisted, COUNT - TW_DEFAULT_WINDOW, COUNT);
    node_close(&receiver);
    node_close(&sender);
}

/* Only a CQE frees room, and here no flush asks for one. */
TEST(sends_alone_never_fill_a_send_queue)
{
    static uint8_t payload[200];
    uint64_t seed = 1;

    for (unsigned depth = 16; depth <= 1024; depth *= 2) {
        struct tw_settings settings;
        struct node sender;
        struct node receiver;
        struct tw_endpoint endpoint;

        tw_settings_init(&settings);
        settings.tx_depth = depth;
        node_open(&sender, &settings, true);
        node_open(&receiver, NULL, true);
        node_connect(&sender, &endpoint, receiver.address);
        for (uint32_t id = 0; id < 4 * depth; id++) {
            const size_t length =
                MESSAGE_LEAST + random_below(&seed, sizeof(payload) - MESSAGE_LEAST);

            message_fill(payload, length, id);
            assert_int_equal(tw_eager_short(&endpoint, 0, payload, length), UCS_OK);
            node_progress(&receiver);
            node_progress(&sender);
        }
        node_close(&receiver);
        node_close(&sender);
    }
}

/* With more credits than the lane holds, the later WQEs wait, with a copy of their payloads. */
TEST(a_short_send_is_done_with_its_buffer_even_if_it_has_to_wait)
{
    enum {
        LENGTH = 16000,
        COUNT = SN_DATA_SIZE / LENGTH + 8,
    };
    static struct receive receives[COUNT];
    static uint8_t payload[LENGTH], landings[COUNT][LENGTH];
    struct node sender;
    struct node receiver;
    struct tw_endpoint endpoint;

    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    node_connect(&sender, &endpoint, receiver.address);
    tw_dc_peer_of(endpoint.peer)->credits = INT32_MAX;
    for (int i = 0; i < COUNT; i++) {
        node_post(&receiver, &receives[i], 0, UINT64_MAX, landings[i], LENGTH);
        message_fill(payload, LENGTH, i);
        assert_int_equal(tw_eager_short(&endpoint, 0, payload, LENGTH), UCS_OK);
    }
    memset(payload, 0, LENGTH);
    assert_true(node_nic(&sender)->port.stalled);
    repeat_until(receives[COUNT - 1].done, (node_progress(&receiver), node_progress(&sender)));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(message_id(landings[i], LENGTH), i);
    node_close(&receiver);
    node_close(&sender);
}

TEST(a_send_in_place_and_in_credit_never_waits)
{
    static uint8_t payload[TW_DEFAULT_MAX_MESSAGE - TW_HEADER_SIZE];
    struct node sender;
    struct node receiver;
    struct tw_endpoint endpoint;
    uint32_t sent = 0;

    open_nodes(&sender, 1, TW_DEFAULT_INITIATORS, 4 * SN_CELLS);
    node_open(&receiver, NULL, true);
    node_connect(&sender, &endpoint, receiver.address);
    struct tw_dc_peer *peer = tw_dc_peer_of(endpoint.peer);

    /* Each length fills a window, which the longest message then overdraws. */
    for (size_t length = MESSAGE_LEAST; length <= sizeof(payload); length += 1 + length / 64) {
        const int32_t cost = 1 + (TW_HEADER_SIZE + length) / TW_BYTES_PER_CREDIT;

        peer->credits = node_port(&sender)->credits.window;
        for (; peer->credits > 0; sent++) {
            const size_t next = peer->credits > cost ? length : sizeof(payload);

            message_fill(payload, next, sent);
            assert_int_equal(tw_eager_short(&endpoint, 0, payload, next), UCS_OK);
            assert_false(node_nic(&sender)->port.stalled);
        }
        repeat_until(receiver.unexpected == sent && !peer->awaits_grant,
                     (node_progress(&receiver), node_progress(&sender)));
    }
    node_close(&receiver);
    node_close(&sender);
}

/* As on a busy host, where each yield gives a time slice away. */
TEST(a_sender_that_seldom_polls_still_matches_for_an_absent_receiver)
{
    struct node sender;
    struct node receiver;
    struct tw_endpoint endpoint;
    struct receive receive;
    uint32_t id = 0;

    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    node_post(&receiver, &receive, 0, UINT64_MAX, &id, sizeof(id));
    node_connect(&sender, &endpoint, receiver.address);
    assert_int_equal(node_send_id(&endpoint, 0, 1), UCS_OK);
    for (int polls = 0; polls < 400; polls++) {
        node_progress(&sender);
        usleep(500);
    }
    repeat_until(receive.done, node_progress(&receiver));
    assert_int_equal(id, 1);
    assert_int_equal(node_nic(&receiver)->counters.assisted, 1);
    node_close(&receiver);
    node_close(&sender);
}

static size_t heap_in_use(void)
{
    const struct mallinfo2 info = mallinfo2();

    return info.uordblks + info.hblkhd;
}

TEST(a_peer_costs_at_most_256_bytes)
{
    enum {
        ENDPOINTS = 100000
    };
    struct node node;
    node_open(&node, NULL, true);
    struct tw_dc_address *address = (void *)node.address;
    void **endpoints = calloc(ENDPOINTS, sizeof(*endpoints));
    const size_t before = heap_in_use();
    for (int i = 0; i < ENDPOINTS; i++) {
        address->access_key =
            address->access_key * UINT64_C(6364136223846793005) + 1; /* another target */
        endpoints[i] = malloc(sizeof(uct_ep_t) + sizeof(struct tw_endpoint));
        node_connect(&node, endpoints[i], address);
    }
    const size_t each = (heap_in_use() - before) / ENDPOINTS;

    node_close(&node);
    for (int i = 0; i < ENDPOINTS; i++)
        free(endpoints[i]);
    free(endpoints);
    if (each == 0) {
        print_message("skipped: malloc is not glibc's, so mallinfo2 sees nothing\n");
        skip();
    }
    print_message("%zu bytes per peer\n", each);
    assert_in_range(each, sizeof(struct tw_dc_peer), 256);
}

int main(void)
{
    static unsigned initiators[] = {1, TW_DEFAULT_INITIATORS};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(peers_share_few_initiators_fairly_and_keep_their_order),
        cmocka_unit_test(most_peers_keep_their_initiators_when_there_is_one_too_many),
        cmocka_unit_test(one_initiator_with_a_window_of_one_does_not_deadlock),
        cmocka_unit_test_prestate(receivers_that_make_no_calls_hold_up_no_other, &initiators[0]),
        cmocka_unit_test_prestate(receivers_that_make_no_calls_hold_up_no_other, &initiators[1]),
        cmocka_unit_test(a_window_does_not_limit_what_the_nic_matches_for_an_absent_receiver),
        cmocka_unit_test(a_sender_that_seldom_polls_still_matches_for_an_absent_receiver),
        cmocka_unit_test(sends_alone_never_fill_a_send_queue),
        cmocka_unit_test(a_short_send_is_done_with_its_buffer_even_if_it_has_to_wait),
        cmocka_unit_test(a_send_in_place_and_in_credit_never_waits),
        cmocka_unit_test(a_peer_costs_at_most_256_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
