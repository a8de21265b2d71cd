/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs of short puts and gets are offered together, and end in order whoever polls or stops. */

#include "softnic/offer.h"
#include "test/harness/two_nodes.h"
#include "test/harness/victim.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RUN = 40,
    SIZE = 2 * SN_OFFER_SIZE,
    POLLS = 1000,
};

static uint64_t words[RUN], fetched[RUN];
static uct_completion_t completion;
static size_t cross_calls; /* every cross-process copy starts by reading a key */
static struct timespec frozen_at;

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    cross_calls++;
    return syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

/* While the clock is frozen nobody loses patience, however busy the machine is. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    *tp = frozen_at;
    return frozen_at.tv_sec ? 0 : (int)syscall(SYS_clock_gettime, clock_id, tp);
}

static void progress_both(void)
{
    node_progress(&receiver);
    node_progress(&sender);
}

static bool is_flushed(struct tw_endpoint *to)
{
    return tw_endpoint_flush(to, 0, NULL) == UCS_OK;
}

/* An initiator offers early only to where its last WQE went. */
static void prepare(struct node *writer, struct tw_endpoint *to, const struct node *target)
{
    writer->transport->callbacks.flushes_puts = true;
    assert_int_equal(tw_put_short(to, words, 1, (uintptr_t)fetched, target->mr->rkey), UCS_OK);
    repeat_until(is_flushed(to), progress_both());
}

static void start(void)
{
    frozen_at.tv_sec = 0;
    prepare(&sender, &endpoint, &receiver);
    memset(words, 0, sizeof(words));
    memset(fetched, 0, sizeof(fetched));
    completion = (uct_completion_t){.count = 1};
    cross_calls = 0;
}

static void put_word(int index, uint64_t value, uint32_t rkey)
{
    assert_int_equal(tw_put_short(&endpoint, &value, sizeof(value), (uintptr_t)&words[index], rkey),
                     UCS_OK);
}

static ucs_status_t get(struct tw_endpoint *from, void *to, const void *source, size_t length)
{
    const uct_iov_t iov = {.buffer = to, .length = length, .memh = sender.mr, .count = 1};
    const ucs_status_t status =
        tw_get_zcopy(from, &iov, 1, (uintptr_t)source, receiver.mr->rkey, &completion);

    completion.count += status == UCS_INPROGRESS;
    return status;
}

static void put_run(void)
{
    for (int i = 0; i < RUN; i++)
        put_word(i, i + 1, receiver.mr->rkey);
}

static void assert_run_in(const uint64_t *run)
{
    for (int i = 0; i < RUN; i++)
        assert_int_equal(run[i], i + 1);
}

TEST(a_run_of_gets_takes_one_poll_of_its_source)
{
    start();
    clock_gettime(CLOCK_MONOTONIC, &frozen_at);
    for (int i = 0; i < RUN; i++) {
        words[i] = i + 1;
        assert_int_equal(get(&endpoint, &fetched[i], &words[i], sizeof(*words)), UCS_INPROGRESS);
    }
    node_progress(&sender);
    progress_both();
    assert_int_equal(completion.count, 1);
    assert_run_in(fetched);
    assert_int_equal(cross_calls, 0);
    frozen_at.tv_sec = 0;
}

TEST(a_run_of_puts_lands_by_its_targets_polls_alone)
{
    start();
    put_run();
    for (int i = 0; i < POLLS; i++)
        node_progress(&receiver);
    assert_run_in(words);
    assert_true(is_flushed(&endpoint));
    assert_int_equal(cross_calls, 0);
}

