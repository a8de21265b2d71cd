/* SPDX-License-Identifier: BSD-3-Clause */
/* The lock, and the sleeping thread that stands in for a NIC's own processors. */
#include "emu/device.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

/* Doorbells are plain stores, so the thread has to look: often after work, seldom when idle. */
#define SHORT_NAP  (20 * TW_MICROSECOND)
#define LONG_NAP   TW_MILLISECOND
#define ARMING_NAP (100 * TW_MICROSECOND) /* for a nap this long, it pays to let peers wake us */

static pthread_mutex_t device_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_queues = PTHREAD_COND_INITIALIZER;
static atomic_uint waiters;
static bool assisted; /* a thread of the program has stepped the NIC since our last look */

_Thread_local bool tw_emu_is_inside;

void tw_emu_lock(void)
{
    waiters++;
    pthread_mutex_lock(&device_mutex);
    waiters--;
    tw_emu_is_inside = true;
}

void tw_emu_unlock(void)
{
    tw_emu_is_inside = false;
    if (tw_emu_object_first(TW_EMU_QP))
        pthread_cond_signal(&has_queues);
    pthread_mutex_unlock(&device_mutex);
}

bool tw_emu_device_step(void)
{
    const bool posted = tw_emu.family->poll();
    const bool worked = sn_port_step(tw_emu.port);

    if (tw_emu.family->finish_step)
        tw_emu.family->finish_step();
    return worked || posted;
}

bool tw_emu_device_assist(void)
{
    if (waiters || pthread_mutex_trylock(&device_mutex))
        return false;
    tw_emu_is_inside = true;

    const bool worked = tw_emu.family && tw_emu_device_step();

    assisted = true;
    tw_emu_is_inside = false;
    pthread_mutex_unlock(&device_mutex);
    return worked;
}

/* Steps until idle. Returns how long to sleep, and sets WAKE if peers can end that sleep. */
static uint64_t thread_work(uint64_t nap, struct pollfd *wake)
{
    if (assisted) {
        assisted = false;
        tw_emu_device_step();
        return LONG_NAP;
    }
    while (!waiters && tw_emu_device_step())
        nap = 0;
    if (nap >= ARMING_NAP) {
        if (!sn_port_arm(tw_emu.port))
            return SHORT_NAP;
        wake->fd = sn_port_wake_fd(tw_emu.port);
    }
    return tw_min(tw_max(nap + nap / 8, SHORT_NAP), LONG_NAP);
}

static void *thread_main(TW_UNUSED void *argument)
{
    uint64_t nap = 0;

    tw_emu_is_inside = true;
    prctl(PR_SET_NAME, "tagwire-nic");
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;) {
        struct pollfd wake = {.fd = -1, .events = POLLIN};

        pthread_mutex_lock(&device_mutex);
        while (!tw_emu_object_first(TW_EMU_QP))
            pthread_cond_wait(&has_queues, &device_mutex);
        nap = thread_work(nap, &wake);
        pthread_mutex_unlock(&device_mutex);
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

    const int status = pthread_create(&thread, NULL, thread_main, NULL);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status ? status : pthread_detach(thread);
}

void tw_emu_thread_forget(void)
{
    waiters = 0;
    tw_emu_is_inside = false;
    has_queues = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&device_mutex);
}
