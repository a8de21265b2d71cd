/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands a descriptor to UCX's async thread. */

#include "device/async.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

/* The first handler starts the thread, and UCX aborts if that gets no pipe and no epoll set. */
#define THREAD_DESCRIPTORS 3

static bool has_descriptors_free(int fd)
{
    int copies[THREAD_DESCRIPTORS];
    int count = 0;

    while (count < THREAD_DESCRIPTORS && (copies[count] = fcntl(fd, F_DUPFD_CLOEXEC, 0)) >= 0)
        count++;
    for (int i = 0; i < count; i++)
        close(copies[i]);
    return count == THREAD_DESCRIPTORS;
}

int tw_async_watch(int fd, ucs_async_event_cb_t on_readable, void *argument, const char *name,
                   struct tw_error *error)
{
    if (!has_descriptors_free(fd))
        return tw_fail_errno(error, "UCX's async thread cannot watch %s", name);

    const ucs_status_t status = ucs_async_set_event_handler(
        UCS_ASYNC_MODE_THREAD_SPINLOCK, fd, UCS_EVENT_SET_EVREAD, on_readable, argument, NULL);

    return status == UCS_OK ? 0
                            : tw_fail(error, EIO, "UCX's async thread cannot watch %s: %s", name,
                                      ucs_status_string(status));
}
