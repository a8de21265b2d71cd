/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI 4.1 passes requests between threads with relaxed atomics, which do not order the other
 * writes. These fences add that order, and cost no instruction on x86. They also tell it to
 * ThreadSanitizer, which does not follow fences. test/mtl/threads.c uses the same address for that.
 */
#pragma once

#include "base/compiler.h"
#include "base/ordering.h"

#include <mpi.h>
#include <stdatomic.h>

/* Before this thread completes or frees what another may then use. */
TW_INLINE void tw_mtl_fence_release(void)
{
    atomic_thread_fence(memory_order_release);
    tw_note_release(MPI_REQUEST_NULL);
}

/* Before this thread uses what another may have completed or freed. */
TW_INLINE void tw_mtl_fence_acquire(void)
{
    atomic_thread_fence(memory_order_acquire);
    tw_note_acquire(MPI_REQUEST_NULL);
}
