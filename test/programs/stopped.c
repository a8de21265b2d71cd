/* SPDX-License-Identifier: BSD-3-Clause */
/* Ranks that are stopped for longer than UCX_TAGWIRE_TIMEOUT, one or all, carry on afterwards. */

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAUSE_US 600000
#define LONGEST  (1 << 20)

static int rank, size;

static void pass_round(int length)
{
    static char out[LONGEST], in[LONGEST];
    static char round;
    const int previous = (rank + size - 1) % size;

    memset(out, ++round + rank, length);
    MPI_Sendrecv(out, length, MPI_BYTE, (rank + 1) % size, 0, in, length, MPI_BYTE, previous, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (in[0] != (char)(round + previous) || memcmp(in, in + 1, length - 1) != 0) {
        fprintf(stderr, "a message of %d bytes is wrong\n", length);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* A child stops this rank, after DELAY_US, and continues it. */
static void stop_self(useconds_t delay_us, useconds_t pause_us)
{
    const pid_t self = getpid();

    if (fork() != 0)
        return;
    usleep(delay_us);
    kill(self, SIGSTOP);
    usleep(pause_us);
    kill(self, SIGCONT);
    _exit(0);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    /* Before first contact, then with each kind of message on its way. */
    for (int length = 8; length <= LONGEST; length *= 256) {
        if (rank == 1) {
            stop_self(0, PAUSE_US);
            wait(NULL);
        }
        pass_round(length);
    }

    /* All at once, in mid-traffic; they come back one by one. */
    stop_self(20000, PAUSE_US * (1 + rank) / 2);
    for (int is_over = 0; !is_over;) {
        pass_round(LONGEST);
        is_over = waitpid(-1, NULL, WNOHANG) != 0;
        MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    if (rank == 0)
        puts("passed:");
    return 0;
}
