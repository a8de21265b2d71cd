/* SPDX-License-Identifier: BSD-3-Clause */
/* The descriptor that a sleeping port waits on. */

#include "softnic/waker.h"

#include "base/clock.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Stands for the time that hardware spends on retries before it gives a peer up. */
#define TIMER_DELAY (100 * TW_MILLISECOND)

static int watch(const struct sn_waker *waker, int fd)
{
    return epoll_ctl(waker->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

int sn_waker_open(struct sn_waker *waker, struct tw_error *error)
{
    *waker = (struct sn_waker){.fd = epoll_create1(EPOLL_CLOEXEC), .pipe = {-1, -1}, .timer = -1};
    if (waker->fd < 0 || pipe2(waker->pipe, O_NONBLOCK | O_CLOEXEC) ||
        (waker->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0 ||
        watch(waker, waker->pipe[0]) || watch(waker, waker->timer)) {
        tw_error_set_errno(error, "cannot create the software NIC's wake-up descriptors");
        sn_waker_close(waker);
        return -1;
    }
    return 0;
}

void sn_waker_close(struct sn_waker *waker)
{
    close(waker->timer);
    close(waker->pipe[0]);
    close(waker->pipe[1]);
    close(waker->fd);
}

void sn_waker_reset(struct sn_waker *waker, bool with_timer)
{
    char bytes[64];

    while (read(waker->pipe[0], bytes, sizeof(bytes)) == sizeof(bytes))
        continue;
    if (with_timer || waker->timer_is_set)
        timerfd_settime(waker->timer, 0,
                        &(struct itimerspec){.it_value.tv_nsec = with_timer ? TIMER_DELAY : 0},
                        NULL);
    waker->timer_is_set = with_timer;
}
