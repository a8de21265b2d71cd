/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ranks that are not dumpable, which closes their /proc/PID/fd and their memory to the others.
 * By its number, a rank is so from the start, from its first message, or from its second round.
 */
#include "../mpi/job.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAUSE_US 120000 /* long enough for a waiting peer to ask whether this one lives */

enum moment {
    BEFORE_INIT,
    AFTER_INIT,
    AFTER_EXCHANGE,
    MOMENTS
};

static unsigned char bytes[MIB];

static void hide_at(enum moment moment)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK");

    if (rank && strtoul(rank, NULL, 10) % MOMENTS == moment)
        prctl(PR_SET_DUMPABLE, 0);
}

/* The LATE end, if any, pauses with its request posted. */
static void pass(int from, int to, int length, int late)
{
    static unsigned char value;
    MPI_Request request;

    value++;
    if (job.rank != from && job.rank != to)
        return;
    memset(bytes, job.rank == from ? value : ~value, length);
    if (job.rank == from)
        MPI_Issend(bytes, length, MPI_BYTE, to, 0, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(bytes, length, MPI_BYTE, from, 0, MPI_COMM_WORLD, &request);
    if (job.rank == late)
        usleep(PAUSE_US);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1),
            "%d bytes from rank %d are wrong", length, from);
}

static void exchange(bool with_pauses)
{
    for (int from = 0; from < job.size; from++) {
        const int to = (from + 1) % job.size;

        pass(from, to, 8, -1);
        pass(to, from, MIB, -1);
        pass(from, to, MIB, with_pauses ? from : -1);
        pass(from, to, MIB, with_pauses ? to : -1);
    }
}

static void require_all_hidden(void)
{
    int *pids = job_calloc(job.size, sizeof(*pids));
    char path[64];

    MPI_Allgather(&(int){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
    snprintf(path, sizeof(path), "/proc/%d/fd/1", pids[(job.rank + 1) % job.size]);
    REQUIRE(access(path, F_OK) != 0 && errno == EACCES, "%s is not hidden", path);
    free(pids);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    hide_at(BEFORE_INIT);
    MPI_Init(&argc, &argv);
    hide_at(AFTER_INIT);
    job_init();
    exchange(false);
    MPI_Barrier(MPI_COMM_WORLD);
    hide_at(AFTER_EXCHANGE);
    require_all_hidden();
    exchange(true);
    job_cleanup();
    MPI_Finalize();
    puts("passed:");
    return 0;
}
