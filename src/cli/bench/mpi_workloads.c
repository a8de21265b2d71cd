/* SPDX-License-Identifier: BSD-3-Clause */
/* The timed loops. */
#include "cli/bench/mpi_run.h"

#define MIB             (1 << 20)
#define COMPUTE_SECONDS 5e-3
#define SMALL_LENGTH    8
#define STREAM_WINDOW   64
#define SIGNAL_TAG      0
#define DATA_TAG        1 /* and above, one for each slot of a deep queue */

static int clamp(long value, int low, int high)
{
    return value < low ? low : value > high ? high : (int)value;
}

static void slot_send(const struct tw_run *run, int slot, int tag, MPI_Request *request)
{
    MPI_Isend(run->out + (size_t)slot * run->length, run->length, MPI_BYTE, 0, tag, MPI_COMM_WORLD,
              request);
}

static void slot_receive(const struct tw_run *run, int slot, int source, int tag,
                         MPI_Request *request)
{
    MPI_Irecv(run->in + (size_t)slot * run->length, run->length, MPI_BYTE,
              run->any_source ? MPI_ANY_SOURCE : source, tag, MPI_COMM_WORLD, request);
}

static void requests_wait(const struct tw_run *run)
{
    MPI_Waitall(run->window * (run->rank == 0 ? run->senders : 1), run->requests,
                MPI_STATUSES_IGNORE);
}

static void signal_send(int rank)
{
    MPI_Send(NULL, 0, MPI_BYTE, rank, SIGNAL_TAG, MPI_COMM_WORLD);
}

static void signal_wait(int rank)
{
    MPI_Recv(NULL, 0, MPI_BYTE, rank, SIGNAL_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double seconds_per_message(const struct tw_run *run, double start)
{
    return (MPI_Wtime() - start) / ((double)run->iterations * run->window * run->senders);
}

static void latency_shape(struct tw_run *run, int length)
{
    run->length = length;
    run->window = 1;
    run->iterations = clamp(16L * MIB / (length + 4096L), 4, 4000);
}

/* Half of a round trip. */
static double latency_sample(const struct tw_run *run)
{
    const int peer = 1 - run->rank;
    const double start = MPI_Wtime();

    for (int i = 0; i < run->iterations; i++) {
        if (run->rank == 0)
            MPI_Send(run->out, run->length, MPI_BYTE, peer, DATA_TAG, MPI_COMM_WORLD);
        MPI_Recv(run->in, run->length, MPI_BYTE, peer, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (run->rank == 1)
            MPI_Send(run->out, run->length, MPI_BYTE, peer, DATA_TAG, MPI_COMM_WORLD);
    }
    return seconds_per_message(run, start) / 2;
}

static void stream_shape(struct tw_run *run, int length)
{
    run->length = length;
    run->window = clamp(8L * MIB / (length ?: 1), 2, STREAM_WINDOW);
    run->iterations = clamp(32L * MIB / run->window / (length + 2048L), 2, 200);
}

static void many_to_one_shape(struct tw_run *run, int senders)
{
    stream_shape(run, SMALL_LENGTH);
    run->iterations = clamp(run->iterations / senders, 2, run->iterations);
}

/* Windows of nonblocking sends, each acknowledged once it has been received. */
static double stream_sample(const struct tw_run *run)
{
    const double start = MPI_Wtime();

    for (int i = 0; i < run->iterations; i++) {
        if (run->rank == 0) {
            for (int rank = 1, slot = 0; rank <= run->senders; rank++) {
                for (; slot < rank * run->window; slot++)
                    slot_receive(run, slot, rank, DATA_TAG, &run->requests[slot]);
            }
            requests_wait(run);
            for (int rank = 1; rank <= run->senders; rank++)
                signal_send(rank);
        } else {
            for (int slot = 0; slot < run->window; slot++)
                slot_send(run, slot, DATA_TAG, &run->requests[slot]);
            requests_wait(run);
            signal_wait(0);
        }
    }
    return seconds_per_message(run, start);
}

static void depth_shape(struct tw_run *run, int depth)
{
    run->length = SMALL_LENGTH;
    run->window = depth;
    run->iterations = clamp(4096 / depth, 1, 1000);
}

/* The receives are posted in order, and then the messages come shuffled. All of it is timed. */
static double posted_sample(const struct tw_run *run)
{
    const double start = MPI_Wtime();

    for (int i = 0; i < run->iterations; i++) {
        if (run->rank == 0) {
            for (int slot = 0; slot < run->window; slot++)
                slot_receive(run, slot, 1, DATA_TAG + slot, &run->requests[slot]);
            signal_send(1);
        } else {
            signal_wait(0);
            for (int n = 0; n < run->window; n++)
                slot_send(run, run->shuffled[n], DATA_TAG + run->shuffled[n], &run->requests[n]);
        }
        requests_wait(run);
    }
    return seconds_per_message(run, start);
}

/* The messages come in order, and then the receives are made shuffled. All of it is timed. */
static double unexpected_sample(const struct tw_run *run)
{
    const double start = MPI_Wtime();

    for (int i = 0; i < run->iterations; i++) {
        if (run->rank == 0) {
            signal_send(1);
            signal_wait(1);
            for (int n = 0; n < run->window; n++)
                slot_receive(run, run->shuffled[n], 1, DATA_TAG + run->shuffled[n],
                             &run->requests[n]);
        } else {
            signal_wait(0);
            for (int slot = 0; slot < run->window; slot++)
                slot_send(run, slot, DATA_TAG + slot, &run->requests[slot]);
            signal_send(0);
        }
        requests_wait(run);
    }
    return seconds_per_message(run, start);
}

static void overlap_shape(struct tw_run *run, int length)
{
    run->length = length;
    run->window = 1;
    run->iterations = 1;
}

/* How long MPI_Send takes when the receiver has posted, and then computes without calling MPI. */
static double overlap_sample(const struct tw_run *run)
{
    double seconds = 0;

    if (run->rank == 0) {
        slot_receive(run, 0, 1, DATA_TAG, run->requests);
        signal_send(1);
        for (double start = MPI_Wtime(); MPI_Wtime() - start < COMPUTE_SECONDS;)
            continue;
        requests_wait(run);
    } else {
        signal_wait(0);
        seconds = -MPI_Wtime();
        MPI_Send(run->out, run->length, MPI_BYTE, 0, DATA_TAG, MPI_COMM_WORLD);
        seconds += MPI_Wtime();
    }
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
    return seconds;
}

const struct tw_mpi_workload tw_mpi_workloads[] = {
    {"latency", latency_shape, .sample = latency_sample, .both_ways = true},
    {"stream", stream_shape, .sample = stream_sample},
    {"overlap", overlap_shape, .sample = overlap_sample},
    {"posted-exact", depth_shape, .sample = posted_sample},
    {"posted-wildcard", depth_shape, .sample = posted_sample, .any_source = true},
    {"unexpected-exact", depth_shape, .sample = unexpected_sample},
    {"unexpected-wildcard", depth_shape, .sample = unexpected_sample, .any_source = true},
    {"many-to-one", many_to_one_shape, .sample = stream_sample},
    {0},
};
