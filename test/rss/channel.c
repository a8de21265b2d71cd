/* SPDX-License-Identifier: BSD-3-Clause */
/* The reliable channel under loss, silence, overrun and failing queues. */

#include "softnic/mlx4/model.h"
#include "test/harness/mlx4_ends.h"

#include <poll.h>
#include <sched.h>

#define TIMEOUT 0.25
#define HALF    (END_MEMORY / 2)

static struct end *a;
static struct end *b;

static void open_pair(struct tw_settings settings, const char *faults_of_a, const char *faults_of_b)
{
    a = end_open(&settings, faults_of_a);
    b = end_open(&settings, faults_of_b);
    ends_connect(a, b);
}

static struct tw_settings impatient(void)
{
    struct tw_settings settings = end_settings();

    settings.timeout = TIMEOUT;
    return settings;
}

static void close_pair(void)
{
    end_close(a);
    end_close(b);
}

static void start_timer(struct end *end)
{
    struct tw_error error;

    assert_works(tw_rss_timer_start(&end->channel, &error), error);
}

static uint64_t retransmits(void)
{
    return a->channel.counters.retransmits + b->channel.counters.retransmits;
}

static void exchange(unsigned count, size_t longest)
{
    const uint32_t goal = a->sent + count;
    uint64_t seed = 1;

    for (uint64_t deadline = 0; a->received < goal || b->received < goal;) {
        while (a->sent < goal && end_try_send(a, 4 + random_below(&seed, longest), false))
            continue;
        while (b->sent < goal && end_try_send(b, 4 + random_below(&seed, 64), false))
            continue;
        ends_poll(a, b, &deadline);
    }
    assert_int_equal(b->bytes_received, a->bytes_sent);
    assert_int_equal(a->bytes_received, b->bytes_sent);
}

/* Ends with A's last frame, so that no later one shows a loss. */
static void converse(size_t length)
{
    const unsigned goal = a->finished + 3;

    memset(b->memory + HALF, 0, length);
    memset(a->memory + HALF, 0, length);
    end_access(a, TW_RSS_WRITE, 7, b->memory + HALF, b->mr->rkey, length);
    end_access(a, TW_RSS_READ, HALF, b->memory + HALF, b->mr->rkey, length);
    ends_wait(a, b, end_try_send(a, 2000, true));
    ends_wait(a, b, a->finished == goal && b->received == a->sent);
    assert_memory_equal(a->memory + HALF, a->memory + 7, length);
    ends_wait(a, b, !tw_rss_flow_is_busy(b->flow));
}

TEST(without_loss_nothing_is_sent_twice)
{
    open_pair(end_settings(), NULL, NULL);
    exchange(5000, 8000);
    converse(100000);
    assert_int_equal(retransmits(), 0);
    assert_int_equal(tw_rss_queues_used(&b->channel.queues), 1);
    close_pair();
}

/* Short frames cross the wire without their headers, and must come out whole. */
TEST(short_frames_arrive_with_valid_checksums)
{
    struct tw_rss_arrival arrival = {0};

    open_pair(end_settings(), NULL, NULL);
    for (unsigned i = 0; i < 400; i++) {
        const size_t length = 4 + i / 10;
        struct tw_rss_transfer *transfer;

        assert_true(tw_rss_transfer_reserve(&a->channel));
        transfer = tw_rss_transfer_take(a->flow, TW_RSS_MESSAGE, NULL);
        memcpy(transfer->copied, &a->sent, 4);
        memcpy(transfer->copied + 4, a->memory + a->sent++ % 251, length - 4);
        transfer->length = transfer->copied_length = length;
        tw_rss_transfer_submit(transfer);

        tw_rss_channel_begin_poll(&b->channel);
        assert_true(tw_rss_queues_peek(&b->channel.queues, &arrival));
        assert_int_equal(arrival.length, sizeof(struct tw_rss_header) + length);
        assert_int_equal(
            tw_rss_frame_check(arrival.bytes, arrival.length, false, &b->channel.address),
            TW_RSS_VALID);
        end_poll(b);
        tw_rss_flow_acknowledge(b->flow);
        tw_rss_channel_end_poll(&b->channel);
        end_poll(a);
    }
    assert_int_equal(b->received, 400);
    assert_non_null(end_nic(b)->memos[0].target);
    close_pair();
}

