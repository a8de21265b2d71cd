/* SPDX-License-Identifier: BSD-3-Clause */
/* A UCP worker with an endpoint to itself. */
#include "loop.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TIME_LIMIT 300

size_t loop_request_size;
static atomic_long live_requests;

void loop_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(EXIT_FAILURE);
}

static void request_init(void *request)
{
    *(struct request *)request = (struct request){.magic = REQUEST_MAGIC};
    live_requests++;
}

static void request_cleanup(void *request)
{
    REQUIRE(((struct request *)request)->magic == REQUEST_MAGIC, "a request was overwritten");
    live_requests--;
}

ucp_context_h loop_context_open(uint64_t more_features, bool has_workers_in_threads)
{
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE |
                      UCP_PARAM_FIELD_REQUEST_INIT | UCP_PARAM_FIELD_REQUEST_CLEANUP |
                      UCP_PARAM_FIELD_MT_WORKERS_SHARED,
        .features = UCP_FEATURE_TAG | more_features,
        .request_size = sizeof(struct request),
        .request_init = request_init,
        .request_cleanup = request_cleanup,
        .mt_workers_shared = has_workers_in_threads,
    };
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE};
    ucp_context_h context;

    alarm(TIME_LIMIT);
    REQUIRE_OK(ucp_init(&params, NULL, &context));
    REQUIRE_OK(ucp_context_query(context, &attr));
    loop_request_size = attr.request_size;
    return context;
}

void loop_context_close(ucp_context_h context, long abandoned)
{
    ucp_cleanup(context);
    REQUIRE(live_requests == abandoned, "%ld requests were not cleaned up", (long)live_requests);
}

struct loop loop_open(ucp_context_h context, ucs_thread_mode_t mode)
{
    const ucp_worker_params_t params = {
        .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_FLAGS,
        .thread_mode = mode,
        .flags = UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK,
    };
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    struct loop loop = {0};

    REQUIRE_OK(ucp_worker_create(context, &params, &loop.worker));
    REQUIRE_OK(ucp_worker_query(loop.worker, &attr));

    const ucp_ep_params_t to_itself = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                       .address = attr.address};

    REQUIRE_OK(ucp_ep_create(loop.worker, &to_itself, &loop.ep));
    ucp_worker_release_address(loop.worker, attr.address);
    return loop;
}

void loop_close(const struct loop *loop)
{
    REQUIRE_OK(loop_wait(loop, ucp_ep_close_nbx(loop->ep, &(ucp_request_param_t){0})));
    ucp_worker_destroy(loop->worker);
}

void loop_turn(const struct loop *loop)
{
    if (ucp_worker_progress(loop->worker))
        return;
    if (loop->sleeps)
        REQUIRE_OK(ucp_worker_wait(loop->worker));
    else
        sched_yield();
}

ucs_status_t loop_wait(const struct loop *loop, ucs_status_ptr_t request)
{
    const struct loop awake = {.worker = loop->worker}; /* the end of a send need not wake */
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request))
        return UCS_PTR_STATUS(request);
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
        loop_turn(&awake);
    ucp_request_free(request);
    return status;
}

void loop_settle(const struct loop *loop, ucp_tag_t tag)
{
    const ucp_request_param_t param = {0};
    ucp_tag_message_h marker;
    ucp_tag_recv_info_t info;

    REQUIRE_OK(loop_wait(loop, ucp_tag_send_nbx(loop->ep, NULL, 0, tag, &param)));
    while (!(marker = ucp_tag_probe_nb(loop->worker, tag, UINT64_MAX, true, &info)))
        loop_turn(loop);
    REQUIRE_OK(loop_wait(loop, ucp_tag_msg_recv_nbx(loop->worker, NULL, 0, marker, &param)));
}
