/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a receive that the front follows by its handle. */
#include "front/handles.h"

#include <pthread.h>

#define FILTER_BITS 8

/* A test names no worker, so one table serves them all. Nothing is called under its lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tw_key_table table;

/* How many listed handles have each hash, so that most tests need not take the lock. */
static atomic_uint filter[1 << FILTER_BITS];

static atomic_uint *filter_for(const void *request)
{
    return &filter[tw_key_hash((uintptr_t)request) >> (64 - FILTER_BITS)];
}

TW_NOINLINE static bool is_unfinished(void *request)
{
    return tw_ucp.request_check_status(request) == UCS_INPROGRESS || tw_front_handles_find(request);
}

bool tw_front_is_in_progress(void *request)
{
    return *filter_for(request) && is_unfinished(request);
}

static ucs_status_t check_status(void *request)
{
    return tw_front_is_in_progress(request) ? UCS_INPROGRESS : tw_ucp.request_check_status(request);
}

static ucs_status_t test(void *request, ucp_tag_recv_info_t *info)
{
    return tw_front_is_in_progress(request) ? UCS_INPROGRESS : tw_ucp.request_test(request, info);
}

/* Under the lock. */
static void route_tests(void)
{
    atomic_store_explicit(&tw_front_tests.check_status,
                          table.keys ? check_status : tw_ucp.request_check_status,
                          memory_order_release);
    atomic_store_explicit(&tw_front_tests.test, table.keys ? test : tw_ucp.request_test,
                          memory_order_release);
}

bool tw_front_handles_init(void)
{
    pthread_mutex_lock(&lock);
    route_tests();
    const bool is_ready = table.buckets || tw_key_table_init(&table);
    pthread_mutex_unlock(&lock);
    return is_ready;
}

void tw_front_handles_add(struct tw_front_receive *receive)
{
    receive->is_listed = true;
    receive->by_handle.tag = (uintptr_t)receive->param.request;
    receive->by_handle.mask = UINT64_MAX;

    pthread_mutex_lock(&lock);
    tw_key_table_insert(&table, &receive->by_handle);
    ++*filter_for(receive->param.request);
    route_tests();
    pthread_mutex_unlock(&lock);
}

void tw_front_handles_remove(struct tw_front_receive *receive)
{
    receive->is_listed = false;

    pthread_mutex_lock(&lock);
    tw_key_table_remove(&table, &receive->by_handle);
    --*filter_for(receive->param.request);
    route_tests();
    pthread_mutex_unlock(&lock);
}

struct tw_front_receive *tw_front_handles_find(void *request)
{
    pthread_mutex_lock(&lock);
    struct tw_key_node *node =
        !table.buckets ? NULL : tw_key_table_oldest(&table, (uintptr_t)request, UINT64_MAX);
    pthread_mutex_unlock(&lock);
    return node ? tw_container_of(node, struct tw_front_receive, by_handle) : NULL;
}
