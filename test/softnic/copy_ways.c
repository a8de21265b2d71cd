/* SPDX-License-Identifier: BSD-3-Clause */
/* Each way to copy moves the right bytes, with the system calls that it should, whoever stops. */

#include "softnic/assist.h"
#include "softnic/pull.h"
#include "test/harness/victim.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LENGTH = 600001,
    POLLS = 100,
};

static struct node near, far; /* NEAR reads from FAR, or writes to it */
static struct tw_endpoint to_near, to_far;
static uint8_t payload[LENGTH], landing[LENGTH];
static struct receive receive;
static struct send outgoing;
static struct victim victim;
static atomic_bool *victim_is_done;

static size_t read_bytes, read_calls; /* every cross-process copy starts by reading a key */
static void (*during_read)(void), (*on_next_tick)(void);
static struct timespec frozen_at;
static bool far_polls_on_each_tick;
static const uint8_t *far_leaves_at; /* once this byte is set, FAR polls no more and time goes on */
static bool thaws_with_victim;       /* time goes on once the victim is down */

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    read_calls++;
    if (rvec->iov_len > sizeof(struct sn_region)) {
        read_bytes += rvec->iov_len;
        if (during_read)
            during_read();
    }
    return syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

/* While the clock is frozen nobody loses patience, however busy the machine is. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    void (*hook)(void) = on_next_tick;

    on_next_tick = NULL;
    if (hook)
        hook();
    if (far_polls_on_each_tick) {
        far_polls_on_each_tick = false;
        node_progress(&far);
        far_polls_on_each_tick = !far_leaves_at || *far_leaves_at == 0;
        if (!far_polls_on_each_tick)
            frozen_at.tv_sec = 0;
    }
    if (thaws_with_victim && victim_is_down(&victim))
        frozen_at.tv_sec = 0;
    *tp = frozen_at;
    return frozen_at.tv_sec ? 0 : (int)syscall(SYS_clock_gettime, clock_id, tp);
}

static void freeze(void)
{
    clock_gettime(CLOCK_MONOTONIC, &frozen_at);
}

static int set_up(TW_UNUSED void **state)
{
    node_open(&near, NULL, true);
    node_open(&far, NULL, true);
    node_connect(&far, &to_near, near.address);
    node_connect(&near, &to_far, far.address);
    message_fill(payload, LENGTH, 1);
    memset(landing, 0, LENGTH);
    read_bytes = 0;
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    frozen_at.tv_sec = 0;
    during_read = on_next_tick = NULL;
    far_polls_on_each_tick = thaws_with_victim = false;
    far_leaves_at = NULL;
    node_close(&near);
    node_close(&far);
    return 0;
}

static void post(enum sn_copy_way way)
{
    node_nic(&near)->port.read_chooser.forced = way;
    node_post(&near, &receive, 1, UINT64_MAX, landing, LENGTH);
}

static void poll_far(void)
{
    node_progress(&far);
}

/* Returns how much of the message its reader has read across. */
static size_t transfer(enum sn_copy_way way)
{
    freeze();
    post(way);
    assert_true(node_send(&far, &to_near, &outgoing, 1, payload, LENGTH, true));
    for (int i = 0; i < POLLS; i++, poll_far())
        node_progress(&near);
    assert_true(receive.done && receive.status == UCS_OK && outgoing.done);
    assert_int_equal(message_id(landing, LENGTH), 1);
    return read_bytes;
}

TEST(the_staged_way_reads_nothing_across)
{
    assert_int_equal(transfer(SN_COPY_STAGED), 0);
}

TEST(a_reader_that_finds_the_staging_areas_taken_reads_the_rest_across)
{
    static struct sn_pull another_readers = {.state = SN_PULL_ASKED};

    for (int i = 0; i < SN_STAGING_AREAS; i++)
        node_nic(&far)->port.staging[i] = (struct sn_staging){&another_readers, SN_PULL_ASKED};
    assert_int_equal(transfer(SN_COPY_STAGED), LENGTH - SN_SPARE_STAGING_SIZE);
}

TEST(the_direct_way_reads_it_all)
{
    during_read = poll_far;
    assert_int_equal(transfer(SN_COPY_DIRECT), LENGTH);
}

TEST(the_shared_way_leaves_half_to_a_source_that_polls)
{
    during_read = poll_far;
    assert_int_equal(transfer(SN_COPY_SHARED), LENGTH / 2);
}

TEST(the_shared_way_does_not_wait_for_one_that_is_busy)
{
    assert_int_equal(transfer(SN_COPY_SHARED), LENGTH);
}

