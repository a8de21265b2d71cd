/* SPDX-License-Identifier: BSD-3-Clause */
/* Threads that send, receive, probe and free requests at once, each on a tag of its own. */
#include "cases.h"

#include <pthread.h>
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

#define THREADS  4
#define MESSAGES 150
#define REUSES   10000

static bool frees_early;

/*
 * ThreadSanitizer cannot see Open MPI report what another thread has completed. UCX completes under
 * a lock, which a probe takes too; the MTL marks its completions in src/mtl/fence.h.
 */
static void take_over_buffers(void)
{
#if defined(__SANITIZE_THREAD__) && defined(OPEN_MPI)
    MPI_Iprobe(job.partner, 2 * THREADS, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    __tsan_acquire(MPI_REQUEST_NULL);
#endif
}

static void receive_one(struct buffer *buffer, int tag, size_t way, MPI_Status *status)
{
    MPI_Message message;
    MPI_Request request;

    if (way == 0) {
        MPI_Recv(buffer->data, buffer->count, buffer->type, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                 status);
    } else if (way == 1) {
        buffer_irecv(buffer, job.partner, tag, &request);
        MPI_Wait(&request, status);
    } else {
        MPI_Mprobe(job.partner, tag, MPI_COMM_WORLD, &message, status);
        MPI_Mrecv(buffer->data, buffer->count, buffer->type, &message, status);
    }
}

static void *thread_run(void *argument)
{
    static const char token;
    const int tag = *(int *)argument;
    uint64_t random = job.seed << 8 | tag;

    for (uint64_t id = (uint64_t)tag << 32; (uint32_t)id < MESSAGES; id++) {
        const size_t length = random_length(&random) / 8 * 8;
        struct buffer out = buffer_create_filled(length, random_below(&random, 2) * 8, id);
        struct buffer in = buffer_create(length, random_below(&random, 2) * 8);
        MPI_Request request, freed;
        MPI_Status status;

        MPI_Issend(&token, 0, MPI_BYTE, job.partner, THREADS + tag, MPI_COMM_WORLD, &freed);
        if (frees_early)
            MPI_Request_free(&freed);
        buffer_isend(&out, job.partner, tag, random_below(&random, 4) == 0, &request);
        MPI_Recv(NULL, 0, MPI_BYTE, job.partner, THREADS + tag, MPI_COMM_WORLD, &status);
        receive_one(&in, tag, random_below(&random, 3), &status);
        take_over_buffers();
        buffer_check_received(&in, &status, length, id);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Wait(&freed, MPI_STATUS_IGNORE);
        take_over_buffers();
        buffer_destroy(&in);
        buffer_destroy(&out);
    }
    return NULL;
}

/* Every receive names its source and comes before its message, so UCP offloads it too. */
static void *thread_run_posted(void *argument)
{
    const int tag = *(int *)argument;
    uint64_t random = job.seed << 8 | tag;

    for (uint64_t id = (uint64_t)tag << 32; (uint32_t)id < MESSAGES; id++) {
        const size_t length = random_length(&random);
        struct buffer out = buffer_create_filled(length, 0, id);
        struct buffer in = buffer_create(length, 0);
        MPI_Request request;
        MPI_Status status;

        buffer_irecv(&in, job.partner, tag, &request);
        MPI_Sendrecv(NULL, 0, MPI_BYTE, job.partner, THREADS + tag, NULL, 0, MPI_BYTE, job.partner,
                     THREADS + tag, MPI_COMM_WORLD, &status);
        MPI_Send(out.data, out.count, out.type, job.partner, tag, MPI_COMM_WORLD);
        MPI_Wait(&request, &status);
        take_over_buffers();
        buffer_check_received(&in, &status, length, id);
        buffer_destroy(&in);
        buffer_destroy(&out);
    }
    return NULL;
}

static void threads_run(void *(*body)(void *))
{
    pthread_t threads[THREADS];
    int tags[THREADS];

    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        REQUIRE(pthread_create(&threads[i], NULL, body, &tags[i]) == 0, "no thread");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

void case_threads(void)
{
    threads_run(thread_run);
    threads_run(thread_run_posted);
}

/* Frees a send just as it completes. Its request must not come back complete for the next call. */
static void *thread_run_reusing(void *argument)
{
    const int tag = *(int *)argument;

    for (int round = 0; round < REUSES; round++) {
        MPI_Request freed, request;
        int is_done;

        MPI_Issend(NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_SELF, &freed);
        MPI_Recv(NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        MPI_Request_free(&freed);
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_SELF, &request);
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        REQUIRE(!is_done, "in round %d, a receive completed before its message was sent", round);
        MPI_Send(NULL, 0, MPI_BYTE, 0, tag, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return NULL;
}

void case_threads_freeing(void)
{
    frees_early = true;
    case_threads();
}

void case_threads_reusing(void)
{
    threads_run(thread_run_reusing);
}

static void *probe_once(void *argument)
{
    MPI_Iprobe(MPI_ANY_SOURCE, 2 * THREADS, MPI_COMM_SELF, argument, MPI_STATUS_IGNORE);
    return NULL;
}

static int query_nothing(void *state, MPI_Status *status)
{
    (void)state;
    return MPI_Status_set_cancelled(status, 0);
}

static int cancel_nothing(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

static int wait_for_a_probe(void *found)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, probe_once, found) == 0, "cannot start a thread");
    return pthread_join(thread, NULL);
}

/* The callback of a generalized request may wait for another thread's MPI call. */
void case_threads_calling_back(void)
{
    MPI_Request request;
    int found = -1;

    MPI_Grequest_start(query_nothing, wait_for_a_probe, cancel_nothing, &found, &request);
    MPI_Grequest_complete(request);
    MPI_Request_free(&request);
    REQUIRE(found == 0, "the callback's probe gave %d", found);
}
