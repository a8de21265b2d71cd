/* SPDX-License-Identifier: BSD-3-Clause */
/* The lock, and the sleeping thread that stands in for a NIC's own processors. */
#include "emu/device.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

/* Doorbells are plain stores, so the thread has to look: often after work, seldom when idle. */
#define TW_EMU_SHORT_NAP  (20 * TW_MICROSECOND)
#define TW_EMU_LONG_NAP   TW_MILLISECOND
#define TW_EMU_ARMING_NAP (100 * TW_MICROSECOND) /* from here on, being woken pays for arming */

static pthread_mutex_t tw_emu_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t tw_emu_has_queues = PTHREAD_COND_INITIALIZER;
static atomic_uint tw_emu_waiters;
static bool tw_emu_assisted; /* since the thread last looked */

_Thread_local bool tw_emu_is_inside;

void tw_emu_lock(void)
{
    tw_emu_waiters++;
    pthread_mutex_lock(&tw_emu_mutex);
    tw_emu_waiters--;
    tw_emu_is_inside = true;
}

void tw_emu_unlock(void)
{
    tw_emu_is_inside = false;
    if (tw_emu_object_first(TW_EMU_QP))
        pthread_cond_signal(&tw_emu_has_queues);
    pthread_mutex_unlock(&tw_emu_mutex);
}

bool tw_emu_device_step(void)
{
    const bool posted = tw_emu.family->poll();

    return sn_port_step(tw_emu.port) || posted;
}

bool tw_emu_device_assist(void)
{
    if (tw_emu_waiters || pthread_mutex_trylock(&tw_emu_mutex))
        return false;
    tw_emu_is_inside = true;

    const bool worked = tw_emu.family && tw_emu_device_step();

    tw_emu_assisted = true;
    tw_emu_is_inside = false;
    pthread_mutex_unlock(&tw_emu_mutex);
    return worked;
}

/* Works while there is work. Returns how long to sleep, and sets WAKE if peers can end that. */
static uint64_t tw_emu_thread_work(uint64_t nap, struct pollfd *wake)
{
    if (tw_emu_assisted) {
        tw_emu_assisted = false;
        tw_emu_device_step();
        return TW_EMU_LONG_NAP;
    }
    while (!tw_emu_waiters && tw_emu_device_step())
        nap = 0;
    if (nap >= TW_EMU_ARMING_NAP) {
        if (!sn_port_arm(tw_emu.port))
            return TW_EMU_SHORT_NAP;
        wake->fd = sn_port_wake_fd(tw_emu.port);
    }
    return tw_min(tw_max(nap + nap / 8, TW_EMU_SHORT_NAP), TW_EMU_LONG_NAP);
}

static void *tw_emu_thread_main(TW_UNUSED void *argument)
{
    uint64_t nap = 0;

    tw_emu_is_inside = true;
    prctl(PR_SET_NAME, "tagwire-nic");
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;) {
        struct pollfd wake = {.fd = -1, .events = POLLIN};

        pthread_mutex_lock(&tw_emu_mutex);
        while (!tw_emu_object_first(TW_EMU_QP))
            pthread_cond_wait(&tw_emu_has_queues, &tw_emu_mutex);
        nap = tw_emu_thread_work(nap, &wake);
        pthread_mutex_unlock(&tw_emu_mutex);
        if (ppoll(&wake, 1, &(struct timespec){.tv_nsec = nap}, NULL) > 0)
            nap = 0;
    }
    return NULL;
}

int tw_emu_thread_start(void)
{
    sigset_t blocked, before;
    pthread_t thread;

    /* The program's signals are for its own threads; a fault of ours should reach its handler. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);

    const int status = pthread_create(&thread, NULL, tw_emu_thread_main, NULL);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status ? status : pthread_detach(thread);
}

void tw_emu_thread_forget(void)
{
    tw_emu_waiters = 0;
    tw_emu_is_inside = false;
    tw_emu_has_queues = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&tw_emu_mutex);
}