static void poll_far_once(void)
{
    during_read = NULL;
    poll_far();
}

/* The source makes no call until its reader has lost patience and begun to read. */
static void start_without_source(void)
{
    post(SN_COPY_AUTO);
    assert_true(node_send(&far, &to_near, &outgoing, 1, payload, LENGTH, true));
    repeat_until(read_bytes > 0, node_progress(&near));
    freeze();
}

/* Returns the offset from which the source has staged the message. */
static size_t transfer_with_late_source(uint32_t id)
{
    message_fill(payload, LENGTH, id);
    frozen_at.tv_sec = 0;
    read_bytes = 0;
    during_read = poll_far_once;
    start_without_source();
    for (int i = 0; i < POLLS; i++, node_progress(&near))
        poll_far();
    assert_true(receive.done && receive.status == UCS_OK && outgoing.done);
    assert_memory_equal(landing, payload, LENGTH);
    return read_bytes;
}

TEST(a_source_that_comes_late_stages_the_rest)
{
    assert_in_range(transfer_with_late_source(1), 1, LENGTH / 2);
}

TEST(the_rest_does_not_get_the_head_start_of_an_earlier_message_with_its_range)
{
    const size_t offset = transfer_with_late_source(1), rest = LENGTH - offset;

    post(SN_COPY_DIRECT);
    assert_true(node_send(&far, &to_near, &outgoing, 1, payload + offset, rest, true));
    repeat_until(receive.done && outgoing.done, (node_progress(&near), poll_far()));
    assert_int_equal(node_nic(&far)->port.head_start.length, rest);
    assert_int_equal(transfer_with_late_source(2), offset);
}

static unsigned fences;

static void count_fences_of_far(void)
{
    const struct sn_header *header = node_nic(&near)->port.inbox.header;

    sn_assist(node_nic(&far)->port.links);
    fences += atomic_load(&header->assistance) != SN_ASSISTANCE_NONE;
}

TEST(a_source_does_not_interrupt_a_reader_that_is_copying)
{
    during_read = count_fences_of_far;
    assert_int_equal(transfer(SN_COPY_DIRECT), LENGTH);
    assert_int_equal(fences, 0);
}

static void send_and_trip(struct node *node, struct tw_endpoint *parent)
{
    node_nic(node)->port.next_scan = UINT64_MAX; /* so that it does not assist */
    victim_trip_on_cross_write();
    node_send(node, parent, &outgoing, 1, payload, LENGTH, true);
    repeat_until(outgoing.done, node_progress(node));
    repeat_until(victim_has_tripped(), node_progress(node));
    atomic_store(victim_is_done, true);
}

static void await_victim(void)
{
    repeat_until(victim_is_down(&victim), usleep(100));
    during_read = NULL;
}

static const void *start_victim(victim_script *script)
{
    victim_is_done =
        victim_is_done ?: mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    atomic_store(victim_is_done, false);
    return victim_start(&victim, (struct fate){SIGSTOP, true}, &near, script);
}

/* The source stops just before it writes its half, and the reader finishes its own. */
static void share_with_victim(void)
{
    start_victim(send_and_trip);
    post(SN_COPY_SHARED);
    during_read = await_victim;
    repeat_until(receive.consumed, node_progress(&near));
    assert_false(receive.done);
}

static void finish_victim(void)
{
    victim_continue(&victim);
    repeat_until(atomic_load(victim_is_done), usleep(100));
    victim_end(&victim);
}

TEST(a_source_that_finishes_last_needs_nothing_from_its_reader)
{
    share_with_victim();
    finish_victim();
    repeat_until(receive.done, node_progress(&near));
    assert_int_equal(message_id(landing, LENGTH), 1);
    assert_int_equal(read_bytes, LENGTH / 2);
}

TEST(a_source_that_stays_stopped_loses_its_half_and_never_writes_it)
{
    share_with_victim();
    repeat_until(receive.done, node_progress(&near));
    assert_int_equal(message_id(landing, LENGTH), 1);
    message_fill(landing, LENGTH, 2);
    finish_victim();
    assert_int_equal(message_id(landing, LENGTH), 2);
}

TEST(a_source_that_dies_fails_the_receive)
{
    share_with_victim();
    victim_end(&victim);
    repeat_until(receive.done, node_progress(&near));
    assert_int_not_equal(receive.status, UCS_OK);
}

