/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A peer stopped or killed in mid-step holds up nothing but its own messages.
 *
 * Each case runs with the rings and buffers shared, where peers step each other's NIC and reach
 * into each other's memory. All but the one about the tag list also run with them private, where
 * each process does its own work.
 */

#include "test/harness/victim.h"

#include <signal.h>
#include <unistd.h>

#define LARGE         (1 << 20)
#define EAGER         8192
#define TAG           1
#define BYSTANDER_TAG 2
#define VICTIM_ID     77

static struct scene {
    struct fate fate;
    struct node survivor;
    struct node bystander;
    struct tw_endpoint to_bystander;
    struct tw_endpoint from_bystander;
    struct tw_endpoint to_victim;
    struct victim victim;
    struct receive receive;
    struct send send;
} scene;

/* Pages of any size can be protected at these boundaries. */
static _Alignas(65536) uint8_t payload[LARGE];
static _Alignas(65536) uint8_t landing[LARGE];

static bool is_killed(void)
{
    return scene.fate.signal == SIGKILL;
}

static void progress(void)
{
    node_progress(&scene.survivor);
    node_progress(&scene.bystander);
}

static void begin(void **state)
{
    scene.fate = *(const struct fate *)*state;
    node_open(&scene.survivor, NULL, scene.fate.cross_memory);
    node_open(&scene.bystander, NULL, scene.fate.cross_memory);
    node_connect(&scene.survivor, &scene.to_bystander, scene.bystander.address);
    node_connect(&scene.bystander, &scene.from_bystander, scene.survivor.address);
    message_fill(payload, LARGE, VICTIM_ID);
    memset(landing, 0, LARGE);
}

static void start_victim(victim_script *script)
{
    node_connect(&scene.survivor, &scene.to_victim,
                 victim_start(&scene.victim, scene.fate, &scene.survivor, script));
}

static void end(void)
{
    victim_end(&scene.victim);
    tw_endpoint_close(&scene.to_victim);
    node_close(&scene.bystander);
    node_close(&scene.survivor);
}

static void exchange(struct node *from, struct tw_endpoint *endpoint, struct node *to, uint64_t tag,
                     size_t length)
{
    static uint8_t out[LARGE / 2];
    static uint8_t in[LARGE / 2];
    struct receive receive;
    struct send send;

    message_fill(out, length, length);
    node_post(to, &receive, tag, UINT64_MAX, memset(in, 0, length), sizeof(in));
    repeat_until(node_send(from, endpoint, &send, tag, out, length, false), progress());
    repeat_until(receive.done && send.done, progress());
    assert_int_equal(receive.status, UCS_OK);
    assert_int_equal(receive.length, length);
    assert_int_equal(message_id(in, length), length);
}

static void assert_bystander_is_served(void)
{
    static const size_t lengths[] = {MESSAGE_LEAST, EAGER, LARGE / 2};

    for (size_t i = 0; i < TW_COUNT(lengths); i++) {
        exchange(&scene.survivor, &scene.to_bystander, &scene.bystander, BYSTANDER_TAG, lengths[i]);
        exchange(&scene.bystander, &scene.from_bystander, &scene.survivor, BYSTANDER_TAG,
                 lengths[i]);
    }
}

static void await_intact(size_t length)
{
    repeat_until(scene.receive.done, progress());
    assert_int_equal(scene.receive.status, UCS_OK);
    assert_int_equal(scene.receive.length, length);
    assert_int_equal(message_id(landing, length), VICTIM_ID);
}

/* The victim's message is matched, and only the victim can finish it. */
static void await_outcome(size_t length)
{
    if (is_killed()) {
        repeat_until(scene.receive.done, progress());
        assert_int_equal(scene.receive.status, UCS_ERR_IO_ERROR);
        return;
    }
    assert_false(scene.receive.done);
    victim_continue(&scene.victim);
    await_intact(length);
}

static void send_eager_and_trip(struct node *node, struct tw_endpoint *parent)
{
    victim_trip_on_page(payload);
    node_send(node, parent, &scene.send, TAG, payload, EAGER, false);
}

