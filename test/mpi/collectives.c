/* SPDX-License-Identifier: BSD-3-Clause */
/* Collectives, which have every rank talk to many peers at once. */
#include "buffer.h"
#include "cases.h"

#include <stdlib.h>

static uint32_t word_of(int source, int target, size_t index)
{
    return ((uint32_t)source << 26 ^ (uint32_t)target << 20 ^ (uint32_t)index) * 2654435761U +
           (uint32_t)job.seed;
}

static void broadcast_run(size_t words, int root)
{
    size_t length = words * sizeof(uint32_t);
    struct buffer buffer =
        job.rank == root ? buffer_create_filled(length, 0, words) : buffer_create(length, 0);

    MPI_Bcast(buffer.data, buffer.count, buffer.type, root, MPI_COMM_WORLD);
    buffer_check(&buffer, length, words);
    buffer_destroy(&buffer);
}

static void allreduce_run(size_t words)
{
    uint32_t *own = job_calloc(words, sizeof(*own));
    uint32_t *sums = job_calloc(words, sizeof(*sums));

    for (size_t i = 0; i < words; i++)
        own[i] = word_of(job.rank, 0, i);
    MPI_Allreduce(own, sums, (int)words, MPI_UINT32_T, MPI_BXOR, MPI_COMM_WORLD);
    for (size_t i = 0; i < words; i++) {
        for (int rank = 0; rank < job.size; rank++)
            sums[i] ^= word_of(rank, 0, i);
        REQUIRE(sums[i] == 0, "word %zu of %zu was reduced wrongly", i, words);
    }
    free(sums);
    free(own);
}

static void alltoall_run(size_t words, bool nonblocking)
{
    size_t total = words * (size_t)job.size;
    uint32_t *out = job_calloc(total, sizeof(*out));
    uint32_t *in = job_calloc(total, sizeof(*in));

    for (size_t i = 0; i < total; i++)
        out[i] = word_of(job.rank, (int)(i / words), i % words);
    if (nonblocking) {
        MPI_Request request;

        MPI_Ialltoall(out, (int)words, MPI_UINT32_T, in, (int)words, MPI_UINT32_T, MPI_COMM_WORLD,
                      &request);
        job_wait_all(&request, 1);
    } else {
        MPI_Alltoall(out, (int)words, MPI_UINT32_T, in, (int)words, MPI_UINT32_T, MPI_COMM_WORLD);
    }
    for (size_t i = 0; i < total; i++)
        REQUIRE(in[i] == word_of((int)(i / words), job.rank, i % words),
                "word %zu of %zu from rank %zu is wrong", i % words, words, i / words);
    free(in);
    free(out);
}

void case_collectives(void)
{
    static const size_t word_counts[] = {1, 33, 600, 5000, 40000};

    for (size_t i = 0; i < COUNT_OF(word_counts); i++) {
        broadcast_run(word_counts[i], (int)i % job.size);
        allreduce_run(word_counts[i]);
        alltoall_run(word_counts[i], false);
        alltoall_run(word_counts[i], true);
    }
}
