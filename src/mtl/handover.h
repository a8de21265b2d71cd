/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI 4.1 passes requests between threads with atomics that release nothing. These two add the
 * order, which costs no instruction on x86, and name it to ThreadSanitizer, which follows neither
 * fences nor Open MPI. test/mtl/threads.c knows the name too.
 */
#pragma once

#include "base/compiler.h"
#include "base/ordering.h"

#include <mpi.h>
#include <stdatomic.h>

/* Before this thread completes or frees what another may then use. */
TW_INLINE void tw_mtl_hand_over(void)
{
    atomic_thread_fence(memory_order_release);
    tw_note_release(MPI_REQUEST_NULL);
}

/* Before this thread uses what another may have completed or freed. */
TW_INLINE void tw_mtl_take_over(void)
{
    atomic_thread_fence(memory_order_acquire);
    tw_note_acquire(MPI_REQUEST_NULL);
}
