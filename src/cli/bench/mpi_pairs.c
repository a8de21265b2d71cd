/* SPDX-License-Identifier: BSD-3-Clause */
/* The workloads in which two ranks have one message in flight, or one each way. */
#include "base/clock.h"
#include "cli/bench/mpi_part.h"

#define BLOCK_LENGTH 64 /* of strided data; a gap of the same length follows each block */
#define EMPTY_PROBES 64

typedef void part_fn(struct tw_bench_part *part);

static void send_standard(struct tw_bench_part *part)
{
    MPI_Send(tw_bench_part_write(part, 0), part->length, MPI_BYTE, part->peer, part->tag,
             MPI_COMM_WORLD);
}

static void receive_standard(struct tw_bench_part *part)
{
    MPI_Recv(part->in, part->length, MPI_BYTE, part->peer, part->tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    tw_bench_part_read(part, part->in, 0, part->peer);
}

static inline void round_trip(struct tw_bench_part *part, part_fn *send, part_fn *receive)
{
    if (part->rank == 0)
        send(part);
    receive(part);
    if (part->rank == 1)
        send(part);
}

static void latency(struct tw_bench_part *part)
{
    round_trip(part, send_standard, receive_standard);
}

static void send_synchronous(struct tw_bench_part *part)
{
    MPI_Ssend(tw_bench_part_write(part, 0), part->length, MPI_BYTE, part->peer, part->tag,
              MPI_COMM_WORLD);
}

static void ssend(struct tw_bench_part *part)
{
    round_trip(part, send_synchronous, receive_standard);
}

static void receive_probed(struct tw_bench_part *part)
{
    MPI_Probe(part->peer, part->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    receive_standard(part);
}

static void probe(struct tw_bench_part *part)
{
    round_trip(part, send_standard, receive_probed);
}

static void persistent_open(struct tw_bench_part *part)
{
    MPI_Recv_init(part->in, part->length, MPI_BYTE, part->peer, part->tag, MPI_COMM_WORLD,
                  &part->requests[0]);
    MPI_Send_init(part->out, part->length, MPI_BYTE, part->peer, part->tag, MPI_COMM_WORLD,
                  &part->requests[1]);
}

static void persistent_close(struct tw_bench_part *part)
{
    MPI_Request_free(&part->requests[0]);
    MPI_Request_free(&part->requests[1]);
}

static void send_persistent(struct tw_bench_part *part)
{
    tw_bench_part_write(part, 0);
    MPI_Start(&part->requests[1]);
    MPI_Wait(&part->requests[1], MPI_STATUS_IGNORE);
}

static void receive_persistent(struct tw_bench_part *part)
{
    MPI_Start(&part->requests[0]);
    MPI_Wait(&part->requests[0], MPI_STATUS_IGNORE);
    tw_bench_part_read(part, part->in, 0, part->peer);
}

static void persistent(struct tw_bench_part *part)
{
    round_trip(part, send_persistent, receive_persistent);
}

static int strided_blocks(const struct tw_bench_part *part)
{
    return (part->length + BLOCK_LENGTH - 1) / BLOCK_LENGTH;
}

static void strided_open(struct tw_bench_part *part)
{
    MPI_Type_vector(strided_blocks(part), BLOCK_LENGTH, 2 * BLOCK_LENGTH, MPI_BYTE,
                    &part->datatype);
    MPI_Type_commit(&part->datatype);
}

static void strided_close(struct tw_bench_part *part)
{
    MPI_Type_free(&part->datatype);
}

static void send_strided(struct tw_bench_part *part)
{
    for (size_t block = 0, blocks = strided_blocks(part); block < blocks; block++)
        tw_bench_payload_write(part->out + block * 2 * BLOCK_LENGTH, BLOCK_LENGTH,
                               tw_bench_payload_stamp(part->iteration, block, part->rank),
                               tw_bench_payload_step(part->thorough));
    MPI_Send(part->out, 1, part->datatype, part->peer, part->tag, MPI_COMM_WORLD);
}

static void receive_strided(struct tw_bench_part *part)
{
    bool intact = true;

    MPI_Recv(part->in, 1, part->datatype, part->peer, part->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (size_t block = 0, blocks = strided_blocks(part); block < blocks; block++)
        intact &=
            tw_bench_payload_is_intact(part->in + block * 2 * BLOCK_LENGTH, BLOCK_LENGTH,
                                       tw_bench_payload_stamp(part->iteration, block, part->peer),
                                       tw_bench_payload_step(part->thorough));
    tw_bench_part_require(part, intact);
}

static void strided(struct tw_bench_part *part)
{
    round_trip(part, send_strided, receive_strided);
}

static uint64_t cpu_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * TW_SECOND + (uint64_t)time.tv_nsec;
}

/* By this thread's CPU time, so that whatever takes the core meanwhile counts as time added. */
static void compute(struct tw_bench_part *part, uint64_t duration)
{
    const uint64_t start = cpu_time();
    uint64_t spent;

    while ((spent = cpu_time() - start) < duration)
        continue;
    part->untimed += spent;
}

static void receive_post(struct tw_bench_part *part, int sender)
{
    MPI_Irecv(part->in, part->length, MPI_BYTE, sender, part->tag, MPI_COMM_WORLD, part->requests);
}

static inline void exchange_with(struct tw_bench_part *part, int peer)
{
    receive_post(part, peer);
    MPI_Isend(tw_bench_part_write(part, 0), part->length, MPI_BYTE, peer, part->tag, MPI_COMM_WORLD,
              &part->requests[1]);
    if (part->workload->computes)
        compute(part, TW_MILLISECOND);
    MPI_Waitall(2, part->requests, MPI_STATUSES_IGNORE);
    tw_bench_part_read(part, part->in, 0, peer);
}

static void exchange(struct tw_bench_part *part)
{
    exchange_with(part, part->peer);
}

static void self(struct tw_bench_part *part)
{
    exchange_with(part, part->rank);
}

/* Only MPI_Send is timed. Its receiver has posted, and then computes without calling MPI. */
static void overlap(struct tw_bench_part *part)
{
    if (part->rank == 0) {
        const uint64_t start = tw_now();

        tw_bench_part_write(part, 0);
        tw_bench_signal_send(1);
        tw_bench_signal_wait(1);
        part->untimed += tw_now() - start;
        MPI_Send(part->out, part->length, MPI_BYTE, 1, part->tag, MPI_COMM_WORLD);
    } else {
        tw_bench_signal_wait(0);
        receive_post(part, 0);
        tw_bench_signal_send(0);
        compute(part, 5 * TW_MILLISECOND);
        MPI_Wait(part->requests, MPI_STATUS_IGNORE);
        tw_bench_part_read(part, part->in, 0, 0);
    }
}

static void barrier(struct tw_bench_part *part)
{
    (void)part;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void allreduce(struct tw_bench_part *part)
{
    const size_t count = (part->length + sizeof(double) - 1) / sizeof(double);
    const size_t step = tw_bench_payload_step(part->thorough) / sizeof(double);
    double *terms = (double *)part->out, *sums = (double *)part->in;
    bool intact = true;

    for (size_t i = 0; i < count; i += step)
        terms[i] = (double)(part->iteration + i + part->rank);
    MPI_Allreduce(terms, sums, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (size_t i = 0; i < count; i += step)
        intact &= sums[i] == (double)(2 * (part->iteration + i) + 1);
    tw_bench_part_require(part, intact);
}

static void iprobe_empty(struct tw_bench_part *part)
{
    for (int i = 0, found; i < EMPTY_PROBES; i++) {
        MPI_Iprobe(MPI_ANY_SOURCE, part->tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        tw_bench_part_require(part, !found);
    }
}

const struct tw_bench_mpi_workload tw_bench_pairs[] = {
    {"latency", latency, .messages = 2},
    {"ssend", ssend, .messages = 2},
    {"probe-latency", probe, .messages = 2},
    {"persistent", persistent, .messages = 2, .open = persistent_open, .close = persistent_close},
    {"strided", strided, .messages = 2, .open = strided_open, .close = strided_close,
     .has_gaps = true},
    {"exchange", exchange, .messages = 1},
    {"threads", exchange, .messages = 1, .threaded = true},
    {"both-compute", exchange, .messages = 1, .computes = true},
    {"self", self, .messages = 1},
    {"overlap", overlap, .messages = 1, .computes = true},
    {"barrier", barrier, .messages = 1},
    {"allreduce", allreduce, .messages = 1},
    {"iprobe-empty", iprobe_empty, .messages = EMPTY_PROBES},
    {0},
};
