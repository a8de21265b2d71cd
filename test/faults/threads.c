/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Threads share two UCP workers, and exchange checked messages on each software device. They pause
 * now and then, so that UCX's async thread does mlx4's and hns's background work among them.
 * `make check-threads` runs this under ThreadSanitizer.
 */
#include "test/harness/unit.h"
#include "uct/plugin.h"

#include <pthread.h>
#include <sched.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum {
    THREADS_PER_SIDE = 2,
    ROUNDS = 40,
    LONGEST = 300000,
    PATIENCE = 120, /* seconds */
};

struct side {
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h ep;
};

struct thread {
    pthread_t handle;
    struct side *side;
    ucp_tag_t tag; /* shared with one thread of the other side */
    unsigned intact;
    uint8_t outgoing[LONGEST], incoming[LONGEST];
};

static const ucp_request_param_t plain;
static struct side sides[2];
static struct thread threads[2 * THREADS_PER_SIDE];

/* A thread drives both sides, so that one that has finished leaves no other waiting. */
static bool finish(ucs_status_ptr_t request)
{
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request))
        return !request;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
        if (ucp_worker_progress(sides[0].worker) + ucp_worker_progress(sides[1].worker) == 0)
            sched_yield();
    ucp_request_free(request); /* which takes the worker's lock, and so orders what follows */
    return status == UCS_OK;
}

static void *exchange(void *argument)
{
    static const size_t lengths[] = {8, 2000, 40000, LONGEST};
    struct thread *thread = argument;

    for (unsigned round = 0; round < ROUNDS; round++) {
        const size_t length = lengths[round % TW_COUNT(lengths)];

        memset(thread->outgoing, (int)(1 + round + ROUNDS * thread->tag), length);
        ucs_status_ptr_t receive = ucp_tag_recv_nbx(thread->side->worker, thread->incoming, length,
                                                    thread->tag, UINT64_MAX, &plain);
        ucs_status_ptr_t send =
            ucp_tag_send_nbx(thread->side->ep, thread->outgoing, length, thread->tag, &plain);
        if (round % 5 == 0)
            usleep(15000);
        thread->intact += finish(send) && finish(receive) &&
                          memcmp(thread->incoming, thread->outgoing, length) == 0;
    }
    return NULL;
}

static void side_open(struct side *side)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};
    const ucp_worker_params_t shared = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_MULTI};
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE};

    assert_int_equal(ucp_init(&params, NULL, &side->context), UCS_OK);
    assert_int_equal(ucp_worker_create(side->context, &shared, &side->worker), UCS_OK);
    assert_int_equal(ucp_worker_query(side->worker, &attr), UCS_OK);
    assert_int_equal(attr.thread_mode, UCS_THREAD_MODE_MULTI);
}

static void side_connect(struct side *side, const struct side *other)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    ucp_address_t *address;
    size_t size;

    assert_int_equal(ucp_worker_get_address(other->worker, &address, &size), UCS_OK);
    params.address = address;
    assert_int_equal(ucp_ep_create(side->worker, &params, &side->ep), UCS_OK);
    ucp_worker_release_address(other->worker, address);
}

static void threads_exchange(void **device)
{
    setenv("UCX_TAGWIRE_DEVICE", *device, true);
    for (int i = 0; i < 2; i++)
        side_open(&sides[i]);
    for (int i = 0; i < 2; i++)
        side_connect(&sides[i], &sides[!i]);
    for (size_t i = 0; i < TW_COUNT(threads); i++) {
        threads[i] = (struct thread){.side = &sides[i % 2], .tag = i / 2};
        assert_int_equal(pthread_create(&threads[i].handle, NULL, exchange, &threads[i]), 0);
    }
    for (size_t i = 0; i < TW_COUNT(threads); i++) {
        assert_int_equal(pthread_join(threads[i].handle, NULL), 0);
        assert_int_equal(threads[i].intact, ROUNDS);
    }
    for (int i = 0; i < 2; i++)
        assert_true(finish(ucp_ep_close_nbx(sides[i].ep, &plain)));
    for (int i = 0; i < 2; i++) {
        ucp_worker_destroy(sides[i].worker);
        ucp_cleanup(sides[i].context);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"soft-mlx5", threads_exchange, .initial_state = "soft-mlx5"},
        {"soft-mlx4", threads_exchange, .initial_state = "soft-mlx4"},
        {"soft-hns", threads_exchange, .initial_state = "soft-hns"},
    };

    alarm(PATIENCE);
    setenv("UCX_TLS", "tagwire", true);
    tw_plugin_register();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
