/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives UCP a pthread_spin_lock that yields. */
#include "stub/spin_lock.h"

#include "base/compiler.h"
#include "stub/next.h"
#include "stub/slots.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>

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

static int take(pthread_spinlock_t *lock)
{
    return tw_likely(TAKE(lock)) ? 0 : wait_and_take(lock);
}

static void replace(struct tw_slot slot)
{
    if (!strcmp(slot.name, "pthread_spin_lock") && *slot.address != take)
        tw_slot_write(slot, take);
}

/* A sanitizer or valgrind must go on seeing the calls, or it would report races. */
static bool is_watched(void)
{
    return strstr(getenv("LD_PRELOAD") ?: "", "vgpreload_") ||
           tw_library_at(dlsym(RTLD_DEFAULT, "pthread_spin_lock")) !=
               tw_library_at(gnu_get_libc_version);
}

void tw_spin_locks_make_yield(void)
{
    if (!is_watched())
        tw_slots_visit(tw_library_at(TW_NEXT(ucp_worker_create)), replace);
}
