/* SPDX-License-Identifier: BSD-3-Clause */
/* Idle threads on a shared worker yield, and leave the worker to the others while they do. */
#include "base/compiler.h"
#include "loop.h"

#include <pthread.h>
#include <sched.h>

#define POLLS 20000

static struct loop loop;
static _Thread_local bool is_watched;
static bool has_yielded;

static void *poll_idly(TW_UNUSED void *argument)
{
    for (int i = 0; i < POLLS; i++)
        ucp_worker_progress(loop.worker);
    return NULL;
}

static void poll_in_another_thread(void)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, poll_idly, NULL) == 0, "no thread");
    pthread_join(thread, NULL);
}

/* If this thread held the worker's lock, the other would wait until the alarm. */
__attribute__((visibility("default"))) int sched_yield(void)
{
    if (is_watched && !has_yielded) {
        has_yielded = true;
        poll_in_another_thread();
    }
    return 0;
}

int main(void)
{
    ucp_context_h context = loop_context_open(0, false);

    loop = loop_open(context, UCS_THREAD_MODE_MULTI);
    is_watched = true;
    poll_idly(NULL);
    is_watched = false;
    REQUIRE(has_yielded, "an idle thread never yielded");
    loop_close(&loop);
    loop_context_close(context, 0);
}
