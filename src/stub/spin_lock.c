/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Makes a thread that waits for a spin lock yield.
 *
 * UCP guards a shared worker with such a lock, and runs callbacks under it. A callback that wakes a
 * thread often loses its core to that thread, which then spins on the lock until its time slice
 * ends. UCX_USE_MT_MUTEX would cure that too, but makes the lock dearer where no core is shared.
 */
#include "base/compiler.h"
#include "stub/next.h"

#include <pthread.h>
#include <sched.h>

/* The C library's values, since its functions still set up and release the lock. */
#if defined(__x86_64__) || defined(__i386__)
#define UNLOCKED   1
#define TAKE(lock) (__atomic_sub_fetch(lock, 1, __ATOMIC_ACQUIRE) == 0)
#else
#define UNLOCKED   0
#define TAKE(lock) (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE) == 0)
#endif

/* Reads of the lock for each yield. Where nobody else wants the core, a yield returns at once. */
#define PATIENCE 1024

/* Unlike an attempt to take the lock, a read leaves the holder its cache line. */
TW_NOINLINE static int wait_and_take(pthread_spinlock_t *lock)
{
    for (unsigned reads = 1; __atomic_load_n(lock, __ATOMIC_RELAXED) != UNLOCKED || !TAKE(lock);
         reads++) {
        if (reads % PATIENCE == 0)
            sched_yield();
    }
    return 0;
}

TW_EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    return tw_likely(TAKE(lock)) ? 0 : wait_and_take(lock);
}