TEST(a_writer_that_never_has_to_wait_still_takes_its_targets_puts)
{
    static uint8_t from[SN_LONGEST_EARLY_OFFER], to[sizeof(from)];
    const uint64_t word = 7;
    struct tw_endpoint back;

    node_connect(&receiver, &back, sender.address);
    prepare(&receiver, &back, &sender);
    start();
    for (size_t room = SN_OFFER_RING; room >= sn_offer_size(sizeof(from));
         room -= sn_offer_size(sizeof(from))) {
        assert_int_equal(
            tw_put_short(&endpoint, from, sizeof(from), (uintptr_t)to, receiver.mr->rkey), UCS_OK);
        node_progress(&receiver);
    }
    assert_int_equal(tw_put_short(&back, &word, sizeof(word), (uintptr_t)words, sender.mr->rkey),
                     UCS_OK);
    assert_int_equal(words[0], 0);
    assert_int_equal(tw_put_short(&endpoint, from, sizeof(from), (uintptr_t)to, receiver.mr->rkey),
                     UCS_OK);
    assert_int_equal(words[0], word);
    repeat_until(is_flushed(&back) && is_flushed(&endpoint), progress_both());
    tw_endpoint_close(&back);
}

TEST(it_wakes_a_target_that_sleeps_and_lands_before_the_next_sleep)
{
    start();
    repeat_until(tw_transport_arm(receiver.transport) == UCS_OK, node_progress(&receiver));
    put_run();
    assert_true(node_is_woken(&receiver));
    repeat_until(tw_transport_arm(receiver.transport) == UCS_OK, node_progress(&receiver));
    assert_run_in(words);
}

TEST(it_lands_by_a_flush_alone_and_only_once)
{
    start();
    put_word(0, 99, receiver.mr->rkey);
    put_run();
    assert_true(is_flushed(&endpoint));
    assert_run_in(words);
    memset(words, 0, sizeof(words));
    for (int i = 0; i < POLLS; i++)
        progress_both();
    assert_int_equal(words[0] + words[RUN - 1], 0);
}

TEST(a_send_behind_it_is_taken_at_once_and_comes_after_the_data)
{
    start();
    put_run();
    assert_int_equal(node_send_id(&endpoint, 1, 1), UCS_OK);
    assert_run_in(words);
}

/* MPICH's MPI_Win_flush_local would no longer wait for that get. */
TEST(no_put_is_reported_done_before_an_earlier_get)
{
    start();
    assert_int_equal(get(&endpoint, fetched, words, sizeof(*words)), UCS_INPROGRESS);
    repeat_until(tw_put_short(&endpoint, words, 1, (uintptr_t)&words[1], receiver.mr->rkey) ==
                     UCS_OK,
                 progress_both());
    assert_int_equal(completion.count, 1);
}

TEST(nothing_behind_a_refused_put_lands)
{
    start();
    for (int i = 0; i < RUN; i++) {
        put_word(i, i + 1, receiver.mr->rkey + (i == 2));
        node_progress(&receiver);
    }
    for (int i = 0; i < POLLS; i++)
        node_progress(&receiver);
    repeat_until(sender.failed_endpoints == 1, progress_both());
    for (int i = 0; i < RUN; i++)
        assert_int_equal(words[i], i < 2 ? i + 1 : 0);
    tw_endpoint_close(&endpoint);

    node_connect(&sender, &endpoint, receiver.address);
    start();
    put_run();
    for (int i = 0; i < POLLS; i++)
        node_progress(&receiver);
    assert_run_in(words);
}

