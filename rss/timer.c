/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a channel from UCX's async thread while its owner makes no calls. */

#include "rss/internal.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <ucs/async/async_fwd.h>
#include <unistd.h>

#define PERIOD        (5 * TW_MILLISECOND)
#define LONGEST_VISIT (2 * TW_MILLISECOND)
#define PATIENCE      (50 * TW_MICROSECOND)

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
}

static void expire(int fd, TW_UNUSED ucs_event_set_types_t events, void *argument)
{
    struct tw_rss_channel *channel = argument;
    uint64_t expirations;

    if (read(fd, &expirations, sizeof(expirations)) < 0 ||
        atomic_exchange_explicit(&channel->is_attended, false, memory_order_relaxed) ||
        !tw_guard_try_visit(&channel->guard))
        return;
    visit(channel);
    tw_guard_end_visit(&channel->guard);
}

/* A descriptor, because ucs_async_add_timer counts in a unit that UCX's public headers hide. */
int tw_rss_timer_start(struct tw_rss_channel *channel, struct tw_error *error)
{
    const struct itimerspec period = {{.tv_nsec = PERIOD}, {.tv_nsec = PERIOD}};
    const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);

    if (fd < 0)
        return tw_fail_errno(error, "cannot create the retransmission timer");
    timerfd_settime(fd, 0, &period, NULL);

    const ucs_status_t status = ucs_async_set_event_handler(
        UCS_ASYNC_MODE_THREAD_SPINLOCK, fd, UCS_EVENT_SET_EVREAD, expire, channel, NULL);
    if (status != UCS_OK) {
        close(fd);
        return tw_fail(error, EIO, "UCX's async thread does not take the retransmission timer: %s",
                       ucs_status_string(status));
    }
    channel->timer_fd = fd;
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
