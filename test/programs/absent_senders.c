/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Every rank completes its sends to rank 0, and makes no further call until all have arrived.
 * With ABSENT_STOPPED set it is stopped meanwhile, so that none of its threads can help either.
 */
#include "../mpi/job.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    MESSAGES = 40,
    LONGEST = 4000,
    HEAD_START_US = 300000,
    PATIENCE_S = 20,
};

static unsigned char bytes[LONGEST];

static int length_of(int rank, int number)
{
    return number % 4 == rank % 4 ? LONGEST : 1000;
}

static void send_all(void)
{
    for (int number = 0; number < MESSAGES; number++) {
        memset(bytes, job.rank + number, sizeof(bytes));
        MPI_Send(bytes, length_of(job.rank, number), MPI_BYTE, 0, number, MPI_COMM_WORLD);
    }
}

static void receive_one(int *numbers, int so_far)
{
    const double deadline = MPI_Wtime() + PATIENCE_S;
    MPI_Request request;
    MPI_Status status;

    MPI_Irecv(bytes, LONGEST, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; MPI_Test(&request, &done, &status))
        REQUIRE(MPI_Wtime() < deadline, "only %d messages arrived without their senders", so_far);

    const int rank = status.MPI_SOURCE;
    const int number = numbers[rank]++;

    REQUIRE(status.MPI_TAG == number && bytes[0] == (unsigned char)(rank + number) &&
                !memcmp(bytes, bytes + 1, length_of(rank, number) - 1),
            "message %d of rank %d is wrong", number, rank);
}

/* A sender may stop only after the signal has come, so that is repeated. */
static void continue_senders(const int *pids)
{
    const double deadline = MPI_Wtime() + PATIENCE_S;
    MPI_Request request;

    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
        REQUIRE(MPI_Wtime() < deadline, "the senders did not continue");
        for (int rank = 1; rank < job.size && job.rank == 0; rank++)
            kill(pids[rank], SIGCONT);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    job_init();
    const int gate = open("gate", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    const char *stops = getenv("ABSENT_STOPPED");
    int pids[job.size];

    MPI_Gather(&(int){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, 0, MPI_COMM_WORLD);
    REQUIRE(gate >= 0 && (job.rank != 0 || flock(gate, LOCK_EX) == 0), "gate: %m");
    MPI_Barrier(MPI_COMM_WORLD);
    if (job.rank == 0) {
        int numbers[job.size];

        memset(numbers, 0, sizeof(numbers));
        usleep(HEAD_START_US);
        for (int i = 0; i < (job.size - 1) * MESSAGES; i++)
            receive_one(numbers, i);
        puts("passed:");
    } else {
        send_all();
        if (stops)
            raise(SIGSTOP);
        REQUIRE(flock(gate, LOCK_SH) == 0, "gate: %m");
    }
    close(gate);
    if (stops)
        continue_senders(pids);
    job_cleanup();
    MPI_Finalize();
    return 0;
}
