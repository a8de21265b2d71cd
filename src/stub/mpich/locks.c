/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * With MPI_THREAD_MULTIPLE, MPICH polls under a mutex of its own. MPICH 4.0 never yields, and 5
 * does so only in calls that wait. Where threads share a core, a message for one that is not
 * running then waits for a time slice to end. So an idle thread yields here, as MPICH unlocks.
 */
#include "stub/mpich.h"

#include "base/compiler.h"
#include "stub/slots.h"
#include "stub/uct.h"
#include "uct/plugin.h"

#include <pthread.h>
#include <string.h>

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    bool has_polls;
    unsigned work;
} kept;

void tw_mpich_keep_poll(unsigned work)
{
    kept.work = kept.has_polls ? kept.work + work : work;
    kept.has_polls = true;
}

TW_NOINLINE static int unlock_and_note_poll(pthread_mutex_t *mutex)
{
    const int result = pthread_mutex_unlock(mutex);

    kept.has_polls = false;
    tw_stub_plugin()->note_poll(kept.work);
    return result;
}

static int unlock(pthread_mutex_t *mutex)
{
    return kept.has_polls ? unlock_and_note_poll(mutex) : pthread_mutex_unlock(mutex);
}

static void replace(struct tw_slot slot)
{
    if (!strcmp(slot.name, "pthread_mutex_unlock") && *slot.address != unlock)
        tw_slot_write(slot, unlock);
}

void tw_mpich_follow_locks(const void *code)
{
    tw_slots_visit(tw_library_at(code), replace);
}
