/* SPDX-License-Identifier: BSD-3-Clause */
/* See threads_pthreads_mutex.h. */
#pragma once

#include <opal/mca/threads/thread.h>
#include <sched.h>

static inline void opal_thread_yield(void)
{
    sched_yield();
}
