/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The timer's period on an oversubscribed core. The linker sends Tagwire's calls to the wrappers
 * here, so the tests set the clock and the process's use of the CPU, and fire the timer themselves.
 */

#include "test/harness/mlx4_ends.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <ucs/async/async_fwd.h>

#define USUAL  (5 * TW_MILLISECOND)
#define SLOW   (50 * TW_MILLISECOND)
#define DOZING (100 * TW_MILLISECOND)

/* What the owner did between two ticks. */
struct interval {
    bool polls;
    unsigned percent_of_core;
    unsigned preemptions;
    unsigned sleeps;
};

static const struct interval oversubscribed = {
    .polls = true, .percent_of_core = 24, .preemptions = 1};

static struct end *end;
static uint64_t now = TW_SECOND;
static uint64_t cpu_time;
static struct rusage usage;
static uint64_t period;
static ucs_async_event_cb_t on_tick;

#define WRAP(type, name, ...)                                                                      \
    __attribute__((visibility("default"))) type __wrap_##name(__VA_ARGS__);                        \
    type __wrap_##name(__VA_ARGS__)

/* Each look takes a moment, so that a loop that waits for the clock ends. */
WRAP(int, clock_gettime, TW_UNUSED clockid_t clock, struct timespec *time)
{
    now++;
    *time = (struct timespec){(time_t)(now / TW_SECOND), (long)(now % TW_SECOND)};
    return 0;
}

/* Half of the time is the kernel's. */
WRAP(int, getrusage, TW_UNUSED int who, struct rusage *result)
{
    const uint64_t half = cpu_time / 2;

    usage.ru_utime = usage.ru_stime =
        (struct timeval){(time_t)(half / TW_SECOND), (long)(half % TW_SECOND / TW_MICROSECOND)};
    *result = usage;
    return 0;
}

WRAP(int, timerfd_create, TW_UNUSED int clock, TW_UNUSED int flags)
{
    return eventfd(0, EFD_NONBLOCK);
}

WRAP(int, timerfd_settime, TW_UNUSED int fd, TW_UNUSED int flags, const struct itimerspec *time,
     TW_UNUSED struct itimerspec *old)
{
    period = time->it_interval.tv_sec * TW_SECOND + time->it_interval.tv_nsec;
    return 0;
}

WRAP(ucs_status_t, ucs_async_set_event_handler, TW_UNUSED ucs_async_mode_t mode, TW_UNUSED int fd,
     TW_UNUSED ucs_event_set_types_t events, ucs_async_event_cb_t callback,
     TW_UNUSED void *argument, TW_UNUSED void *async)
{
    on_tick = callback;
    return UCS_OK;
}

WRAP(ucs_status_t, ucs_async_remove_handler, TW_UNUSED int fd, TW_UNUSED int waits)
{
    return UCS_OK;
}

static uint64_t period_after(struct interval interval)
{
    if (interval.polls)
        end_poll(end);
    now += period;
    cpu_time += period * interval.percent_of_core / 100;
    usage.ru_nivcsw += interval.preemptions;
    usage.ru_nvcsw += interval.sleeps;
    assert_int_equal(eventfd_write(end->channel.timer.fd, 1), 0);
    on_tick(end->channel.timer.fd, UCS_EVENT_SET_EVREAD, &end->channel);
    return period;
}

static int set_up(TW_UNUSED void **state)
{
    const struct tw_settings settings = end_settings();
    struct tw_error error;

    usage = (struct rusage){0};
    end = end_open(&settings, NULL);
    assert_works(tw_rss_timer_start(&end->channel, &error), error);
    assert_int_equal(period, USUAL);
    period_after((struct interval){.polls = true}); /* the first tick has nothing to compare with */
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    end_close(end);
    return 0;
}

/* Long enough that totals since the start would give another answer than the last interval. */
static void expect_slow_until(struct interval interval)
{
    for (unsigned i = 0; i < 200; i++)
        assert_int_equal(period_after(oversubscribed), SLOW);
    for (unsigned i = 0; i < 200; i++)
        assert_int_equal(period_after(interval), USUAL);
    assert_int_equal(period_after(oversubscribed), SLOW);
}

TEST(it_is_slow_until_the_owner_gets_a_quarter_of_a_core)
{
    expect_slow_until((struct interval){.polls = true, .percent_of_core = 26, .preemptions = 1});
}

TEST(it_is_slow_until_the_owner_stops_polling)
{
    expect_slow_until((struct interval){.percent_of_core = 24, .preemptions = 1});
}

TEST(an_owner_that_gives_up_its_core_is_not_oversubscribed)
{
    expect_slow_until((struct interval){.polls = true, .preemptions = 1, .sleeps = 1});
    expect_slow_until((struct interval){.polls = true, .sleeps = 3});
}

TEST(a_slow_timer_still_ticks_eight_times_in_a_time_out)
{
    end->channel.options.timeout = 2 * SLOW;
    assert_int_equal(period_after(oversubscribed), 2 * SLOW / 8);
}

TEST(oversubscription_does_not_speed_up_a_dozing_timer)
{
    assert_true(tw_rss_channel_arm(&end->channel));
    period_after((struct interval){0});
    assert_int_equal(period_after((struct interval){0}), DOZING);
    assert_int_equal(period_after(oversubscribed), DOZING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(it_is_slow_until_the_owner_gets_a_quarter_of_a_core),
        CASE(it_is_slow_until_the_owner_stops_polling),
        CASE(an_owner_that_gives_up_its_core_is_not_oversubscribed),
        CASE(a_slow_timer_still_ticks_eight_times_in_a_time_out),
        CASE(oversubscription_does_not_speed_up_a_dozing_timer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
