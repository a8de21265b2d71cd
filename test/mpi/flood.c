/* SPDX-License-Identifier: BSD-3-Clause */
/* More unexpected messages at one rank than a 16-bit count holds. */
#include "buffer.h"
#include "cases.h"

#include <stdlib.h>

#define MESSAGES    70000
#define LAST_TAG    1
#define LAST_LENGTH (2 * KIB)

static size_t sender_share(void)
{
    return (MESSAGES + (size_t)job.size - 2) / ((size_t)job.size - 1);
}

static void flood_send(void)
{
    size_t share = sender_share();
    uint64_t *numbers = job_calloc(share, sizeof(*numbers));
    MPI_Request *requests = job_requests(share);

    for (size_t i = 0; i < share; i++) {
        numbers[i] = i;
        MPI_Isend(&numbers[i], 1, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    payload_send(LAST_LENGTH, (uint64_t)job.rank, 0, LAST_TAG);
    job_wait_all(requests, share);
    free(requests);
    free(numbers);
}

static void flood_drain(void)
{
    uint64_t *next_numbers = job_calloc((size_t)job.size, sizeof(*next_numbers));
    size_t total = sender_share() * ((size_t)job.size - 1);

    for (size_t i = 0; i < total; i++) {
        MPI_Status status;
        uint64_t number;

        MPI_Recv(&number, 1, MPI_UINT64_T, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        uint64_t due = next_numbers[status.MPI_SOURCE]++;

        REQUIRE(number == due, "rank %d's message %zu came in place of %zu", status.MPI_SOURCE,
                (size_t)number, (size_t)due);
    }
    expected.unexpected += total;
    free(next_numbers);
}

/* The receive for each sender's last message waits in the list while the counts wrap. */
static void flood_receive(void)
{
    struct buffer *buffers = job_calloc((size_t)job.size, sizeof(*buffers));
    MPI_Request *requests = job_requests((size_t)job.size);

    for (int rank = 1; rank < job.size; rank++) {
        buffers[rank] = buffer_create(LAST_LENGTH, 0);
        buffer_irecv(&buffers[rank], rank, LAST_TAG, &requests[rank]);
    }
    job_barrier();
    for (int rank = 1; rank < job.size; rank++) {
        job_wait_all(&requests[rank], 1);
        buffer_check(&buffers[rank], LAST_LENGTH, (uint64_t)rank);
        buffer_destroy(&buffers[rank]);
    }
    flood_drain();
    free(requests);
    free(buffers);
}

void case_unexpected_flood(void)
{
    if (job.rank == 0) {
        flood_receive();
    } else {
        job_barrier();
        flood_send();
    }
}
