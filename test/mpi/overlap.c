/* SPDX-License-Identifier: BSD-3-Clause */
/* A posted receive fills, and its send completes, while the receiver makes no MPI call. */
#include "buffer.h"
#include "cases.h"
#include "signalling.h"

static void overlap_receive(size_t length, sem_t *sent)
{
    struct buffer buffer = buffer_create(length, 0);
    MPI_Request request;

    buffer_irecv(&buffer, job.partner, 0, &request);
    job_signal(job.partner);
    REQUIRE(semaphore_await(sent), "a send of %zu bytes waits for the receiver to call MPI",
            length);
    buffer_check(&buffer, length, length);
    job_wait_all(&request, 1);
    buffer_check(&buffer, length, length);
    buffer_destroy(&buffer);
    expected.listed++;
    expected.rendezvous++;
}

static void overlap_send(size_t length, sem_t *sent)
{
    job_await_signal(job.partner);
    payload_send(length, length, job.partner, 0);
    sem_post(sent);
}

void case_overlap(void)
{
    static const size_t lengths[] = {256 * KIB, MIB, 3 * MIB + 1};
    sem_t *sent = semaphore_share();

    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        (job.receiver ? overlap_receive : overlap_send)(lengths[i], sent);
    sem_close(sent);
}
