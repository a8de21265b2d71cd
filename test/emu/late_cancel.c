/* SPDX-License-Identifier: BSD-3-Clause */
/* Cancels receives whose messages have arrived, with no MPI call in between to report them. */
#include <mpi.h>
#include <unistd.h>

#define ROUNDS 100
#define LENGTH 4096 /* enough for UCP to offload the receive */

enum {
    DATA,
    READY
};

static char buffer[LENGTH];

static void receive_and_cancel(void)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled;

    MPI_Irecv(buffer, LENGTH, MPI_BYTE, 1, DATA, MPI_COMM_WORLD, &request);
    MPI_Send(NULL, 0, MPI_BYTE, 1, READY, MPI_COMM_WORLD);
    usleep(3000);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    if (cancelled)
        MPI_Recv(buffer, LENGTH, MPI_BYTE, 1, DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* UCP offloads nothing before its first unexpected message. */
    MPI_Sendrecv_replace(buffer, LENGTH, MPI_BYTE, !rank, DATA, !rank, DATA, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0) {
            receive_and_cancel();
        } else {
            MPI_Recv(NULL, 0, MPI_BYTE, 0, READY, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(buffer, LENGTH, MPI_BYTE, 0, DATA, MPI_COMM_WORLD);
        }
    }
    MPI_Finalize();
    return 0;
}
