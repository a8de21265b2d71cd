/* SPDX-License-Identifier: BSD-3-Clause */
/* The timed loops. */
#include "bench.h"

#define DATA_TAG        0
#define SIGNAL_TAG      1
#define COMPUTE_SECONDS 5e-3

static void data_send(const struct run *run)
{
    MPI_Send(run->out, run->workload->length, MPI_BYTE, run->peer, DATA_TAG, MPI_COMM_WORLD);
}

static void data_receive(const struct run *run)
{
    MPI_Recv(run->in, run->workload->length, MPI_BYTE, run->peer, DATA_TAG, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
}

static void window_post(const struct run *run)
{
    int length = run->workload->length;

    for (int i = 0; i < run->workload->window; i++) {
        size_t offset = (size_t)i * (size_t)length;

        if (run->rank == 0)
            MPI_Isend(run->out + offset, length, MPI_BYTE, run->peer, DATA_TAG, MPI_COMM_WORLD,
                      &run->requests[i]);
        else
            MPI_Irecv(run->in + offset, length, MPI_BYTE, run->peer, DATA_TAG, MPI_COMM_WORLD,
                      &run->requests[i]);
    }
}

static void window_wait(const struct run *run)
{
    /* Through a variable, since gcc takes MPICH's constant for an array that is too short. */
    MPI_Status *volatile ignore = MPI_STATUSES_IGNORE;

    MPI_Waitall(run->workload->window, run->requests, ignore);
}

/* Rank 1 signals, and rank 0 waits for it. */
static void signal_pass(const struct run *run)
{
    if (run->rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, run->peer, SIGNAL_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, run->peer, SIGNAL_TAG, MPI_COMM_WORLD);
}

/* Half of a round trip. */
double latency_sample(const struct run *run)
{
    double start = MPI_Wtime();

    for (int i = 0; i < run->workload->iterations; i++) {
        if (run->rank == 0) {
            data_send(run);
            data_receive(run);
        } else {
            data_receive(run);
            data_send(run);
        }
    }
    return (MPI_Wtime() - start) / (2.0 * run->workload->iterations);
}

/* Windows of nonblocking sends, each acknowledged once it has been received. */
double stream_sample(const struct run *run)
{
    double start = MPI_Wtime();

    for (int i = 0; i < run->workload->iterations; i++) {
        window_post(run);
        window_wait(run);
        signal_pass(run);
    }
    return (MPI_Wtime() - start) / ((double)run->workload->iterations * run->workload->window);
}

/* How long a send takes when the receiver has posted and then computes without calling MPI. */
double sender_wait_sample(const struct run *run)
{
    if (run->rank == 1)
        window_post(run);
    signal_pass(run);
    double start = MPI_Wtime();

    if (run->rank == 0) {
        data_send(run);
        return MPI_Wtime() - start;
    }
    while (MPI_Wtime() - start < COMPUTE_SECONDS)
        continue;
    window_wait(run);
    return 0;
}
