/* SPDX-License-Identifier: BSD-3-Clause */
/* UCX aborts if its async thread gets no pipe and no epoll set, so callers check beforehand. */
#pragma once

#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Whether COUNT more file descriptors can be opened. If not, errno says why. */
static inline bool tw_has_descriptors_free(int count)
{
    int descriptors[count];
    int opened = 0;

    while (opened < count && (descriptors[opened] = eventfd(0, EFD_CLOEXEC)) >= 0)
        opened++;
    for (int i = 0; i < opened; i++)
        close(descriptors[i]);
    return opened == count;
}
