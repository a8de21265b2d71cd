/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends a list of messages and checks each, with the receives posted before or after arrival. */
#include "batch.h"
#include "buffer.h"

#include <stdlib.h>

/* The sending or the receiving half of a batch. */
struct side {
    const struct transfer *transfers;
    size_t count;
    int peer;
    uint64_t first_id;
    struct buffer *buffers;
    MPI_Request *requests;
};

static struct side side_create(const struct transfer *transfers, size_t count, int peer,
                               uint64_t first_id)
{
    return (struct side){
        transfers,          count, peer, first_id, job_calloc(count, sizeof(struct buffer)),
        job_requests(count)};
}

static void side_destroy(struct side *side)
{
    for (size_t i = 0; i < side->count; i++)
        buffer_destroy(&side->buffers[i]);
    free(side->buffers);
    free(side->requests);
}

static void sends_start(struct side *side)
{
    for (size_t i = 0; i < side->count; i++) {
        const struct transfer *transfer = &side->transfers[i];

        side->buffers[i] =
            buffer_create_filled(transfer->length, transfer->send_block, side->first_id + i);
        buffer_isend(&side->buffers[i], side->peer, transfer->tag, transfer->synchronous,
                     &side->requests[i]);
    }
}

static void sends_finish(struct side *side)
{
    job_wait_all(side->requests, side->count);
    side_destroy(side);
}

static void receives_start(struct side *side)
{
    for (size_t i = 0; i < side->count; i++) {
        const struct transfer *transfer = &side->transfers[i];

        side->buffers[i] = buffer_create(transfer->capacity, transfer->receive_block);
        buffer_irecv(&side->buffers[i], transfer->any_source ? MPI_ANY_SOURCE : side->peer,
                     transfer->any_tag ? MPI_ANY_TAG : transfer->tag, &side->requests[i]);
    }
}

static void receive_finish_truncated(struct side *side, size_t i)
{
    int error_class;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Wait(&side->requests[i], MPI_STATUS_IGNORE), &error_class);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    REQUIRE(error_class == MPI_ERR_TRUNCATE, "%zu bytes into %zu gave error class %d",
            side->transfers[i].length, side->transfers[i].capacity, error_class);
    buffer_check_bounds(&side->buffers[i]);
}

static void receive_finish(struct side *side, size_t i)
{
    const struct transfer *transfer = &side->transfers[i];
    MPI_Status status;

    MPI_Wait(&side->requests[i], &status);
    REQUIRE(status.MPI_SOURCE == side->peer && status.MPI_TAG == transfer->tag,
            "receive %zu got rank %d and tag %d, not %d and %d", i, status.MPI_SOURCE,
            status.MPI_TAG, side->peer, transfer->tag);
    buffer_check_received(&side->buffers[i], &status, transfer->length, side->first_id + i);
}

static void receives_finish(struct side *side)
{
    for (size_t i = 0; i < side->count; i++) {
        if (side->transfers[i].length > side->transfers[i].capacity)
            receive_finish_truncated(side, i);
        else
            receive_finish(side, i);
    }
    side_destroy(side);
}

/* No two messages of a job carry the same payload. */
static uint64_t ids_reserve(size_t count)
{
    static uint64_t used;

    used += count;
    return ((uint64_t)(job.rank / 2) << 32) + used - count;
}

void batch_run(const struct transfer *transfers, size_t count, enum arrival arrival)
{
    struct side side = side_create(transfers, count, job.partner, ids_reserve(count));

    if (job.receiver) {
        if (arrival == UNEXPECTED)
            job_await_signal(job.partner);
        receives_start(&side);
        if (arrival == PREPOSTED)
            job_signal(job.partner);
        receives_finish(&side);
    } else {
        if (arrival == PREPOSTED)
            job_await_signal(job.partner);
        sends_start(&side);
        if (arrival == UNEXPECTED)
            job_signal(job.partner);
        sends_finish(&side);
    }
}

void batch_run_both_ways(const struct transfer *transfers, size_t count)
{
    batch_run(transfers, count, PREPOSTED);
    batch_run(transfers, count, UNEXPECTED);
}

void batch_run_to_self(const struct transfer *transfers, size_t count, enum arrival arrival)
{
    uint64_t first_id = ids_reserve(count);
    struct side sends = side_create(transfers, count, job.rank, first_id);
    struct side receives = side_create(transfers, count, job.rank, first_id);

    if (arrival == PREPOSTED) {
        receives_start(&receives);
        sends_start(&sends);
    } else {
        sends_start(&sends);
        MPI_Probe(job.rank, transfers[count - 1].tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        receives_start(&receives);
    }
    receives_finish(&receives);
    sends_finish(&sends);
}

void batch_warm_up(void)
{
    static const struct transfer transfers[] = {{.length = 2 * KIB, .capacity = 2 * KIB},
                                                {.length = MIB, .capacity = MIB}};

    batch_run(transfers, COUNT_OF(transfers), UNEXPECTED);
}
