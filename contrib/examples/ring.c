/* SPDX-License-Identifier: BSD-3-Clause */
/* Passes messages round a ring of ranks, into receives that were posted first. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum {
    ROUNDS = 100,
    EAGER_SIZE = 2048,
    RENDEZVOUS_SIZE = 1 << 20,
};

static unsigned char outgoing[RENDEZVOUS_SIZE], incoming[RENDEZVOUS_SIZE];

static void pass_message(int rank, int ranks, int round, int size)
{
    int previous = (rank + ranks - 1) % ranks;
    MPI_Request request;

    MPI_Irecv(incoming, size, MPI_BYTE, previous, round, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    memset(outgoing, rank + round, size);
    MPI_Send(outgoing, size, MPI_BYTE, (rank + 1) % ranks, round, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    memset(outgoing, previous + round, size);
    if (memcmp(incoming, outgoing, size) != 0) {
        fprintf(stderr, "ring: rank %d got wrong data in round %d\n", rank, round);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv)
{
    int rank, ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    for (int round = 0; round < ROUNDS; round++)
        pass_message(rank, ranks, round, round % 2 ? RENDEZVOUS_SIZE : EAGER_SIZE);

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("ring: %d ranks passed %d messages each\n", ranks, ROUNDS);
    MPI_Finalize();
    return 0;
}
