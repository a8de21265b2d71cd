/* SPDX-License-Identifier: BSD-3-Clause */
/* A sender of long messages cannot run far ahead of a receiver that waits for something else. */
#include "../mpi/job.h"

#include <stdio.h>

enum {
    MESSAGES = 4000,
    BLOCK = 64,
    BLOCKS = 384,
    FAR_AHEAD = 1000,
    DATA_TAG = 0,
    MARK_TAG,
};

static char bytes[2 * BLOCKS * BLOCK];

static void send_all(MPI_Datatype type)
{
    for (int i = 0; i < MESSAGES; i++) {
        if (i == FAR_AHEAD)
            MPI_Send(NULL, 0, MPI_BYTE, job.partner, MARK_TAG, MPI_COMM_WORLD);
        MPI_Send(bytes, 1, type, job.partner, DATA_TAG, MPI_COMM_WORLD);
    }
}

static void receive_late(MPI_Datatype type)
{
    int is_far_ahead = 0;

    for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.3 && !is_far_ahead;)
        MPI_Iprobe(job.partner, MARK_TAG, MPI_COMM_WORLD, &is_far_ahead, MPI_STATUS_IGNORE);
    REQUIRE(!is_far_ahead, "the receiver holds %d long messages", FAR_AHEAD);
    for (int i = 0; i < MESSAGES; i++)
        MPI_Recv(bytes, 1, type, job.partner, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, job.partner, MARK_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    job_init();
    job.running_case = "funnel";
    for (int gap = 0; gap <= BLOCK; gap += BLOCK) {
        MPI_Datatype type;

        MPI_Type_vector(BLOCKS, BLOCK, BLOCK + gap, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        MPI_Barrier(MPI_COMM_WORLD);
        (job.receiver ? receive_late : send_all)(type);
        MPI_Type_free(&type);
    }
    puts("passed: no sender ran far ahead");
    job_cleanup();
    MPI_Finalize();
}
