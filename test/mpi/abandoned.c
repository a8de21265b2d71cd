/* SPDX-License-Identifier: BSD-3-Clause */
/* A send that has completed arrives, although its sender makes no further MPI call. */

#include "buffer.h"
#include "cases.h"
#include "signalling.h"

#include <unistd.h>

/* The small send comes after a receive whose data is still to be read from the same partner. */
static void behind_a_read(sem_t *arrived)
{
    struct buffer large = job.receiver ? buffer_create_filled(MIB, 0, MIB) : buffer_create(MIB, 0);
    MPI_Request request;

    if (job.receiver) {
        buffer_isend(&large, job.partner, 1, false, &request);
        payload_receive(8, 8, job.partner, 2);
        sem_post(arrived);
    } else {
        MPI_Probe(job.partner, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        buffer_irecv(&large, job.partner, 1, &request);
        payload_send(8, 8, job.partner, 2);
        REQUIRE(semaphore_await(arrived), "a send behind a read waits for its sender's next call");
    }
    job_wait_all(&request, 1);
    buffer_check(&large, MIB, MIB);
    buffer_destroy(&large);
}

/* More than the transport can hold for a late receiver. */
static void after_a_burst(sem_t *arrived, int count)
{
    if (job.receiver)
        usleep(20000);
    for (int i = 0; i < count; i++)
        (job.receiver ? payload_receive : payload_send)(4000, i, job.partner, 3);
    if (job.receiver)
        sem_post(arrived);
    else
        REQUIRE(semaphore_await(arrived), "the last of %d sends waits for its sender's next call",
                count);
}

void case_abandoned(void)
{
    sem_t *arrived = semaphore_share();

    behind_a_read(arrived);
    for (int count = 11; count <= 44; count *= 2)
        after_a_burst(arrived, count);
    sem_close(arrived);
}