/* Each get must bring what the puts before it have left. One buffer serves all puts. */
static void mix_at_random(uint64_t seed)
{
    static uint8_t memory[SIZE], model[SIZE], payload[SIZE], got[RUN][SIZE], wanted[RUN][SIZE];
    const uint32_t eagerness = random_below(&seed, 4);
    uint32_t lengths[RUN] = {0};

    memcpy(model, memory, SIZE);
    for (int i = 0; i < RUN; i++) {
        const uint32_t length = 1 + random_below(&seed, 1 << random_below(&seed, 16));
        const uint32_t at = random_below(&seed, SIZE - length);

        if (random_below(&seed, 2)) {
            memset(payload, (int)random_below(&seed, 256), length);
            memcpy(model + at, payload, length);
            repeat_until(tw_put_short(&endpoint, payload, length, (uintptr_t)memory + at,
                                      receiver.mr->rkey) == UCS_OK,
                         progress_both());
        } else {
            memcpy(wanted[i], model + at, lengths[i] = length);
            repeat_until(get(&endpoint, got[i], memory + at, length) == UCS_INPROGRESS,
                         progress_both());
        }
        if (random_below(&seed, 3) < eagerness)
            node_progress(random_below(&seed, 4) ? &receiver : &sender);
    }
    repeat_until(is_flushed(&endpoint) && completion.count == 1, progress_both());
    assert_int_equal(completion.status, UCS_OK);
    assert_memory_equal(memory, model, SIZE);
    for (int i = 0; i < RUN; i++)
        assert_memory_equal(got[i], wanted[i], lengths[i]);
}

TEST(puts_and_gets_of_any_length_keep_their_order)
{
    start();
    for (uint64_t seed = 0; seed < 300; seed++)
        mix_at_random(seed);
}

TEST(so_they_do_where_the_kernel_refuses_to_copy_across)
{
    tear_down(NULL);
    node_open(&sender, NULL, false);
    node_open(&receiver, NULL, false);
    node_connect(&sender, &endpoint, receiver.address);
    puts_and_gets_of_any_length_keep_their_order(NULL);
    assert_int_equal(cross_calls, 0);
}

static struct shared {
    uint64_t words[(1 << 16) / sizeof(uint64_t)]; /* at least a page */
    atomic_bool is_ready;
} * shared;

static void trip_on_words(TW_UNUSED struct node *node, TW_UNUSED struct tw_endpoint *parent)
{
    victim_trip_on_page(shared->words);
    atomic_store(&shared->is_ready, true);
}

TEST(a_get_does_not_wait_for_a_source_that_has_stopped_with_it_in_hand)
{
    struct tw_endpoint to_victim;
    struct victim victim;
    bool is_ready = false;

    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    completion = (uct_completion_t){.count = 1};
    node_connect(&sender, &to_victim,
                 victim_start(&victim, (struct fate){SIGSTOP, true}, &sender, trip_on_words));
    repeat_until(atomic_load(&shared->is_ready), usleep(100));
    get(&to_victim, &is_ready, &shared->is_ready, 1);
    repeat_until(completion.count == 1, node_progress(&sender));
    assert_int_equal(completion.status, UCS_OK);

    assert_int_equal(get(&to_victim, fetched, shared->words, sizeof(*fetched)), UCS_INPROGRESS);
    repeat_until(victim_is_down(&victim), usleep(100));
    is_ready = false;
    get(&to_victim, &is_ready, &shared->is_ready, 1);
    repeat_until(completion.count == 1 || completion.status != UCS_OK, node_progress(&sender));
    assert_true(completion.status == UCS_OK && is_ready);
    tw_endpoint_close(&to_victim);
    victim_end(&victim);
    munmap(shared, sizeof(*shared));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_run_of_gets_takes_one_poll_of_its_source),
        CASE(a_run_of_puts_lands_by_its_targets_polls_alone),
        CASE(a_writer_that_never_has_to_wait_still_takes_its_targets_puts),
        CASE(it_wakes_a_target_that_sleeps_and_lands_before_the_next_sleep),
        CASE(it_lands_by_a_flush_alone_and_only_once),
        CASE(a_send_behind_it_is_taken_at_once_and_comes_after_the_data),
        CASE(no_put_is_reported_done_before_an_earlier_get),
        CASE(nothing_behind_a_refused_put_lands),
        CASE(puts_and_gets_of_any_length_keep_their_order),
        CASE(so_they_do_where_the_kernel_refuses_to_copy_across),
        CASE(a_get_does_not_wait_for_a_source_that_has_stopped_with_it_in_hand),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
