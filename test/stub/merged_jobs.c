/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Merges two jobs on one host, and makes the collective calls that the stub stands in for.
 *
 * usage: merged_jobs spawn | spawn-strangers | accept PORTFILE | connect PORTFILE
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPAWNED 2

static void require(int holds, const char *what)
{
    if (holds)
        return;
    printf("wrong: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/* A link appears whole, or not at all. */
static MPI_Comm meet(int accepts, const char *path)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm both;
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (accepts && rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        require(symlink(port, path) == 0, "the port cannot be published");
    }
    for (int tries = 0; !accepts && readlink(path, port, sizeof(port) - 1) < 0; tries++) {
        require(tries < 3000, "no port has appeared");
        usleep(10000);
    }
    (accepts ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &both);
    return both;
}

static int count_on_host(MPI_Comm comm)
{
    MPI_Comm host;
    int count;

    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &count);
    MPI_Comm_free(&host);
    return count;
}

static void use_windows(MPI_Comm comm, int rank, int ranks)
{
    MPI_Win window;
    int *cell;

    MPI_Win_allocate(sizeof(*cell), sizeof(*cell), MPI_INFO_NULL, comm, &cell, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    require(*cell == (rank + ranks - 1) % ranks, "a put");
    MPI_Win_free(&window);

    /* MPICH shares no memory between jobs. */
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    require(MPI_Win_allocate_shared(1, 1, MPI_INFO_NULL, comm, &cell, &window) != MPI_SUCCESS,
            "a shared window");
}

int main(int argc, char **argv)
{
    MPI_Comm both, merged;
    int rank, ranks, is_second = 1;

    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&both);
    if (both == MPI_COMM_NULL)
        is_second = !strcmp(argv[1], "connect");
    if (argc > 2)
        both = meet(!is_second, argv[2]);
    else if (!is_second)
        MPI_Comm_spawn(argv[0], argv + 1, SPAWNED, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &both,
                       MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(both, is_second, &merged);
    MPI_Comm_rank(merged, &rank);
    MPI_Comm_size(merged, &ranks);

    const int on_host = count_on_host(merged);
    int sums[] = {1, 2, 3, 4};

    require(strcmp(argv[1], "spawn") != 0 || on_host == ranks, "the ranks of a spawn share a host");
    MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_INT, MPI_SUM, merged);
    require(sums[0] == ranks && sums[3] == 4 * ranks, "a sum");
    use_windows(merged, rank, ranks);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&both);
    if (rank == 0)
        printf("passed: %d ranks\n", ranks);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
