/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands a descriptor to UCX's async thread. */

#include "device/async.h"

#include "base/descriptors.h"

#include <errno.h>

/* The first handler starts the thread, which takes a pipe and an epoll set. */
#define THREAD_DESCRIPTORS 3

int tw_async_watch(int fd, ucs_async_event_cb_t on_readable, void *argument, const char *name,
                   struct tw_error *error)
{
    if (!tw_has_descriptors_free(THREAD_DESCRIPTORS))
        return tw_fail_errno(error, "UCX's async thread cannot watch %s", name);

    const ucs_status_t status = ucs_async_set_event_handler(
        UCS_ASYNC_MODE_THREAD_SPINLOCK, fd, UCS_EVENT_SET_EVREAD, on_readable, argument, NULL);

    return status == UCS_OK ? 0
                            : tw_fail(error, EIO, "UCX's async thread cannot watch %s: %s", name,
                                      ucs_status_string(status));
}
