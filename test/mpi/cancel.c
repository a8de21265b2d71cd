/* SPDX-License-Identifier: BSD-3-Clause */
/* Cancelled receives: a receive is either withdrawn untouched or filled, and no message is lost. */
#include "buffer.h"
#include "cases.h"

#include <stdio.h>
#include <stdlib.h>

#define QUEUE_DEPTH  300
#define RACES        300
#define MAX_DELAY_NS 4000

static const size_t lengths[] = {8, 2 * KIB, 64 * KIB};

/* Returns whether the cancel won. Otherwise the receive must hold payload `id`. */
static bool receive_cancel(struct buffer *buffer, MPI_Request *request, uint64_t id)
{
    MPI_Status status;
    int cancelled;

    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    if (!cancelled)
        buffer_check_received(buffer, &status, buffer->capacity, id);
    return cancelled;
}

/* Cancels two of every three receives with one tag; the messages must go to the rest in order. */
static void queue_receive(size_t length, size_t depth)
{
    struct buffer *buffers = job_calloc(depth, sizeof(*buffers));
    MPI_Request *requests = job_requests(depth);

    for (size_t i = 0; i < depth; i++) {
        buffers[i] = buffer_create(length, 0);
        buffer_irecv(&buffers[i], job.partner, 0, &requests[i]);
    }
    for (size_t i = 0; i < depth; i++)
        REQUIRE(i % 3 == 1 || receive_cancel(&buffers[i], &requests[i], 0),
                "receive %zu was not cancelled, though nothing was sent", i);
    job_signal(job.partner);
    job_wait_all(requests, depth);
    for (size_t i = 0; i < depth; i++) {
        buffer_check(&buffers[i], i % 3 == 1 ? length : 0, i / 3);
        buffer_destroy(&buffers[i]);
    }
    free(requests);
    free(buffers);
}

static void queue_run(size_t length, size_t depth)
{
    if (job.receiver) {
        queue_receive(length, depth);
        return;
    }
    job_await_signal(job.partner);
    for (size_t id = 0; id < depth / 3; id++)
        payload_send(length, id, job.partner, 0);
}

/* A synchronous send that has completed has matched, so the cancel must lose. */
static void too_late_run(size_t length)
{
    struct buffer buffer =
        job.receiver ? buffer_create(length, 0) : buffer_create_filled(length, 0, length);
    MPI_Request *request = job_requests(1);

    if (job.receiver) {
        buffer_irecv(&buffer, job.partner, 0, request);
        job_signal(job.partner);
        job_await_signal(job.partner);
        REQUIRE(!receive_cancel(&buffer, request, length), "a matched receive was cancelled");
    } else {
        job_await_signal(job.partner);
        MPI_Ssend(buffer.data, buffer.count, buffer.type, job.partner, 0, MPI_COMM_WORLD);
        job_signal(job.partner);
    }
    free(request);
    buffer_destroy(&buffer);
}

void case_cancel(void)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        queue_run(lengths[i], lengths[i] > 2 * KIB ? 9 : QUEUE_DEPTH);
        too_late_run(lengths[i]);
    }
}

static void spin_for(size_t nanoseconds)
{
    double end = MPI_Wtime() + (double)nanoseconds * 1e-9;

    while (MPI_Wtime() < end)
        continue;
}

static bool race_receive(size_t length, uint64_t id, uint64_t *random)
{
    struct buffer buffer = buffer_create(length, 0);
    MPI_Request *request = job_requests(1);
    int found;

    buffer_irecv(&buffer, job.partner, 0, request);
    job_signal(job.partner);
    spin_for(random_below(random, MAX_DELAY_NS));
    if (random_below(random, 2))
        MPI_Iprobe(job.partner, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    bool cancelled = receive_cancel(&buffer, request, id);

    if (cancelled) {
        payload_receive(length, id, job.partner, 0);
        buffer_check(&buffer, 0, id);
    }
    free(request);
    buffer_destroy(&buffer);
    return cancelled;
}

static void race_send(size_t length, uint64_t id)
{
    struct buffer buffer = buffer_create_filled(length, 0, id);

    job_await_signal(job.partner);
    MPI_Send(buffer.data, buffer.count, buffer.type, job.partner, 0, MPI_COMM_WORLD);
    buffer_destroy(&buffer);
}

void case_cancel_race(void)
{
    uint64_t random = job.seed + (uint64_t)job.rank;
    int won = 0;

    for (uint64_t id = 0; id < RACES; id++) {
        size_t length = lengths[id % COUNT_OF(lengths)];

        if (job.receiver)
            won += race_receive(length, id, &random);
        else
            race_send(length, id);
    }
    if (job.rank == 0)
        printf("the cancel won %d of %d races\n", won, RACES);
}
