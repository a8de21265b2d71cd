/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes each worker's front, and finds it again. */
#include "front/depth.h"
#include "front/handles.h"
#include "front/lock.h"
#include "front/receive.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define BUCKET_BITS 6

struct tw_ucp tw_ucp;
struct tw_front tw_first_front;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for is_taken, and to extend a bucket */
static struct tw_front *_Atomic buckets[1 << BUCKET_BITS];

static struct tw_front *_Atomic *bucket_of(ucp_worker_h worker)
{
    return &buckets[tw_key_hash((uintptr_t)worker) >> (64 - BUCKET_BITS)];
}

struct tw_front *tw_front_find(ucp_worker_h worker)
{
    struct tw_front *front = tw_first_front.worker == worker ? &tw_first_front : *bucket_of(worker);

    while (front && front->worker != worker)
        front = front->next_in_bucket;
    return front;
}

static struct tw_front *take_front(ucp_worker_h worker)
{
    pthread_mutex_lock(&lock);

    struct tw_front *front = tw_first_front.is_taken ? *bucket_of(worker) : &tw_first_front;

    while (front && front->is_taken)
        front = front->next_in_bucket;
    if (!front && (front = calloc(1, sizeof(*front)))) {
        front->next_in_bucket = *bucket_of(worker);
        *bucket_of(worker) = front;
    }
    if (front)
        front->is_taken = true;
    pthread_mutex_unlock(&lock);
    return front;
}

/* The kernel gives each process 16 random bytes. The hash keeps them out of UCX's logs. */
static ucp_tag_t random_tag(void)
{
    uint64_t words[2];

    memcpy(words, (const void *)getauxval(AT_RANDOM), sizeof(words));
    return tw_key_hash(words[0]) ^ tw_key_hash(~words[1]);
}

static void start_yielding(void *argument)
{
    struct tw_front *front = argument;

    front->yields = true;
    front->worker_if_idle = NULL;
}

static void offer_to_yield(struct tw_front *front, bool is_shared)
{
    struct tw_front_settings *settings = &front->settings;

    if (is_shared && !settings->note_poll)
        settings->note_poll = settings->plugin->note_poll;
    if (settings->note_poll)
        settings->plugin->offer_to_yield(settings->iface, is_shared, start_yielding, front);
}

static void start_following(void *argument)
{
    struct tw_front *front = argument;

    front->follows_polls = true;
    front->worker_if_idle = NULL;
}

void tw_front_follow_polls(struct tw_front *front)
{
    if (!front->follows_polls)
        tw_front_run_locked(front, start_following, front);
}

bool tw_front_open(ucp_worker_h worker, const struct tw_front_settings *settings)
{
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE};
    struct tw_front *front;

    if (tw_ucp.worker_query(worker, &attr) != UCS_OK || !tw_front_receives_can_wait() ||
        !tw_front_handles_init() || !(front = take_front(worker)))
        return false;

    front->settings = *settings;
    front->unused_tag = random_tag();
    front->gate = attr.thread_mode == UCS_THREAD_MODE_MULTI ? TW_GATE_SHARED : 0;
    ucs_list_head_init(&front->due);
    ucs_list_head_init(&front->spare_receives);
    if (!tw_matcher_init(&front->held)) {
        tw_front_close(front);
        return false;
    }
    tw_front_depth_init(front);
    front->yields = false;
    if (settings->iface)
        offer_to_yield(front, attr.thread_mode == UCS_THREAD_MODE_MULTI);
    front->worker = worker;
    tw_front_set_gate(front, settings->counts ? TW_GATE_CLOSED : 0, false);
    return true;
}

/* Callbacks may still free their requests while UCP destroys the worker, and its lock with it. */
void tw_front_detach(struct tw_front *front)
{
    front->worker = NULL;
    front->gate = 0;
    tw_front_set_gate(front, 0, false);
}

void tw_front_close(struct tw_front *front)
{
    tw_front_receives_destroy(front);
    tw_matcher_destroy(&front->held);
    tw_unexpected_destroy(&front->index);

    pthread_mutex_lock(&lock);
    memset(&front->held, 0, sizeof(*front) - offsetof(struct tw_front, held));
    pthread_mutex_unlock(&lock);
}

void tw_front_visit(void (*visit)(const struct tw_front *front))
{
    if (tw_first_front.worker)
        visit(&tw_first_front);
    for (size_t i = 0; i < TW_COUNT(buckets); i++) {
        for (const struct tw_front *front = buckets[i]; front; front = front->next_in_bucket) {
            if (front->worker)
                visit(front);
        }
    }
}