static void sender_writing_a_packet(void **state)
{
    begin(state);
    node_post(&scene.survivor, &scene.receive, TAG, UINT64_MAX, landing, LARGE);
    start_victim(send_eager_and_trip);
    repeat_until(victim_is_down(&scene.victim), progress());

    assert_bystander_is_served();
    assert_false(scene.receive.consumed);
    if (!is_killed()) {
        victim_continue(&scene.victim);
        await_intact(EAGER);
    }
    end();
}

/* It makes no call until the survivor has asked for the data, so it cannot assist instead. */
static void serve_and_trip(struct node *node, struct tw_endpoint *parent)
{
    const struct sn_header *header = node_nic(node)->port.inbox.header;

    victim_trip_on_page(payload + LARGE / 8);
    node_send(node, parent, &scene.send, TAG, payload, LARGE, true);
    repeat_until(atomic_load(&header->lanes[0].calls), usleep(100));
}

static void sender_serving_a_read(void **state)
{
    begin(state);
    node_post(&scene.survivor, &scene.receive, TAG, UINT64_MAX, landing, LARGE);
    start_victim(serve_and_trip);
    repeat_until(scene.receive.consumed, progress());
    repeat_until(victim_is_down(&scene.victim), usleep(100));

    assert_bystander_is_served();
    if (scene.fate.cross_memory && !is_killed())
        await_intact(LARGE); /* the survivor reads the rest by itself */
    else
        await_outcome(LARGE);
    end();
}

static void assist_and_trip(struct node *node, struct tw_endpoint *parent)
{
    victim_trip_on_cross_write();
    node_send(node, parent, &scene.send, TAG, payload, LARGE, true);
}

static void sender_holding_an_entry_of_the_list(void **state)
{
    begin(state);
    node_post(&scene.survivor, &scene.receive, TAG, UINT64_MAX, landing, LARGE);
    start_victim(assist_and_trip);
    repeat_until(victim_is_down(&scene.victim), usleep(100));

    /* A message with the same tag passes the claimed entry, and a cancel comes too late for it. */
    assert_int_equal(tw_receive_cancel(scene.survivor.transport, &scene.receive.context, false),
                     UCS_OK);
    exchange(&scene.bystander, &scene.from_bystander, &scene.survivor, TAG, EAGER);
    assert_true(scene.receive.consumed);
    assert_bystander_is_served();
    await_outcome(LARGE);
    end();
}

static void receive_and_trip(struct node *node, struct tw_endpoint *parent)
{
    struct sn_peer *source = node_nic(node)->port.links->peer;

    source->reach = SN_REACH_NONE; /* a direct read would fail at the page, not trip on it */
    victim_trip_on_page(landing);
    node_post(node, &scene.receive, TAG, UINT64_MAX, landing, LARGE);
    node_send_id(parent, BYSTANDER_TAG, 0);
    repeat_until(scene.receive.done, node_progress(node));
    node_send_id(parent, BYSTANDER_TAG, message_id(landing, scene.receive.length));
}

static uint32_t last_id;

static void note_id(TW_UNUSED struct node *node, TW_UNUSED uint64_t tag, uint32_t id)
{
    last_id = id;
}

static void send_to_tripping_receiver(size_t length)
{
    scene.survivor.on_unexpected = note_id;
    node_nic(&scene.survivor)->port.next_scan =
        UINT64_MAX; /* or it might fill the buffer for the victim */
    start_victim(receive_and_trip);
    repeat_until(scene.survivor.unexpected == 1, progress());
    assert_true(
        node_send(&scene.survivor, &scene.to_victim, &scene.send, TAG, payload, length, false));
}

static void await_receiver(void)
{
    if (is_killed()) {
        repeat_until(scene.survivor.failed_endpoints == 1,
                     (tw_endpoint_check(&scene.to_victim), progress()));
        assert_true(scene.send.done);
        assert_bystander_is_served();
        return;
    }
    victim_continue(&scene.victim);
    repeat_until(scene.survivor.unexpected == 2 && scene.send.done, progress());
    assert_int_equal(last_id, VICTIM_ID);
}

