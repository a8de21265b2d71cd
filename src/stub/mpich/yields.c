/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Has MPICH's threads yield when Tagwire would: soon while they share a core, and otherwise seldom.
 *
 * MPICH 4.0 never yields, and with MPI_THREAD_MULTIPLE it polls under a mutex, where the transport
 * cannot. A message for a thread that is not running would wait for a time slice to end. MPICH 5
 * yields after every poll of a call that waits, which takes longer than a small message.
 */
#include "stub/mpich.h"

#include "base/compiler.h"
#include "stub/slots.h"
#include "stub/uct.h"
#include "uct/plugin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* What this thread's polls have found since it last unlocked a mutex. */
static _Thread_local __attribute__((tls_model("initial-exec"))) enum {
    NO_POLLS,
    NOTHING,
    WORK,
} kept;

void tw_mpich_keep_poll(unsigned work)
{
    kept = work || kept == WORK ? WORK : NOTHING;
}

TW_NOINLINE static int unlock_and_note_poll(pthread_mutex_t *mutex)
{
    const int result = pthread_mutex_unlock(mutex);
    const bool has_worked = kept == WORK;

    kept = NO_POLLS;
    tw_stub_plugin()->note_poll(has_worked);
    return result;
}

static int unlock(pthread_mutex_t *mutex)
{
    return kept != NO_POLLS ? unlock_and_note_poll(mutex) : pthread_mutex_unlock(mutex);
}

static void replace(struct tw_slot slot)
{
    if (!strcmp(slot.name, "pthread_mutex_unlock"))
        tw_slot_write(slot, unlock);
    if (!strcmp(slot.name, "sched_yield"))
        tw_slot_write(slot, tw_stub_plugin()->yield_if_due);
}

void tw_mpich_take_over_yields(const void *code)
{
    static atomic_bool is_done; /* MPICH may open many workers */

    if (!atomic_exchange(&is_done, true))
        tw_slots_visit(tw_library_at(code), replace);
}
