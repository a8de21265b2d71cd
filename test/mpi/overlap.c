/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A posted receive fills, and its send completes, while the receiver makes no MPI call. The
 * receiver learns of it through a semaphore, so both ranks of a pair must be on one host.
 */
#include "buffer.h"
#include "cases.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_SECONDS 10

static sem_t *semaphore_share(void)
{
    char name[64];
    sem_t *semaphore;

    if (job.receiver) {
        snprintf(name, sizeof(name), "/tagwire-overlap-%d-%d", (int)getpid(), job.rank);
        semaphore = sem_open(name, O_CREAT | O_EXCL, 0600, 0);
    } else {
        MPI_Recv(name, sizeof(name), MPI_CHAR, job.partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        semaphore = sem_open(name, 0);
    }
    REQUIRE(semaphore != SEM_FAILED, "cannot open semaphore %s: %s", name, strerror(errno));
    if (job.receiver) {
        MPI_Send(name, sizeof(name), MPI_CHAR, job.partner, 0, MPI_COMM_WORLD);
        job_await_signal(job.partner);
    } else {
        sem_unlink(name);
        job_signal(job.partner);
    }
    return semaphore;
}

static void overlap_receive(size_t length, sem_t *sent)
{
    struct buffer buffer = buffer_create(length, 0);
    struct timespec deadline;
    MPI_Request request;
    int result;

    buffer_irecv(&buffer, job.partner, 0, &request);
    job_signal(job.partner);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    do
        result = sem_timedwait(sent, &deadline);
    while (result != 0 && errno == EINTR);
    REQUIRE(result == 0, "a send of %zu bytes waits for the receiver to call MPI", length);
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