static void receiver_holding_its_lane_and_flooded(void **state)
{
    begin(state);
    send_to_tripping_receiver(EAGER);
    repeat_until(victim_is_down(&scene.victim), progress());
    node_nic(&scene.survivor)->port.next_scan = 0;

    repeat_until(node_send_id(&scene.to_victim, BYSTANDER_TAG, 0) != UCS_OK, (void)0);
    assert_bystander_is_served();
    await_receiver();
    end();
}

static void receiver_taking_a_read(void **state)
{
    begin(state);
    send_to_tripping_receiver(LARGE);

    repeat_until(victim_is_down(&scene.victim), progress());

    assert_bystander_is_served();
    if (scene.fate.cross_memory && !is_killed())
        repeat_until(scene.send.done, progress()); /* the survivor writes the rest by itself */
    await_receiver();
    end();
}

static size_t mixed_length(uint32_t id)
{
    static const size_t lengths[] = {MESSAGE_LEAST, 100, EAGER, 20000, 300000};

    return lengths[id % TW_COUNT(lengths)];
}

static void stream_mixed_sizes(struct node *node, struct tw_endpoint *parent)
{
    for (uint32_t id = 0; id < 1000000; id++) {
        message_fill(payload, mixed_length(id), id);
        repeat_until(node_send(node, parent, &scene.send, TAG, payload, mixed_length(id), true),
                     node_progress(node));
        repeat_until(scene.send.done, node_progress(node));
    }
}

static void sender_at_any_moment(void **state)
{
    static struct receive receives[64];
    static uint8_t landings[TW_COUNT(receives)][300000];
    uint64_t seed = tw_now();

    for (int round = 0; round < 4; round++) {
        const uint32_t before = random_below(&seed, TW_COUNT(receives) / 2);

        begin(state);
        for (size_t i = 0; i < TW_COUNT(receives); i++)
            node_post(&scene.survivor, &receives[i], TAG, UINT64_MAX,
                      memset(landings[i], 0xff, mixed_length(i)), sizeof(landings[i]));
        start_victim(stream_mixed_sizes);
        repeat_until(receives[before].consumed, (round % 2 ? usleep(100) : 0, progress()));
        kill(scene.victim.pid, scene.fate.signal);
        repeat_until(victim_is_down(&scene.victim), usleep(100));

        assert_bystander_is_served();
        if (!is_killed())
            victim_continue(&scene.victim);
        for (size_t i = 0; i < TW_COUNT(receives); i++) {
            if (is_killed() && !receives[i].done)
                tw_receive_cancel(scene.survivor.transport, &receives[i].context, false);
            repeat_until(receives[i].done, progress());
            if (is_killed() && receives[i].status != UCS_OK)
                continue;
            assert_int_equal(receives[i].length, mixed_length(i));
            assert_int_equal(message_id(landings[i], mixed_length(i)), i);
        }
        end();
    }
}

static struct fate fates[] = {{SIGSTOP, true}, {SIGKILL, true}, {SIGSTOP, false}, {SIGKILL, false}};

#define FATE_CASE(test, fate, words)                                                               \
    {                                                                                              \
#test ": " words, test, NULL, NULL, &fates[fate]                                           \
    }
#define SHARED(test) FATE_CASE(test, 0, "stopped, shared"), FATE_CASE(test, 1, "killed, shared")
#define BOTH(test)                                                                                 \
    SHARED(test), FATE_CASE(test, 2, "stopped, private"), FATE_CASE(test, 3, "killed, private")

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH(sender_writing_a_packet),
        BOTH(sender_serving_a_read),
        SHARED(sender_holding_an_entry_of_the_list),
        BOTH(receiver_holding_its_lane_and_flooded),
        BOTH(receiver_taking_a_read),
        BOTH(sender_at_any_moment),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
