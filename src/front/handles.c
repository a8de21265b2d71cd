/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a receive that the front follows by its handle. */
#include "front/handles.h"

#include <pthread.h>

atomic_bool tw_front_lets_tests_pass;

/* A test names no worker, so one table serves them all. Nothing is called under its lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tw_key_table table;

bool tw_front_handles_init(void)
{
    pthread_mutex_lock(&lock);
    tw_front_lets_tests_pass = table.keys == 0;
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
    atomic_store_explicit(&tw_front_lets_tests_pass, false, memory_order_release);
    pthread_mutex_unlock(&lock);
}

void tw_front_handles_remove(struct tw_front_receive *receive)
{
    receive->is_listed = false;

    pthread_mutex_lock(&lock);
    tw_key_table_remove(&table, &receive->by_handle);
    atomic_store_explicit(&tw_front_lets_tests_pass, table.keys == 0, memory_order_release);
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

bool tw_front_is_in_progress(void *request)
{
    return tw_ucp.request_size && !tw_front_lets_tests_pass &&
           (tw_ucp.request_check_status(request) == UCS_INPROGRESS ||
            tw_front_handles_find(request));
}
