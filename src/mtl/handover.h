/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI 4.1 passes requests between threads with atomics that release nothing. These two add the
 * order, which costs no instruction on x86, and name it to ThreadSanitizer, which follows neither
 * fences nor Open MPI. test/mtl/threads.c knows the name too.
 */
#pragma once

#include "base/compiler.h"

#include <mpi.h>
#include <stdatomic.h>
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

/* Before this thread completes or frees what another may then use. */
TW_INLINE void tw_mtl_hand_over(void)
{
    atomic_thread_fence(memory_order_release);
#ifdef __SANITIZE_THREAD__
    __tsan_release(MPI_REQUEST_NULL);
#endif
}

/* Before this thread uses what another may have completed or freed. */
TW_INLINE void tw_mtl_take_over(void)
{
    atomic_thread_fence(memory_order_acquire);
#ifdef __SANITIZE_THREAD__
    __tsan_acquire(MPI_REQUEST_NULL);
#endif
}
