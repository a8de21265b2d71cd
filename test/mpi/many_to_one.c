/* SPDX-License-Identifier: BSD-3-Clause */
/* All ranks send to one at once, and each sender's order holds. */
#include "buffer.h"
#include "cases.h"

#include <stdlib.h>

#define MESSAGES   256 /* from each sender; a message's tag is its number */
#define WINDOW     32
#define MAX_LENGTH (40 * KIB)

static uint64_t message_id(int sender, int number)
{
    return (uint64_t)sender << 16 | (uint64_t)number;
}

static size_t message_length(int sender, int number)
{
    uint64_t random = (job.seed + message_id(sender, number)) * 0x9e3779b97f4a7c15ULL;

    return random_length(&random) % MAX_LENGTH;
}

static void window_send(int first)
{
    struct buffer buffers[WINDOW];
    MPI_Request requests[WINDOW];

    for (int i = 0; i < WINDOW; i++) {
        buffers[i] = buffer_create_filled(message_length(job.rank, first + i), 0,
                                          message_id(job.rank, first + i));
        buffer_isend(&buffers[i], 0, first + i, false, &requests[i]);
    }
    job_wait_all(requests, WINDOW);
    for (int i = 0; i < WINDOW; i++)
        buffer_destroy(&buffers[i]);
}

static void window_receive(int first, bool any_source, int *next_numbers)
{
    struct buffer buffers[WINDOW];
    MPI_Request requests[WINDOW];

    for (int i = 0; i < WINDOW; i++) {
        int source = any_source ? MPI_ANY_SOURCE : 1 + (first + i) % (job.size - 1);

        buffers[i] = buffer_create(MAX_LENGTH, 0);
        buffer_irecv(&buffers[i], source, MPI_ANY_TAG, &requests[i]);
    }
    for (int i = 0; i < WINDOW; i++) {
        MPI_Status status;

        MPI_Wait(&requests[i], &status);
        int sender = status.MPI_SOURCE;
        int number = next_numbers[sender]++;

        REQUIRE(status.MPI_TAG == number, "rank %d's message %d came in place of %d", sender,
                status.MPI_TAG, number);
        buffer_check_received(&buffers[i], &status, message_length(sender, number),
                              message_id(sender, number));
        buffer_destroy(&buffers[i]);
    }
}

static void funnel_run(bool any_source)
{
    if (job.rank == 0) {
        int *next_numbers = job_calloc((size_t)job.size, sizeof(int));

        for (int first = 0; first < MESSAGES * (job.size - 1); first += WINDOW)
            window_receive(first, any_source, next_numbers);
        free(next_numbers);
    } else {
        for (int first = 0; first < MESSAGES; first += WINDOW)
            window_send(first);
    }
    job_barrier();
}

void case_many_to_one(void)
{
    funnel_run(false);
    funnel_run(true);
}
