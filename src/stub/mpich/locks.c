/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPICH's threads poll under a mutex of its own, and never yield. Where they share a core, a
 * message for one that is not running waits for a time slice to end. So an idle thread yields here,
 * just after MPICH has unlocked.
 */
#include "stub/mpich.h"

#include "base/compiler.h"
#include "stub/slots.h"
#include "stub/uct.h"
#include "uct/plugin.h"

#include <pthread.h>
#include <string.h>

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    bool is_kept;
    unsigned work;
} last_poll;

void tw_mpich_keep_poll(unsigned work)
{
    last_poll.is_kept = true;
    last_poll.work = work;
}

TW_NOINLINE static int unlock_and_note_poll(pthread_mutex_t *mutex)
{
    const int result = pthread_mutex_unlock(mutex);

    last_poll.is_kept = false;
    tw_stub_plugin()->note_poll(last_poll.work);
    return result;
}

static int unlock(pthread_mutex_t *mutex)
{
    return last_poll.is_kept ? unlock_and_note_poll(mutex) : pthread_mutex_unlock(mutex);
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
