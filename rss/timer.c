/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a channel from UCX's async thread while its owner makes no calls. */

#include "rss/internal.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <ucs/async/async_fwd.h>
#include <unistd.h>

#define PERIOD            (5 * TW_MILLISECOND)
#define CROWDED_PERIOD    (50 * TW_MILLISECOND)
#define DOZING_PERIOD     (100 * TW_MILLISECOND)
#define DOZES_PER_TIMEOUT 8
#define LONGEST_VISIT     (2 * TW_MILLISECOND)
#define PATIENCE          (50 * TW_MICROSECOND)

/* A process that is preempted and gets less than this part of a core is one of a crowd. */
#define CROWD 4

static void set_period(const struct tw_rss_channel *channel, uint64_t period)
{
    const struct timespec time = {
        .tv_nsec = (long)tw_min(period, channel->options.timeout / DOZES_PER_TIMEOUT)};

    timerfd_settime(channel->timer_fd, 0, &(struct itimerspec){time, time}, NULL);
}

/* It never stops: an owner that has armed the channel may go on to compute, not to sleep. */
void tw_rss_timer_adjust(struct tw_rss_channel *channel)
{
    const bool may_doze = channel->is_armed && !channel->watched;

    if (may_doze != channel->timer_dozes && channel->timer_fd >= 0)
        set_period(channel, may_doze ? DOZING_PERIOD : PERIOD);
    channel->timer_dozes = may_doze;
}

/* Stays while a peer keeps answering, or a transfer would move one window per period. */
static void visit(struct tw_rss_channel *channel)
{
    const uint64_t start = tw_now();
    uint64_t last_work = 0;

    for (uint64_t now = start; now - start < LONGEST_VISIT; now = tw_now()) {
        if (tw_rss_channel_run(channel))
            last_work = now;
        if (now - last_work > PATIENCE || tw_guard_is_wanted(&channel->guard))
            break;
    }
    /* A frame that arrived has woken the owner already, but a failure has not. */
    if (channel->is_armed && (channel->finished.first || channel->fault)) {
        channel->is_armed = false;
        eventfd_write(channel->wake_fd, 1);
    }
    if (!last_work || channel->timer_dozes)
        tw_rss_timer_adjust(channel);
}

static uint64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * TW_SECOND + time.tv_usec * TW_MICROSECOND;
}

/* An owner that polls whenever it has a core needs no help, and its crowd needs the core. */
static void mind_crowd(struct tw_rss_channel *channel, bool is_attended)
{
    const struct tw_rss_usage last = channel->usage;
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    struct tw_rss_usage now = {.time = tw_now(),
                               .cpu_time =
                                   nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
                               .preemptions = usage.ru_nivcsw};

    now.was_crowded = is_attended && now.preemptions != last.preemptions &&
                      (now.cpu_time - last.cpu_time) * CROWD < now.time - last.time;
    if (now.was_crowded != last.was_crowded)
        set_period(channel, now.was_crowded ? CROWDED_PERIOD : PERIOD);
    channel->usage = now;
}

static void expire(int fd, TW_UNUSED ucs_event_set_types_t events, void *argument)
{
    struct tw_rss_channel *channel = argument;
    uint64_t expirations;

    if (read(fd, &expirations, sizeof(expirations)) < 0)
        return;
    const bool is_attended =
        atomic_exchange_explicit(&channel->is_attended, false, memory_order_relaxed);

    mind_crowd(channel, is_attended);
    if (is_attended || !tw_guard_try_visit(&channel->guard))
        return;
    visit(channel);
    tw_guard_end_visit(&channel->guard);
}

/* A descriptor, because ucs_async_add_timer counts in a unit that UCX's public headers hide. */
int tw_rss_timer_start(struct tw_rss_channel *channel, struct tw_error *error)
{
    const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);

    if (fd < 0)
        return tw_fail_errno(error, "cannot create the retransmission timer");
    channel->timer_fd = fd;
    set_period(channel, PERIOD);

    const ucs_status_t status = ucs_async_set_event_handler(
        UCS_ASYNC_MODE_THREAD_SPINLOCK, fd, UCS_EVENT_SET_EVREAD, expire, channel, NULL);
    if (status != UCS_OK) {
        close(fd);
        channel->timer_fd = -1;
        return tw_fail(error, EIO, "UCX's async thread does not take the retransmission timer: %s",
                       ucs_status_string(status));
    }
    return 0;
}

void tw_rss_timer_stop(struct tw_rss_channel *channel)
{
    if (channel->timer_fd >= 0) {
        ucs_async_remove_handler(channel->timer_fd, true);
        close(channel->timer_fd);
    }
    channel->timer_fd = -1;
}
