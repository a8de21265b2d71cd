/* SPDX-License-Identifier: BSD-3-Clause */
/* Two ranks end with messages that nobody receives, and with receives that nothing matches. */
#include <mpi.h>

int main(int argc, char **argv)
{
    static char bytes[1 << 20];
    static MPI_Request requests[2][200];
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* In the second round there are so many wildcards that the front holds them. */
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 200; i++) {
            MPI_Send(bytes, 8, MPI_BYTE, !rank, 1, MPI_COMM_WORLD);
            MPI_Irecv(bytes, i % 2 ? 8 : sizeof(bytes), MPI_BYTE, round ? MPI_ANY_SOURCE : !rank, 2,
                      MPI_COMM_WORLD, &requests[round][i]);
        }
        MPI_Sendrecv_replace(bytes, sizeof(bytes), MPI_BYTE, !rank, 3, MPI_ANY_SOURCE, 3,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
