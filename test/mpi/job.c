/* SPDX-License-Identifier: BSD-3-Clause */
/* What every case knows of the job: ranks, options, failure, and signals between paired ranks. */
#include "job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct job job = {.running_case = "start", .seed = 1, .threshold = KIB};
struct expected expected;

static MPI_Comm signal_comm; /* out of reach of the cases' wildcards */
static MPI_Comm role_comm;   /* all senders, or all receivers */

void job_init(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    REQUIRE(job.size % 2 == 0, "the number of ranks must be even, not %d", job.size);
    job.partner = job.rank ^ 1;
    job.receiver = job.rank % 2 == 0;
    MPI_Comm_dup(MPI_COMM_WORLD, &signal_comm);
    MPI_Comm_split(MPI_COMM_WORLD, job.receiver, job.rank, &role_comm);
}

void job_cleanup(void)
{
    MPI_Comm_free(&role_comm);
    MPI_Comm_free(&signal_comm);
}

void job_fail(const char *file, int line, const char *format, ...)
{
    char cause[512];
    va_list args;

    va_start(args, format);
    vsnprintf(cause, sizeof(cause), format, args);
    va_end(args);
    fprintf(stderr, "FAILED %s, rank %d, seed %llu: %s (%s:%d)\n", job.running_case, job.rank,
            (unsigned long long)job.seed, cause, file, line);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

void *job_calloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);

    REQUIRE(memory, "no memory for %zu items of %zu bytes", count, size);
    return memory;
}

MPI_Request *job_requests(size_t count)
{
    return job_calloc(count, sizeof(MPI_Request));
}

void job_wait_all(MPI_Request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        REQUIRE(MPI_Wait(&requests[i], MPI_STATUS_IGNORE) == MPI_SUCCESS, "request %zu failed", i);
}

void job_signal(int rank)
{
    MPI_Send(NULL, 0, MPI_BYTE, rank, 0, signal_comm);
}

void job_await_signal(int rank)
{
    MPI_Probe(rank, 0, signal_comm, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, rank, 0, signal_comm, MPI_STATUS_IGNORE);
}

void job_barrier(void)
{
    if (job.receiver) {
        job_signal(job.partner);
        job_await_signal(job.partner);
    } else {
        job_await_signal(job.partner);
        MPI_Barrier(role_comm);
        job_signal(job.partner);
    }
}

size_t random_below(uint64_t *state, size_t limit)
{
    /* Knuth's MMIX generator; only its high bits are any good. */
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (*state >> 33) % limit;
}

size_t random_length(uint64_t *state)
{
    static const size_t limits[] = {1,       16,      64,      64,       256,      KIB,
                                    2 * KIB, 4 * KIB, 9 * KIB, 20 * KIB, 100 * KIB};

    return random_below(state, limits[random_below(state, COUNT_OF(limits))]);
}
