/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding the sender from a tag's communicator and rank, and what Open MPI builds on top. */
#include "cases.h"

/* A synchronous send ends only if the receiver finds its way back. The communicator is freed. */
static void exchange_and_free(MPI_Comm *comm, int peer, int peer_in_world)
{
    int *largest_tag, found, got = -1;
    MPI_Request requests[2];
    MPI_Status statuses[2];

    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest_tag, &found);
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, *comm, &requests[0]);
    MPI_Barrier(*comm); /* whose messages the wildcards must leave alone */
    MPI_Issend(&job.rank, 1, MPI_INT, peer, *largest_tag, *comm, &requests[1]);
    MPI_Comm_free(comm);
    MPI_Waitall(2, requests, statuses);
    REQUIRE(got == peer_in_world && statuses[0].MPI_SOURCE == peer &&
                statuses[0].MPI_TAG == *largest_tag,
            "got %d from rank %d with tag %d", got, statuses[0].MPI_SOURCE, statuses[0].MPI_TAG);
}

void case_communicators(void)
{
    MPI_Comm reversed, half, inter;

    MPI_Comm_split(MPI_COMM_WORLD, 0, -job.rank, &reversed);
    exchange_and_free(&reversed, job.size - 1 - job.partner, job.partner);

    MPI_Comm_split(MPI_COMM_WORLD, job.receiver, job.rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, job.receiver, 0, &inter);
    exchange_and_free(&inter, job.rank / 2, job.partner);
    MPI_Comm_free(&half);
}

/* Over pml/cm, a window's requests have callbacks that send and receive again. */
void case_window(void)
{
    int cell = -1;
    MPI_Win window;

    MPI_Win_create(&cell, sizeof(cell), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int i = 0; i < 50; i++) {
        const int value = job.rank * 100 + i;

        MPI_Win_fence(0, window);
        MPI_Put(&value, 1, MPI_INT, job.partner, 0, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
        REQUIRE(cell == job.partner * 100 + i, "the window holds %d in round %d", cell, i);
    }
    MPI_Win_free(&window);
}

/* These collectives use tags near -2^30, which must not pass for the program's. */
void case_neighbours(void)
{
    const int sent[2] = {job.rank, job.rank}, own = -1;
    int got[2], left, right;
    MPI_Request requests[2];
    MPI_Comm ring;

    MPI_Cart_create(MPI_COMM_WORLD, 1, &job.size, (int[]){true}, false, &ring);
    MPI_Cart_shift(ring, 0, 1, &left, &right);
    for (int tag = 0; tag < 2; tag++)
        MPI_Isend(&own, 1, MPI_INT, right, tag, ring, &requests[tag]);
    MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, ring);
    REQUIRE(got[0] == left && got[1] == right, "the neighbours sent %d and %d", got[0], got[1]);
    for (int tag = 0; tag < 2; tag++) {
        int last = 0;

        MPI_Recv(&last, 1, MPI_INT, left, tag, ring, MPI_STATUS_IGNORE);
        REQUIRE(last == own, "tag %d brought %d", tag, last);
    }
    job_wait_all(requests, 2);
    MPI_Comm_free(&ring);
}