static void put(size_t length, uint32_t rkey)
{
    static uct_completion_t completion;
    const uct_iov_t iov = {.buffer = payload, .length = length, .memh = near.mr, .count = 1};

    completion = (uct_completion_t){.count = 2};
    assert_int_equal(tw_put_zcopy(&to_far, &iov, 1, (uintptr_t)landing, rkey, &completion),
                     UCS_INPROGRESS);
    for (int i = 0; i < POLLS && completion.count > 1; i++)
        node_progress(&near);
    assert_int_equal(completion.count, 1);
    assert_int_equal(completion.status == UCS_OK, rkey == far.mr->rkey);
}

static void start_offers(void)
{
    freeze();
    far_polls_on_each_tick = true;
    put(1, far.mr->rkey); /* the first finds out whether the kernel allows cross-process copies */
    read_calls = 0;
}

TEST(a_small_put_to_a_target_that_polls_makes_no_system_call)
{
    start_offers();
    for (size_t length = MESSAGE_LEAST; length <= SN_OFFER_SIZE; length *= 2) {
        message_fill(payload, length, length);
        put(length, far.mr->rkey);
        assert_int_equal(message_id(landing, length), length);
        assert_int_equal(landing[length], 0);
    }
    assert_int_equal(read_calls, 0);
}

TEST(nor_does_a_long_one)
{
    const size_t lengths[] = {SN_OFFER_SIZE + 1, 2 * SN_OFFER_SIZE, 3 * SN_OFFER_SIZE, LENGTH - 1};

    start_offers();
    for (size_t i = 0; i < TW_COUNT(lengths); i++) {
        message_fill(payload, LENGTH, i);
        put(lengths[i], far.mr->rkey);
        assert_memory_equal(landing, payload, lengths[i]);
        assert_int_equal(landing[lengths[i]], 0);
    }
    assert_int_equal(read_calls, 0);
}

TEST(long_puts_try_the_direct_way_and_can_be_kept_from_either)
{
    struct sn_chooser *chooser = &node_nic(&near)->port.write_chooser;
    const enum sn_copy_way ways[] = {SN_COPY_STAGED, SN_COPY_DIRECT, SN_COPY_AUTO};
    const size_t puts = 32, least[] = {0, puts, 1}, most[] = {0, puts, puts / 4};

    start_offers();
    for (size_t i = 0; i < TW_COUNT(ways); i++) {
        chooser->forced = ways[i];
        read_calls = 0;
        for (size_t n = 0; n < puts; n++) {
            message_fill(payload, LENGTH, n);
            put(LENGTH, far.mr->rkey);
            assert_int_equal(message_id(landing, LENGTH), n);
        }
        assert_in_range(read_calls, least[i], most[i]);
    }
}

