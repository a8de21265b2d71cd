/* SPDX-License-Identifier: BSD-3-Clause */
/* On a shared worker, idle threads yield outside its lock, and so do those that wait for that. */
#include "base/compiler.h"
#include "loop.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#define POLLS 20000

static struct loop loop;
static _Thread_local bool is_watched;
static bool has_yielded;
static atomic_int yields;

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
    yields++;
    if (is_watched && !has_yielded) {
        has_yielded = true;
        poll_in_another_thread();
    }
    return 0;
}

/* UCP runs this under its lock. */
static void make_another_wait(TW_UNUSED void *request, TW_UNUSED ucs_status_t status,
                              TW_UNUSED const ucp_tag_recv_info_t *info, void *thread)
{
    yields = 0;
    REQUIRE(pthread_create(thread, NULL, poll_idly, NULL) == 0, "no thread");
    while (yields == 0)
        usleep(1000);
}

static void check_that_waiters_yield(void)
{
    pthread_t thread;
    char byte;
    void *request =
        ucp_tag_recv_nbx(loop.worker, &byte, 1, 0, UINT64_MAX,
                         &(ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                                UCP_OP_ATTR_FIELD_USER_DATA,
                                                .cb.recv = make_another_wait,
                                                .user_data = &thread});

    ucp_request_cancel(loop.worker, request);
    loop_wait(&loop, request);
    pthread_join(thread, NULL);
}

int main(void)
{
    ucp_context_h context = loop_context_open(0, false);

    loop = loop_open(context, UCS_THREAD_MODE_MULTI);
    is_watched = true;
    poll_idly(NULL);
    is_watched = false;
    REQUIRE(has_yielded, "an idle thread never yielded");
    check_that_waiters_yield();
    loop_close(&loop);
    loop_context_close(context, 0);
}