TEST(any_one_frame_may_be_lost_the_last_included)
{
    struct tw_settings settings = end_settings();
    unsigned repaired = 0;

    settings.mtu = TW_RSS_MIN_MTU;
    for (unsigned side = 0; side < 2; side++) {
        for (unsigned victim = 1; victim <= 16; victim++) {
            char faults[16];

            snprintf(faults, sizeof(faults), "drop=%u", victim);
            open_pair(settings, side ? NULL : faults, side ? faults : NULL);
            converse(1500);
            repaired += retransmits() > 0;
            close_pair();
        }
    }
    /* A sends 3 + 1 + 4 numbered frames, and B 1 + 3. */
    assert_int_equal(repaired, 12);
}

TEST(heavy_faults_keep_order_and_data)
{
    struct tw_settings settings = end_settings();

    settings.mtu = 1500;
    open_pair(settings, "loss=10%,repeat=10%,reorder=10%,seed=1",
              "loss=10%,repeat=10%,reorder=10%,seed=2");
    exchange(1000, 8000);
    converse(100000);
    assert_true(retransmits() > 0 && b->channel.counters.duplicates > 0 &&
                b->channel.counters.out_of_order > 0);
    assert_int_equal(a->failed + b->failed + b->channel.counters.dropped[TW_RSS_MALFORMED], 0);
    close_pair();
}

static void skip_to(struct tw_rss_flow *flow, uint32_t sequence)
{
    flow->acked = flow->sent = flow->assigned = flow->repair = flow->repair_end = sequence;
    flow->expected = flow->reported = flow->swept = flow->probed = sequence;
    flow->limit = sequence + TW_RSS_MIN_WINDOW;
}

TEST(sequence_numbers_wrap)
{
    open_pair(end_settings(), "loss=5%,reorder=5%", "loss=5%,repeat=5%");
    skip_to(a->flow, UINT32_MAX - 200);
    skip_to(b->flow, UINT32_MAX - 200);
    exchange(500, 100);
    converse(100000);
    assert_true(retransmits() > 0 && a->flow->acked < 1000);
    close_pair();
}

TEST(silence_ends_in_an_error_after_few_probes)
{
    const uint64_t start = tw_now();

    open_pair(impatient(), NULL, NULL);
    assert_true(end_try_send(a, 8, false));
    ends_wait(a, NULL, a->failed);
    assert_int_equal(a->failure, UCS_ERR_ENDPOINT_TIMEOUT);
    assert_true(tw_now() - start >= TIMEOUT * TW_SECOND);
    assert_in_range(a->channel.counters.probes, 16, 24); /* without back-off, 500 */

    /* The peer hears of it when it comes back. */
    assert_true(end_try_send(b, 8, false));
    ends_wait(a, b, b->failed);
    assert_int_equal(b->failure, UCS_ERR_CONNECTION_RESET);
    close_pair();
}

TEST(a_path_that_loses_only_long_frames_times_out)
{
    open_pair(impatient(), NULL, NULL);
    /* The peer takes the message for too long, and answers every probe. */
    b->channel.options.max_message = 100;
    assert_true(end_try_send(a, 1000, false));
    ends_wait(a, b, a->failed);
    assert_int_equal(a->failure, UCS_ERR_ENDPOINT_TIMEOUT);
    assert_true(retransmits() > 0 && b->received == 0);
    close_pair();
}

TEST(a_receiver_that_computes_is_not_taken_for_dead)
{
    const uint64_t end = tw_now() + (uint64_t)(3 * TIMEOUT * TW_SECOND);
    cpu_set_t usual, one = {0};

    /* The timer's thread inherits this core, so a host that pauses a core pauses both ends. */
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof(usual), &usual), 0);
    assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
    open_pair(impatient(), "loss=1%", NULL);
    start_timer(b);
    end_access(a, TW_RSS_READ, HALF, b->memory, b->mr->rkey, HALF);
    ends_wait(a, NULL, (end_try_send(a, 100, false), a->finished == 1 && tw_now() > end));
    assert_memory_equal(a->memory + HALF, a->memory, HALF);
    /* One window waits at each end, and no more. */
    ends_wait(a, NULL, (end_try_send(a, 100, false), a->sent >= 2 * a->channel.options.window));
    assert_int_equal(a->sent, 2 * a->channel.options.window);
    ends_wait(a, b, b->received == a->sent);
    assert_int_equal(a->failed, 0);
    close_pair();
    assert_int_equal(sched_setaffinity(0, sizeof(usual), &usual), 0);
}