TEST(a_long_put_past_the_end_of_its_key_writes_nothing)
{
    static const uint8_t zeros[LENGTH];
    struct tw_mr *mr = must_register(far.device, landing, LENGTH - 1,
                                     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

    start_offers();
    landing[0] = 0;
    put(LENGTH, mr->rkey);
    assert_memory_equal(landing, zeros, LENGTH);
    assert_int_equal(read_calls, 0);
    far.device->ops->deregister_memory(far.device, mr);
    tw_endpoint_close(&to_far);
}

TEST(a_target_that_stops_polling_gets_the_rest_of_a_put_across)
{
    start_offers();
    far_leaves_at = &landing[SN_OFFER_SIZE - 1];
    put(LENGTH, far.mr->rkey);
    assert_int_equal(message_id(landing, LENGTH), 1);
    assert_int_equal(read_calls, 1);
    assert_false(far_polls_on_each_tick);
}

static uint64_t crossing_word;

/* NEAR is in the call that waits for its own put. Its offer can be taken only from within this. */
static void put_from_far(void)
{
    const uint64_t value = 7;

    frozen_at.tv_sec = 0;
    assert_int_equal(
        tw_put_short(&to_near, &value, sizeof(value), (uintptr_t)&crossing_word, near.mr->rkey),
        UCS_OK);
    assert_int_equal(message_id(landing, 64), 1);
}

TEST(a_writer_that_waits_for_its_target_takes_the_targets_put)
{
    start_offers();
    far_polls_on_each_tick = false;
    on_next_tick = put_from_far;
    put(64, far.mr->rkey);
    assert_int_equal(crossing_word, 7);
}

static uint8_t *shared_landing;

static void trip_on_landing(TW_UNUSED struct node *node, TW_UNUSED struct tw_endpoint *parent)
{
    victim_trip_on_page(shared_landing);
    atomic_store(victim_is_done, true);
}

TEST(the_end_of_a_put_does_not_pass_a_target_that_is_stopped_in_mid_copy)
{
    const uct_iov_t iov = {.buffer = payload, .length = LENGTH, .memh = near.mr, .count = 1};
    uct_completion_t completion = {.count = 2};
    struct tw_endpoint to_victim;

    shared_landing = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    node_connect(&near, &to_victim, start_victim(trip_on_landing));
    repeat_until(atomic_load(victim_is_done), usleep(100));
    freeze();
    thaws_with_victim = true;
    assert_int_equal(
        tw_put_zcopy(&to_victim, &iov, 1, (uintptr_t)shared_landing, near.mr->rkey, &completion),
        UCS_INPROGRESS);
    node_progress(&near);
    assert_int_equal(completion.count, 2);
    assert_int_equal(*(const uint64_t *)(shared_landing + LENGTH / 8 * 8 - 8), 0);
    victim_continue(&victim);
    repeat_until(completion.count == 1, node_progress(&near));
    assert_int_equal(completion.status, UCS_OK);
    assert_int_equal(message_id(shared_landing, LENGTH), 1);
    tw_endpoint_close(&to_victim);
    victim_end(&victim);
    munmap(shared_landing, LENGTH);
}

TEST(a_target_checks_the_key_of_a_small_put)
{
    start_offers();
    put(64, far.mr->rkey + 1);
    assert_int_equal(landing[63], 0);
    assert_int_equal(read_calls, 0);
    tw_endpoint_close(&to_far); /* once its failure is reported, the transport forgets it */
}

TEST(a_put_to_a_target_that_computes_lands_at_once_and_only_once)
{
    for (uint64_t value = 1; value <= 200; value++) {
        static uint64_t word;

        assert_int_equal(
            tw_put_short(&to_far, &value, sizeof(value), (uintptr_t)&word, far.mr->rkey), UCS_OK);
        assert_int_equal(word, value);
        word = 0;
        node_progress(&near);
        poll_far();
        assert_int_equal(word, 0);
    }
    assert_int_equal(node_nic(&near)->port.links->offers.backoff.silences,
                     SN_TOLERATED_SILENCES + SN_BACKOFF_DOUBLINGS);
}

TEST(a_small_get_from_a_target_that_polls_makes_no_system_call)
{
    const uct_iov_t iov = {.buffer = landing, .length = 64, .memh = near.mr, .count = 1};
    uct_completion_t completion = {.count = 2};

    start_offers();
    assert_int_equal(tw_get_zcopy(&to_far, &iov, 1, (uintptr_t)payload, far.mr->rkey, &completion),
                     UCS_INPROGRESS);
    for (int i = 0; i < POLLS; i++, poll_far())
        node_progress(&near);
    assert_int_equal(completion.count, 1);
    assert_int_equal(message_id(landing, 64), 1);
    assert_int_equal(read_calls, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_staged_way_reads_nothing_across),
        CASE(a_reader_that_finds_the_staging_areas_taken_reads_the_rest_across),
        CASE(the_direct_way_reads_it_all),
        CASE(the_shared_way_leaves_half_to_a_source_that_polls),
        CASE(the_shared_way_does_not_wait_for_one_that_is_busy),
        CASE(a_source_that_comes_late_stages_the_rest),
        CASE(the_rest_does_not_get_the_head_start_of_an_earlier_message_with_its_range),
        CASE(a_source_does_not_interrupt_a_reader_that_is_copying),
        CASE(a_source_that_finishes_last_needs_nothing_from_its_reader),
        CASE(a_source_that_stays_stopped_loses_its_half_and_never_writes_it),
        CASE(a_source_that_dies_fails_the_receive),
        CASE(a_small_put_to_a_target_that_polls_makes_no_system_call),
        CASE(nor_does_a_long_one),
        CASE(long_puts_try_the_direct_way_and_can_be_kept_from_either),
        CASE(a_long_put_past_the_end_of_its_key_writes_nothing),
        CASE(a_target_that_stops_polling_gets_the_rest_of_a_put_across),
        CASE(a_writer_that_waits_for_its_target_takes_the_targets_put),
        CASE(the_end_of_a_put_does_not_pass_a_target_that_is_stopped_in_mid_copy),
        CASE(a_target_checks_the_key_of_a_small_put),
        CASE(a_put_to_a_target_that_computes_lands_at_once_and_only_once),
        CASE(a_small_get_from_a_target_that_polls_makes_no_system_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
