/* SPDX-License-Identifier: BSD-3-Clause */
/* A semaphore between a pair of ranks on one host, for signals that are no MPI calls. */
#include "signalling.h"

#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_SECONDS 10

sem_t *semaphore_share(void)
{
    char name[64];
    sem_t *semaphore;

    if (job.receiver) {
        snprintf(name, sizeof(name), "/tagwire-test-%d-%d", (int)getpid(), job.rank);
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

bool semaphore_await(sem_t *semaphore)
{
    struct timespec deadline;
    int result;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    do
        result = sem_timedwait(semaphore, &deadline);
    while (result != 0 && errno == EINTR);
    return result == 0;
}