TEST(a_sender_that_computes_repairs_its_loss)
{
    open_pair(end_settings(), "drop=1", NULL);
    assert_true(end_try_send(a, 8, false));
    start_timer(a);
    ends_wait(b, NULL, b->received == 1);
    tw_rss_timer_stop(&a->channel);
    assert_int_equal(retransmits(), 1);
    close_pair();
}

TEST(a_sleeper_is_woken_by_a_time_out)
{
    open_pair(impatient(), NULL, NULL);
    assert_true(end_try_send(a, 8, false));
    ends_wait(a, NULL, tw_rss_channel_arm(&a->channel));
    start_timer(a);
    assert_int_equal(poll(&(struct pollfd){a->channel.event_fd, POLLIN, 0}, 1, 60000), 1);
    end_poll(a);
    assert_int_equal(a->failed, 1);
    close_pair();
}

TEST(a_dozing_timer_still_answers)
{
    open_pair(end_settings(), NULL, NULL);
    ends_wait(b, NULL, tw_rss_channel_arm(&b->channel));
    start_timer(b);
    ends_wait(a, NULL, __atomic_load_n(&b->channel.timer.dozes, __ATOMIC_RELAXED));
    assert_true(end_try_send(a, 8, true));
    ends_wait(a, NULL, a->finished == 1);
    close_pair();
}

TEST(room_that_the_timer_has_made_keeps_the_owner_awake)
{
    open_pair(end_settings(), NULL, NULL);
    assert_true(end_try_send(a, 8, false));
    ends_wait(b, NULL, (tw_rss_channel_poll(&a->channel), a->channel.requests == 0));
    assert_false(tw_rss_channel_arm(&a->channel));
    close_pair();
}

TEST(a_reader_that_goes_away_is_reported)
{
    open_pair(impatient(), NULL, NULL);
    end_access(b, TW_RSS_READ, HALF, a->memory, a->mr->rkey, HALF);
    ends_wait(a, NULL, a->failed);
    assert_int_equal(a->failure, UCS_ERR_ENDPOINT_TIMEOUT);
    close_pair();
}

TEST(a_reply_needs_its_local_key)
{
    open_pair(end_settings(), NULL, NULL);
    memset(a->memory + HALF, 0, 2);
    a->mr->lkey ^= 1;
    end_access(a, TW_RSS_READ, HALF, b->memory, b->mr->rkey, 1000);
    a->mr->lkey ^= 1;
    ends_wait(a, b, a->failed);
    assert_int_equal(a->memory[HALF + 1], 0);
    close_pair();
}

TEST(closing_drains_what_is_unacknowledged)
{
    open_pair(end_settings(), "loss=30%,seed=5", NULL);
    start_timer(b);
    while (a->sent < 40)
        assert_true(end_try_send(a, 1000, true));
    end_shut_down(a);
    assert_int_equal(a->finished, 40);
    ends_wait(b, NULL, b->received == 40);
    close_pair();
}

#define SENDERS 12

static void open_senders(struct end *senders[SENDERS])
{
    struct tw_settings settings = end_settings();

    strcpy(settings.rss_queues, "1");
    settings.rx_depth = 64;
    b = end_open(&settings, NULL);
    for (size_t i = 0; i < SENDERS; i++) {
        senders[i] = end_open(&settings, NULL);
        end_connect(senders[i], &b->channel.address);
    }
}

static void flood(struct end *senders[SENDERS], uint32_t most)
{
    for (size_t i = 0; i < SENDERS; i++) {
        while (senders[i]->sent < most && end_try_send(senders[i], 100, false))
            continue;
        end_poll(senders[i]);
    }
}

static void close_senders(struct end *senders[SENDERS])
{
    for (size_t i = 0; i < SENDERS; i++)
        end_close(senders[i]);
    end_close(b);
}

TEST(senders_that_overrun_one_queue_lose_nothing)
{
    struct end *senders[SENDERS];

    open_senders(senders);
    for (uint64_t deadline = 0; b->received < 200 * SENDERS;) {
        flood(senders, 200);
        sn_mlx4_step_paced(end_nic(b), SN_MLX4_UNPACED); /* as a real port receives */
        ends_poll(b, NULL, &deadline);
    }
    assert_true(end_nic(b)->counters.no_buffer > 0);
    close_senders(senders);
}

