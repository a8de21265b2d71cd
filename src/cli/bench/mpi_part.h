/* SPDX-License-Identifier: BSD-3-Clause */
/* The workloads between MPI ranks. Rank 0 keeps the time. */
#pragma once

#include "cli/bench/payload.h"

#include <mpi.h>

#define TW_BENCH_SIGNAL_TAG 0
#define TW_BENCH_DATA_TAG   1 /* and above */

/* One rank's part in a row, or one thread's. Each sender has `slots` buffers of `length` bytes. */
struct tw_bench_part {
    const struct tw_bench_mpi_workload *workload;
    int rank;
    int senders; /* all ranks but rank 0 */
    int peer;
    int tag;
    int length;
    int slots;
    uint8_t *out;
    uint8_t *in; /* the slots of one sender after those of another */
    MPI_Request *requests;
    int *shuffled; /* the slots, in a random order */
    uint64_t iteration;
    bool thorough;
    uint64_t untimed; /* the nanoseconds of this sample that do not count */
    MPI_Datatype datatype;
    MPI_Win mpi_window;
};

/* What the value of a row stands for. */
enum tw_bench_shape {
    TW_BENCH_SINGLE, /* the length of one message at a time */
    TW_BENCH_BATCH,  /* the length of each message of a batch */
    TW_BENCH_FAN_IN, /* the senders, each with batches of small messages */
    TW_BENCH_QUEUE,  /* the depth of a queue of small messages */
};

struct tw_bench_mpi_workload {
    const char *name;
    void (*iterate)(struct tw_bench_part *part);
    int messages; /* that an iteration counts for each slot */
    enum tw_bench_shape shape;
    bool any_source;
    bool threaded;
    bool computes;
    bool has_gaps;
    void (*open)(struct tw_bench_part *part); /* these three may be NULL */
    void (*close)(struct tw_bench_part *part);
    void (*take)(struct tw_bench_part *part, int slot, int tag); /* probes, and then receives */
};

/* Each ends with an entry that has no name. */
extern const struct tw_bench_mpi_workload tw_bench_pairs[], tw_bench_queues[], tw_bench_rma[];

_Noreturn void tw_bench_abort(const char *row, const char *cause);

static inline void tw_bench_part_require(const struct tw_bench_part *part, bool is_right)
{
    if (!is_right)
        tw_bench_abort(part->workload->name, "a message arrived damaged, or in the wrong receive");
}

static inline uint8_t *tw_bench_part_source(const struct tw_bench_part *part, int slot)
{
    return part->out + (size_t)slot * part->length;
}

static inline uint8_t *tw_bench_part_landing(const struct tw_bench_part *part, int slot)
{
    return part->in + (size_t)slot * part->length;
}

/* Writes this iteration's message into a slot, and returns the slot's address. */
static inline uint8_t *tw_bench_part_write(const struct tw_bench_part *part, int slot)
{
    uint8_t *bytes = tw_bench_part_source(part, slot);

    tw_bench_payload_write(bytes, part->length,
                           tw_bench_payload_stamp(part->iteration, slot, part->rank),
                           tw_bench_payload_step(part->thorough));
    return bytes;
}

/* Aborts unless BYTES hold what SENDER wrote into SLOT in this iteration. */
static inline void tw_bench_part_read(const struct tw_bench_part *part, const uint8_t *bytes,
                                      int slot, int sender)
{
    const uint64_t stamp = tw_bench_payload_stamp(part->iteration, slot, sender);

    tw_bench_part_require(part, tw_bench_payload_is_intact(bytes, part->length, stamp,
                                                           tw_bench_payload_step(part->thorough)));
}

static inline void tw_bench_signal_send(int rank)
{
    MPI_Send(NULL, 0, MPI_BYTE, rank, TW_BENCH_SIGNAL_TAG, MPI_COMM_WORLD);
}

static inline void tw_bench_signal_wait(int rank)
{
    MPI_Recv(NULL, 0, MPI_BYTE, rank, TW_BENCH_SIGNAL_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
