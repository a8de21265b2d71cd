/* SPDX-License-Identifier: BSD-3-Clause */
/* A message too long for its receive: an error, no byte past the buffer, and the send finishes. */
#include "batch.h"
#include "buffer.h"
#include "cases.h"

#include <stdlib.h>
#include <unistd.h>

#define BLOCK ((size_t)8)

static void truncate_run(size_t length, size_t capacity, bool synchronous)
{
    struct transfer transfers[6];
    size_t count = 0;
    const struct transfer plain = {
        .length = length, .capacity = capacity, .synchronous = synchronous};

    transfers[count++] = plain;
    if (length % BLOCK == 0) {
        transfers[count] = plain;
        transfers[count++].send_block = BLOCK;
    }
    if (capacity && capacity % BLOCK == 0) {
        transfers[count] = plain;
        transfers[count++].receive_block = BLOCK;
    }
    /* The next message with that tag is unharmed. */
    transfers[count++] = (struct transfer){.length = 2 * KIB, .capacity = 2 * KIB};
    batch_run_both_ways(transfers, count);
}

static void truncate_all(bool synchronous)
{
    /* The first three are smaller than a rendezvous header. */
    static const size_t capacities[] = {0, 1, 8, 64, KIB, 4 * KIB, 12 * KIB, 128 * KIB};
    static const size_t lengths[] = {16, 2 * KIB, 6 * KIB, 20 * KIB, 256 * KIB};

    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        truncate_run(capacities[i] + 1, capacities[i], synchronous);
        for (size_t j = 0; j < COUNT_OF(lengths); j++) {
            if (lengths[j] > capacities[i])
                truncate_run(lengths[j], capacities[i], synchronous);
        }
    }
}

void case_truncate(void)
{
    truncate_all(false);
}

static void receive_and_cancel(size_t capacity)
{
    struct buffer buffer = buffer_create(capacity, 0);
    MPI_Request *request = job_requests(1);
    MPI_Status status = {0};
    int error, cancelled = false;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    buffer_irecv(&buffer, job.partner, 0, request);
    job_signal(job.partner);
    usleep(20000); /* a real or emulated NIC matches the message meanwhile, unknown to MPI */
    MPI_Cancel(request);
    error = MPI_Wait(request, &status);
    if (error == MPI_SUCCESS)
        MPI_Test_cancelled(&status, &cancelled);
    if (cancelled) {
        buffer_irecv(&buffer, job.partner, 0, request);
        error = MPI_Wait(request, &status);
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Error_class(error, &error);
    REQUIRE(error == MPI_ERR_TRUNCATE, "a late cancel gave error class %d", error);
    free(request);
    buffer_destroy(&buffer);
}

static void truncate_cancelled(size_t length, size_t capacity)
{
    if (job.receiver) {
        receive_and_cancel(capacity);
        return;
    }
    struct buffer buffer = buffer_create_filled(length, 0, length);

    job_await_signal(job.partner);
    MPI_Ssend(buffer.data, buffer.count, buffer.type, job.partner, 0, MPI_COMM_WORLD);
    buffer_destroy(&buffer);
}

/* UCP acknowledges no offloaded eager send whose receive ends in an error: the sender may hang. */
void case_truncate_synchronous(void)
{
    truncate_all(true);
    truncate_cancelled(KIB + 1, KIB);
    truncate_cancelled(2 * KIB, KIB);
    truncate_cancelled(6 * KIB, 4 * KIB);
}
