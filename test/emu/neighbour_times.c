/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * For four ranks on two hosts, where ranks 0 and 2 share one. After traffic between all ranks,
 * those two time their messages, and the other two sleep. Rank 0 prints the median of each row, in
 * ns.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SAMPLES = 21,
    WINDOW = 16,
    LONGEST = 1 << 20,
};

static char out[LONGEST], in[WINDOW][LONGEST];
static int rank;
static _Thread_local bool is_timing;

/* The emulator yields after each idle poll of UCP, which would swamp what is timed. */
int sched_yield(void)
{
    return is_timing ? 0 : ((int (*)(void))dlsym(RTLD_NEXT, "sched_yield"))();
}

/* Each of these returns how many messages its time stands for. */
static int bounce(int length)
{
    for (int turn = 0; turn < 2; turn++) {
        if (rank == 2 * turn)
            MPI_Send(out, length, MPI_BYTE, rank ^ 2, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(in, length, MPI_BYTE, rank ^ 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return 2;
}

static int stream(int length)
{
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];

    for (int i = 0; i < WINDOW; i++) {
        if (rank == 0)
            MPI_Isend(out, length, MPI_BYTE, 2, 1, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Irecv(in[i], length, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(WINDOW, requests, statuses);
    bounce(0);
    return WINDOW;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_row(const char *name, int (*step)(int), int length)
{
    double times[SAMPLES];

    for (int i = 0; i < SAMPLES; i++) {
        const double start = MPI_Wtime();
        int messages = 0;

        while (messages < 2 + (4 << 20) / (length + 4096))
            messages += step(length);
        times[i] = (MPI_Wtime() - start) * 1e9 / messages;
    }
    qsort(times, SAMPLES, sizeof(*times), compare);
    if (rank == 0)
        printf("time: %s:%d %.0f\n", name, length, times[SAMPLES / 2]);
}

int main(int argc, char **argv)
{
    static const int lengths[] = {8, 2 << 10, 32 << 10, LONGEST};
    MPI_Request end;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memset(out, 1, sizeof(out));
    for (int i = 0; i < 4; i++)
        MPI_Alltoall(out, 4096, MPI_BYTE, in, 4096, MPI_BYTE, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(50000); /* for the NICs to finish */
    is_timing = rank % 2 == 0;
    for (size_t i = 0; is_timing && i < sizeof(lengths) / sizeof(*lengths); i++) {
        time_row("latency", bounce, lengths[i]);
        time_row("stream", stream, lengths[i]);
    }
    is_timing = false;
    MPI_Ibarrier(MPI_COMM_WORLD, &end);
    for (int is_over = 0; !is_over; usleep(20000))
        MPI_Test(&end, &is_over, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
