/* SPDX-License-Identifier: BSD-3-Clause */
/* Synchronous, buffered, ready and persistent sends. */
#include "buffer.h"
#include "cases.h"

#include <stdlib.h>

#define PERSISTENT_STARTS 4

static const size_t lengths[] = {0, 8, 2 * KIB, 12 * KIB, 300 * KIB};

/* Of two synchronous sends, only the one whose receive has been posted may complete. */
static void synchronous_send(size_t length)
{
    struct buffer held = buffer_create_filled(length, 0, 1);
    struct buffer taken = buffer_create_filled(length, 0, 2);
    MPI_Request requests[2];
    int done;

    buffer_isend(&held, job.partner, 1, true, &requests[0]);
    buffer_isend(&taken, job.partner, 2, true, &requests[1]);
    job_wait_all(&requests[1], 1);
    job_await_signal(job.partner);
    MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    REQUIRE(!done, "a synchronous send of %zu bytes completed without a receive", length);
    job_signal(job.partner);
    job_wait_all(&requests[0], 1);
    buffer_destroy(&held);
    buffer_destroy(&taken);
}

static void synchronous_receive(size_t length)
{
    payload_receive(length, 2, job.partner, 2);
    MPI_Probe(job.partner, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    job_signal(job.partner);
    job_await_signal(job.partner);
    payload_receive(length, 1, job.partner, 1);
}

void case_synchronous(void)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        (job.receiver ? synchronous_receive : synchronous_send)(lengths[i]);
}

static void buffered_run(size_t length)
{
    if (job.receiver) {
        job_await_signal(job.partner);
        payload_receive(length, 3, job.partner, 0);
        return;
    }
    struct buffer buffer = buffer_create_filled(length, 0, 3);
    int size = (int)length + MPI_BSEND_OVERHEAD;
    void *space = job_calloc((size_t)size, 1);

    MPI_Buffer_attach(space, size);
    MPI_Bsend(buffer.data, buffer.count, buffer.type, job.partner, 0, MPI_COMM_WORLD);
    buffer_destroy(&buffer);
    job_signal(job.partner);
    MPI_Buffer_detach((void *)&space, &size);
    free(space);
}

/* A persistent receive, posted anew each time, takes ready sends of changing payloads. */
static void persistent_receive(size_t length)
{
    struct buffer buffer = buffer_create(length, 0);
    MPI_Request *request = job_requests(1);
    MPI_Status status;

    MPI_Recv_init(buffer.data, buffer.count, buffer.type, job.partner, 0, MPI_COMM_WORLD, request);
    for (uint64_t id = 0; id < PERSISTENT_STARTS; id++) {
        MPI_Start(request);
        job_signal(job.partner);
        MPI_Wait(request, &status);
        buffer_check_received(&buffer, &status, length, id);
    }
    MPI_Request_free(request);
    free(request);
    buffer_destroy(&buffer);
}

static void ready_send(size_t length)
{
    for (uint64_t id = 0; id < PERSISTENT_STARTS; id++) {
        struct buffer buffer = buffer_create_filled(length, 0, id);

        job_await_signal(job.partner);
        MPI_Rsend(buffer.data, buffer.count, buffer.type, job.partner, 0, MPI_COMM_WORLD);
        buffer_destroy(&buffer);
    }
}

void case_send_modes(void)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        buffered_run(lengths[i]);
        (job.receiver ? persistent_receive : ready_send)(lengths[i]);
    }
}