TEST(the_software_nic_overruns_no_queue_and_starves_no_sender)
{
    struct end *senders[SENDERS];

    open_senders(senders);
    for (unsigned round = 0; round < 40 * SENDERS; round++) {
        flood(senders, UINT32_MAX);
        end_poll(b);
    }
    assert_int_equal(end_nic(b)->counters.no_buffer, 0);
    for (size_t i = 0; i < SENDERS; i++)
        assert_true(senders[i]->flow->acked > b->received / SENDERS / 4);
    close_senders(senders);
}

TEST(late_answers_make_a_channel_patient_until_a_frame_is_lost)
{
    open_pair(end_settings(), NULL, NULL);
    while (a->channel.patience < 4 * TW_RSS_LEAST_PATIENCE) {
        const uint64_t probes = a->channel.counters.probes;

        assert_true(a->sent < 100 && end_try_send(a, 8, false));
        ends_wait(a, NULL, a->channel.counters.probes > probes);
        ends_wait(a, b, !tw_rss_flow_is_busy(a->flow) && !a->flow->is_watched);
    }
    assert_int_equal(retransmits(), 0);

    end_nic(b)->rules->target->is_ready = false;
    assert_true(end_try_send(a, 8, false));
    end_poll(b);
    end_nic(b)->rules->target->is_ready = true;
    ends_wait(a, b, retransmits() > 0);
    assert_int_equal(a->channel.patience, TW_RSS_LEAST_PATIENCE);
    close_pair();
}

TEST(a_failed_receive_queue_is_reset)
{
    struct tw_mlx4_context *context;
    struct tw_error error;

    open_pair(end_settings(), NULL, NULL);
    exchange(100, 100);
    context = b->channel.context;
    for (unsigned i = 0; i < b->channel.queues.count; i++)
        assert_works(
            context->ops->modify_wq(context, &b->channel.queues.wqs[i], IBV_WQS_ERR, &error),
            error);
    exchange(1000, 100);
    assert_int_equal(b->channel.queues.resets, b->channel.queues.count);
    close_pair();
}

TEST(a_bad_local_key_fails_only_its_flow)
{
    const struct tw_settings settings = end_settings();
    struct end *other = end_open(&settings, NULL);

    open_pair(settings, NULL, NULL);
    end_connect(a, &other->channel.address);
    a->mr->lkey ^= 1;
    assert_true(end_try_send(a, 1000, true));
    a->mr->lkey ^= 1;
    ends_connect(a, b);
    a->bytes_sent = a->sent = 0;
    exchange(100, 1000);
    ends_wait(a, b, a->failed);
    assert_int_equal(a->failure, UCS_ERR_INVALID_ADDR);
    assert_int_equal(a->channel.sender.resets, 1);
    end_close(other);
    close_pair();
}

TEST(a_key_withdrawn_in_mid_read_is_refused)
{
    struct tw_settings settings = end_settings();

    settings.mtu = TW_RSS_MIN_MTU;
    open_pair(settings, NULL, NULL);
    struct tw_mr *mr = must_register(b->device, b->memory, HALF, IBV_ACCESS_REMOTE_READ);
    end_access(a, TW_RSS_READ, HALF, b->memory, mr->rkey, HALF);
    ends_wait(a, b, a->flow->incoming.offset > 0);
    b->device->ops->deregister_memory(b->device, mr);
    ends_wait(a, b, a->failed);
    assert_int_equal(a->failure, UCS_ERR_INVALID_ADDR);
    converse(1000);
    close_pair();
}

TEST(nothing_behind_a_refused_request_takes_effect)
{
    open_pair(end_settings(), "loss=20%,reorder=20%", NULL);
    memset(b->memory + HALF, 0, HALF);
    end_access(a, TW_RSS_WRITE, 1, b->memory + HALF, b->mr->rkey ^ 1, 8);
    end_access(a, TW_RSS_WRITE, 1, b->memory + HALF, b->mr->rkey, 20000);
    assert_true(end_try_send(a, 8, false));
    ends_wait(a, b, !tw_rss_flow_is_busy(a->flow));
    assert_int_equal(a->failed, 2);
    assert_int_equal(b->memory[HALF] + b->memory[HALF + 19999] + b->received, 0);
    assert_int_equal(b->channel.counters.refused, 1);

    a->flow->generation++;
    a->bytes_sent = a->sent = 0;
    converse(1000);
    close_pair();
}

/* Gives B's NIC a message of 4 bytes that starts A's flow, and returns the drops of a kind. */
static uint64_t drops_after(struct tw_rss_header header, size_t spoiled,
                            enum tw_rss_verdict verdict)
{
    uint8_t frame[sizeof(header) + 4] = {0};

