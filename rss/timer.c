/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a channel from UCX's async thread while its owner makes no calls. */

#include "rss/internal.h"

#include "base/clock.h"
#include "base/ordering.h"
#include "device/async.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <ucs/async/async_fwd.h>
#include <unistd.h>

#define PERIOD            (5 * TW_MILLISECOND)
#define SLOW_PERIOD       (50 * TW_MILLISECOND)
#define DOZING_PERIOD     (100 * TW_MILLISECOND)
#define MANY_TO_A_CORE    4
#define TICKS_PER_TIMEOUT 8
#define LONGEST_VISIT     (2 * TW_MILLISECOND)
#define PATIENCE          (50 * TW_MICROSECOND)

static void set_period(const struct tw_rss_channel *channel)
{
    const struct tw_rss_timer *timer = &channel->timer;
    const uint64_t period = timer->dozes               ? DOZING_PERIOD
                            : timer->is_oversubscribed ? SLOW_PERIOD
                                                       : PERIOD;
    const struct timespec time = {
        .tv_nsec = (long)tw_min(period, channel->options.timeout / TICKS_PER_TIMEOUT)};

    if (timer->fd >= 0)
        timerfd_settime(timer->fd, 0, &(struct itimerspec){time, time}, NULL);
}

/* Only one thread at a time changes any one REASON for the period. */
static void set_reason(struct tw_rss_channel *channel, bool *reason, bool holds)
{
    if (*reason == holds)
        return;
    pthread_mutex_lock(&channel->timer.lock);
    *reason = holds;
    set_period(channel);
    pthread_mutex_unlock(&channel->timer.lock);
}

/* It never stops: an owner that has armed the channel may go on to compute, not to sleep. */
void tw_rss_timer_adjust(struct tw_rss_channel *channel)
{
    set_reason(channel, &channel->timer.dozes, channel->is_armed && !channel->watched);
}

/* Stays while a peer keeps answering, or a transfer would move one window per period. */
static void visit(struct tw_rss_channel *channel)
{
    const uint64_t start = tw_now();
    uint64_t last_work = 0;

    for (uint64_t now = start; now - start < LONGEST_VISIT; now = tw_now()) {
        if (tw_rss_channel_poll(channel))
            last_work = now;
        if (now - last_work > PATIENCE || tw_guard_is_wanted(&channel->guard))
            break;
    }
    /* A frame that arrived has woken the owner already, but a failure has not. */
    if (channel->is_armed && (channel->finished.first || channel->fault)) {
        channel->is_armed = false;
        eventfd_write(channel->wake_fd, 1);
    }
    if (!last_work || channel->timer.dozes)
        tw_rss_timer_adjust(channel);
}

static void expire(struct tw_rss_channel *channel, int fd)
{
    uint64_t expirations;

    if (read(fd, &expirations, sizeof(expirations)) < 0)
        return;
    const bool is_attended =
        atomic_exchange_explicit(&channel->is_attended, false, memory_order_relaxed);

    /* An owner that polls whenever it has a core needs no help, and other ranks need the core. */
    set_reason(channel, &channel->timer.is_oversubscribed,
               tw_is_oversubscribed(&channel->timer.core_use, RUSAGE_SELF, MANY_TO_A_CORE) &&
                   is_attended);
    if (is_attended || !tw_guard_try_visit(&channel->guard))
        return;
    visit(channel);
    tw_guard_end_visit(&channel->guard);
}

static void on_readable(int fd, TW_UNUSED ucs_event_set_types_t events, void *argument)
{
    struct tw_rss_channel *channel = argument;

    expire(channel, fd);
    tw_note_release(&channel->timer.fd);
}

/* A descriptor, because ucs_async_add_timer counts in a unit that UCX's public headers hide. */
int tw_rss_timer_start(struct tw_rss_channel *channel, struct tw_error *error)
{
    const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);

    if (fd < 0)
        return tw_fail_errno(error, "cannot create the retransmission timer");
    channel->timer.fd = fd;
    set_period(channel);
    if (tw_async_watch(fd, on_readable, channel, "the retransmission timer", error)) {
        close(fd);
        channel->timer.fd = -1;
        return -1;
    }
    return 0;
}

void tw_rss_timer_stop(struct tw_rss_channel *channel)
{
    if (channel->timer.fd >= 0) {
        ucs_async_remove_handler(channel->timer.fd, true);
        tw_note_acquire(&channel->timer.fd); /* it has waited for the handler */
        close(channel->timer.fd);
    }
    channel->timer.fd = -1;
}
