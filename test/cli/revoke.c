/* SPDX-License-Identifier: BSD-3-Clause */
/* Open MPI 5's calls for fault tolerance, on two ranks of a job that has it off. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#if OMPI_MAJOR_VERSION >= 5
#include <mpi-ext.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fputs("revoke: not " #condition "\n", stderr), exit(EXIT_FAILURE)))

static char large[1 << 20];
static int rank;

static int is_revoked(MPI_Comm comm)
{
    int flag = -1;

    MPIX_Comm_is_revoked(comm, &flag);
    return flag;
}

static void agree_and_shrink(MPI_Comm comm)
{
    int flags = rank ? 0xb : 0xd, count = -1;
    MPI_Group failed;
    MPI_Comm shrunk;

    REQUIRE(MPIX_Comm_agree(comm, &flags) == MPI_SUCCESS && flags == 0x9);
    REQUIRE(MPIX_Comm_ack_failed(comm, 2, &count) == MPI_SUCCESS && count == 0);
    REQUIRE(MPIX_Comm_get_failed(comm, &failed) == MPI_SUCCESS);
    REQUIRE(MPI_Group_size(failed, &count) == MPI_SUCCESS && count == 0);
    REQUIRE(MPIX_Comm_shrink(comm, &shrunk) == MPI_SUCCESS);
    REQUIRE(MPI_Comm_size(shrunk, &count) == MPI_SUCCESS && count == 2);
    MPI_Comm_free(&shrunk);
}

static void revoke_here(MPI_Comm comm)
{
    REQUIRE(!is_revoked(comm));
    REQUIRE(MPIX_Comm_revoke(comm) == MPI_SUCCESS && MPIX_Comm_revoke(comm) == MPI_SUCCESS);
    REQUIRE(is_revoked(comm));
    REQUIRE(MPI_Barrier(comm) == MPIX_ERR_REVOKED);
    REQUIRE(MPI_Send(large, 1, MPI_BYTE, 0, 0, comm) == MPIX_ERR_REVOKED);
    REQUIRE(MPI_Recv(large, 1, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
}

/* Rank 1 is not told. Its sends must end, though nothing receives them. */
static void revoke_on_rank_0(MPI_Comm comm)
{
    if (rank == 0)
        revoke_here(comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        REQUIRE(!is_revoked(comm));
        REQUIRE(MPI_Send(large, 1, MPI_BYTE, 0, 1, comm) == MPI_SUCCESS);
        REQUIRE(MPI_Send(large, sizeof(large), MPI_BYTE, 0, 2, comm) == MPI_SUCCESS);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_free(&comm);
}

/* Each new communicator takes the place of the last, and must not get that one's messages. */
static void leave_no_message_behind(void)
{
    for (int round = 0; round < 3; round++) {
        int sent = round, broadcast = round;
        MPI_Comm comm;

        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        if (rank == 1)
            MPI_Send(&sent, 1, MPI_INT, 0, 0, comm);
        else
            MPI_Recv(&sent, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
        MPI_Bcast(&broadcast, 1, MPI_INT, 1, comm);
        REQUIRE(sent == round && broadcast == round);

        /* These come before the revocation in the first round, and after it in the others. */
        if (rank == 0 && round > 0)
            MPIX_Comm_revoke(comm);
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; rank == 1 && i < 3; i++) {
            MPI_Send(&sent, 1, MPI_INT, 0, 0, comm);
            MPI_Bcast(&broadcast, 1, MPI_INT, 1, comm);
        }
        if (rank == 1 && round == 2)
            MPI_Bcast(large, sizeof(large), MPI_BYTE, 1, comm);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0 && round == 0)
            MPIX_Comm_revoke(comm);
        MPI_Comm_free(&comm);
    }
}

int main(void)
{
    MPI_Comm comm;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int round = 0; round < 2; round++) { /* the second takes the place of the freed one */
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        agree_and_shrink(comm);
        revoke_on_rank_0(comm);
    }
    leave_no_message_behind();
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, !rank, 0, &comm);
    revoke_on_rank_0(comm);
    revoke_here(MPI_COMM_WORLD);
    revoke_here(MPI_COMM_SELF);
    MPI_Finalize();
    if (rank == 0)
        puts("revoke: passed");
    return 0;
}
#endif
