/* SPDX-License-Identifier: BSD-3-Clause */
/* One-sided MPI. Without fences, rank 0 works on the window of rank 1, which waits inside MPI. */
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

/* The other workloads have a window over each rank's own buffers. */
static void create_window(struct tw_bench_part *part, uint8_t *buffers)
{
    MPI_Win_create(buffers, (MPI_Aint)part->slots * part->length, part->length ?: 1, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &part->mpi_window);
}

static void batch_open(struct tw_bench_part *part)
{
    for (int slot = 0; slot < part->slots; slot++)
        tw_bench_payload_write(tw_bench_part_source(part, slot), part->length, slot,
                               tw_bench_payload_step(true));
    create_window(part, part->out);
    MPI_Win_lock_all(0, part->mpi_window);
}

static void fetch_batch(struct tw_bench_part *part)
{
    for (int slot = 0; slot < part->slots; slot++)
        MPI_Get(tw_bench_part_landing(part, slot), part->length, MPI_BYTE, 1, slot, part->length,
                MPI_BYTE, part->mpi_window);
    MPI_Win_flush(1, part->mpi_window);
}

static void put_batch(struct tw_bench_part *part)
{
    if (part->rank != 0)
        return;
    for (int slot = 0; slot < part->slots; slot++)
        MPI_Put(tw_bench_part_write(part, slot), part->length, MPI_BYTE, 1, slot, part->length,
                MPI_BYTE, part->mpi_window);
    MPI_Win_flush(1, part->mpi_window);
    if (!part->thorough)
        return;
    fetch_batch(part);
    for (int slot = 0; slot < part->slots; slot++)
        tw_bench_part_read(part, tw_bench_part_landing(part, slot), slot, 0);
}

static void get_batch(struct tw_bench_part *part)
{
    if (part->rank != 0)
        return;
    fetch_batch(part);
    for (int slot = 0; slot < part->slots; slot++)
        tw_bench_part_require(
            part, tw_bench_payload_is_intact(tw_bench_part_landing(part, slot), part->length, slot,
                                             tw_bench_payload_step(part->thorough)));
}

static void fence_open(struct tw_bench_part *part)
{
    create_window(part, part->in);
    MPI_Win_fence(0, part->mpi_window);
}

static void fence_close(struct tw_bench_part *part)
{
    MPI_Win_free(&part->mpi_window);
}

/* The second fence keeps the next put out until this one has been read. */
static void put_and_fence(struct tw_bench_part *part)
{
    MPI_Put(tw_bench_part_write(part, 0), part->length, MPI_BYTE, part->peer, 0, part->length,
            MPI_BYTE, part->mpi_window);
    MPI_Win_fence(0, part->mpi_window);
    tw_bench_part_read(part, part->in, 0, part->peer);
    MPI_Win_fence(0, part->mpi_window);
}

#define BATCH .messages = 1, .shape = TW_BENCH_BATCH, .open = batch_open, .close = rma_close

const struct tw_bench_mpi_workload tw_bench_rma[] = {
    {"rma-put", rma_put, .messages = 1, .open = rma_open, .close = rma_close},
    {"rma-get", rma_get, .messages = 1, .open = rma_open, .close = rma_close},
    {"rma-atomic", rma_atomic, .messages = 1, .open = rma_open, .close = rma_close},
    {"rma-puts", put_batch, BATCH},
    {"rma-gets", get_batch, BATCH},
    {"rma-fence", put_and_fence, .messages = 1, .open = fence_open, .close = fence_close},
    {0},
};
