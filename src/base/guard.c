/* SPDX-License-Identifier: BSD-3-Clause */
/* The slow paths of the lock between an owner and a visitor. */

#include "base/guard.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

int tw_guard_init(struct tw_guard *guard, struct tw_error *error)
{
    *guard = (struct tw_guard){.mutex = PTHREAD_MUTEX_INITIALIZER};
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0))
        return tw_fail_errno(error, "background progress needs the membarrier system call");
    return 0;
}

TW_COLD void tw_guard_reclaim(struct tw_guard *guard)
{
    pthread_mutex_lock(&guard->mutex);
    atomic_store(&guard->visited, false);
    pthread_mutex_unlock(&guard->mutex);
}

bool tw_guard_try_visit(struct tw_guard *guard)
{
    if (pthread_mutex_trylock(&guard->mutex))
        return false;
    /*
     * `visited` stays set until the owner is back, so an owner that computes is interrupted once.
     */
    if (!atomic_exchange(&guard->visited, true))
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    if (!atomic_load(&guard->owner_inside))
        return true;
    pthread_mutex_unlock(&guard->mutex);
    return false;
}

void tw_guard_end_visit(struct tw_guard *guard)
{
    pthread_mutex_unlock(&guard->mutex);
}
