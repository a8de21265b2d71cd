/* SPDX-License-Identifier: BSD-3-Clause */
/* One thread polls under a lock of the program's. Another on its core must get that lock too. */
#include "base/compiler.h"
#include "loop.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#define TURNS 8

static atomic_flag lock = ATOMIC_FLAG_INIT;
static atomic_int turns;

static void take_lock(void)
{
    while (atomic_flag_test_and_set(&lock))
        continue;
}

static void *take_turns(TW_UNUSED void *argument)
{
    while (turns < TURNS) {
        take_lock();
        turns++;
        atomic_flag_clear(&lock);
        usleep(1000);
    }
    return NULL;
}

/* With an argument the worker is shared too, so that the stub yields and not the iface. */
int main(int argc, TW_UNUSED char **argv)
{
    ucp_context_h context = loop_context_open(0, false);
    struct loop loop =
        loop_open(context, argc > 1 ? UCS_THREAD_MODE_MULTI : UCS_THREAD_MODE_SERIALIZED);
    pthread_t thread;
    cpu_set_t core;

    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    REQUIRE(sched_setaffinity(0, sizeof(core), &core) == 0, "cannot stay on one core");
    REQUIRE(pthread_create(&thread, NULL, take_turns, NULL) == 0, "no thread");
    while (turns < TURNS) {
        take_lock();
        ucp_worker_progress(loop.worker);
        atomic_flag_clear(&lock);
        /* The program's own work, in which the scheduler may take the core away. */
        for (volatile int i = 0; i < 32; i = i + 1)
            continue;
    }
    pthread_join(thread, NULL);
    loop_close(&loop);
    loop_context_close(context, 0);
}