    header.ip.length = htobe16(sizeof(frame) - ETH_HLEN);
    header.udp.length = htobe16(sizeof(frame) - ETH_HLEN - sizeof(header.ip));
    header.kind |= TW_RSS_MESSAGE;
    memcpy(frame, &header, sizeof(header));
    sn_mlx4_checksums_fill(frame, sizeof(frame), UINT32_MAX);
    frame[spoiled] ^= spoiled != 0;
    sn_mlx4_steer(end_nic(b), frame, sizeof(frame), false, &(uint32_t){0});
    end_poll(b);
    return b->channel.counters.dropped[verdict];
}

TEST(frames_that_do_not_belong_are_dropped_and_counted)
{
    open_pair(end_settings(), NULL, NULL);
    const struct tw_rss_header good = a->flow->header;
    struct tw_rss_header bad[] = {good, good, good, good, good};

    bad[0].receiver_id ^= 1;
    assert_int_equal(drops_after(bad[0], 0, TW_RSS_STALE), 1);
    bad[1].version++;
    assert_int_equal(drops_after(bad[1], 0, TW_RSS_FOREIGN), 1);
    bad[2].sender_id ^= 1; /* a stranger, in mid-stream */
    bad[2].sequence = htobe32(100);
    assert_int_equal(drops_after(bad[2], 0, TW_RSS_FOREIGN), 2);
    bad[3].kind = 0x40;
    assert_int_equal(drops_after(bad[3], 0, TW_RSS_MALFORMED), 1);
    bad[4].ack = htobe32(5);
    assert_int_equal(drops_after(bad[4], 0, TW_RSS_MALFORMED), 2);
    assert_int_equal(drops_after(good, sizeof(good), TW_RSS_MALFORMED), 3);
    assert_int_equal(drops_after(good, offsetof(struct tw_rss_header, ip.id), TW_RSS_MALFORMED), 4);
    assert_int_equal(b->received, 0);
    assert_int_equal(drops_after(good, 0, TW_RSS_MALFORMED), 4);
    assert_int_equal(b->received, 1);
    close_pair();
}

TEST(peers_of_different_mtus_refuse_each_other)
{
    struct tw_settings settings = end_settings();
    struct tw_error error;

    a = end_open(&settings, NULL);
    settings.mtu = 1500;
    b = end_open(&settings, NULL);
    assert_null(tw_rss_flow_get(&a->channel, &b->channel.address, &error));
    assert_non_null(strstr(error.text, "the peer's MTU is 1500 and ours is 9000"));
    close_pair();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_loss_nothing_is_sent_twice),
        cmocka_unit_test(short_frames_arrive_with_valid_checksums),
        cmocka_unit_test(any_one_frame_may_be_lost_the_last_included),
        cmocka_unit_test(heavy_faults_keep_order_and_data),
        cmocka_unit_test(sequence_numbers_wrap),
        cmocka_unit_test(silence_ends_in_an_error_after_few_probes),
        cmocka_unit_test(a_path_that_loses_only_long_frames_times_out),
        cmocka_unit_test(a_receiver_that_computes_is_not_taken_for_dead),
        cmocka_unit_test(a_sender_that_computes_repairs_its_loss),
        cmocka_unit_test(a_sleeper_is_woken_by_a_time_out),
        cmocka_unit_test(a_dozing_timer_still_answers),
        cmocka_unit_test(room_that_the_timer_has_made_keeps_the_owner_awake),
        cmocka_unit_test(a_reader_that_goes_away_is_reported),
        cmocka_unit_test(a_reply_needs_its_local_key),
        cmocka_unit_test(closing_drains_what_is_unacknowledged),
        cmocka_unit_test(senders_that_overrun_one_queue_lose_nothing),
        cmocka_unit_test(the_software_nic_overruns_no_queue_and_starves_no_sender),
        cmocka_unit_test(late_answers_make_a_channel_patient_until_a_frame_is_lost),
        cmocka_unit_test(a_failed_receive_queue_is_reset),
        cmocka_unit_test(a_bad_local_key_fails_only_its_flow),
        cmocka_unit_test(a_key_withdrawn_in_mid_read_is_refused),
        cmocka_unit_test(nothing_behind_a_refused_request_takes_effect),
        cmocka_unit_test(frames_that_do_not_belong_are_dropped_and_counted),
        cmocka_unit_test(peers_of_different_mtus_refuse_each_other),
    };

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
