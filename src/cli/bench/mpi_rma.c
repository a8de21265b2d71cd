/* SPDX-License-Identifier: BSD-3-Clause */
/* One-sided MPI: rank 0 works on an MPI window of rank 1, which waits inside MPI meanwhile. */
#include "cli/bench/mpi_part.h"

/* The MPI window starts with a counter for the atomics. The data has cache lines of its own. */
#define DATA_OFFSET 64

static void rma_open(struct tw_bench_part *part)
{
    uint8_t *base;

    MPI_Win_allocate((MPI_Aint)DATA_OFFSET + part->length, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base,
                     &part->mpi_window);
    MPI_Win_lock_all(0, part->mpi_window);
    memset(base, 0, DATA_OFFSET);
    tw_bench_payload_write(base + DATA_OFFSET, part->length, 0, tw_bench_payload_step(true));
    MPI_Win_sync(part->mpi_window);
}

static void rma_close(struct tw_bench_part *part)
{
    MPI_Win_unlock_all(part->mpi_window);
    MPI_Win_free(&part->mpi_window);
}

static void rma_fetch(struct tw_bench_part *part)
{
    MPI_Get(part->in, part->length, MPI_BYTE, 1, DATA_OFFSET, part->length, MPI_BYTE,
            part->mpi_window);
    MPI_Win_flush(1, part->mpi_window);
}

static void rma_put(struct tw_bench_part *part)
{
    if (part->rank != 0)
        return;
    MPI_Put(tw_bench_part_write(part, 0), part->length, MPI_BYTE, 1, DATA_OFFSET, part->length,
            MPI_BYTE, part->mpi_window);
    MPI_Win_flush(1, part->mpi_window);
    if (part->thorough) {
        rma_fetch(part);
        tw_bench_part_read(part, part->in, 0, 0);
    }
}

static void rma_get(struct tw_bench_part *part)
{
    if (part->rank != 0)
        return;
    rma_fetch(part);
    tw_bench_part_require(part, tw_bench_payload_is_intact(part->in, part->length, 0,
                                                           tw_bench_payload_step(part->thorough)));
}

static void rma_atomic(struct tw_bench_part *part)
{
    const uint64_t one = 1;
    uint64_t before;

    if (part->rank != 0)
        return;
    MPI_Fetch_and_op(&one, &before, MPI_UINT64_T, 1, 0, MPI_SUM, part->mpi_window);
    MPI_Win_flush(1, part->mpi_window);
    tw_bench_part_require(part, before + 1 == part->iteration);
}

const struct tw_bench_mpi_workload tw_bench_rma[] = {
    {"rma-put", rma_put, .messages = 1, .open = rma_open, .close = rma_close},
    {"rma-get", rma_get, .messages = 1, .open = rma_open, .close = rma_close},
    {"rma-atomic", rma_atomic, .messages = 1, .open = rma_open, .close = rma_close},
    {0},
};
