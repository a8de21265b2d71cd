/* SPDX-License-Identifier: BSD-3-Clause */
/* One descriptor to sleep on in place of several. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <unistd.h>

/*
 * An epoll set, readable while one of FDS is; those below 0 are left out.
 * -1, with errno, on failure.
 */
static inline int tw_events_join(const int *fds, size_t count)
{
    const int set = epoll_create1(EPOLL_CLOEXEC);

    for (size_t i = 0; set >= 0 && i < count; i++) {
        if (fds[i] >= 0 &&
            epoll_ctl(set, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){.events = EPOLLIN})) {
            const int cause = errno;

            close(set);
            errno = cause;
            return -1;
        }
    }
    return set;
}
