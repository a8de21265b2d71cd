/* SPDX-License-Identifier: BSD-3-Clause */
/* Rank 0 makes no MPI call for a time while rank 1 floods it. usage: computes MILLISECONDS */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MESSAGES 2000
#define LARGE    (1 << 18)

static int numbers[LARGE];

/* Every hundredth message goes by rendezvous. */
static int length_of(int message)
{
    return message % 100 == 99 ? LARGE - message : 1 + message % 50;
}

static void send_all(void)
{
    static MPI_Request requests[MESSAGES];
    static MPI_Status statuses[MESSAGES];

    for (int i = 0; i < LARGE; i++)
        numbers[i] = i;
    for (int i = 0; i < MESSAGES; i++)
        MPI_Isend(&numbers[i], length_of(i), MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(MESSAGES, requests, statuses);
}

static int count_wrong(void)
{
    int wrong = 0;

    for (int i = 0; i < MESSAGES; i++) {
        MPI_Recv(numbers, LARGE, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int j = 0; j < length_of(i); j++)
            wrong += numbers[j] != i + j;
    }
    return wrong;
}

int main(int argc, char **argv)
{
    int wrong = 0;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        usleep(1000 * (argc > 1 ? strtoul(argv[1], NULL, 10) : 0));
        printf("wrong numbers: %d\n", wrong = count_wrong());
    } else if (rank == 1) {
        send_all();
    }
    MPI_Finalize();
    return wrong != 0;
}
