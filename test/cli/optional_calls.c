/* SPDX-License-Identifier: BSD-3-Clause */
/* Looks for MPI-4's calls at run time, as mpi4py does. Any that it finds must work or refuse. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "optional_calls: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static void try_large_counts(void)
{
    int (*allocate)(MPI_Aint, MPI_Aint, MPI_Info, MPI_Comm, void *, MPI_Win *) =
        dlsym(RTLD_DEFAULT, "MPI_Win_allocate_shared_c");
    int (*query)(MPI_Win, int, MPI_Aint *, MPI_Aint *, void *) =
        dlsym(RTLD_DEFAULT, "MPI_Win_shared_query_c");
    int (*put)(const void *, MPI_Count, MPI_Datatype, int, MPI_Aint, MPI_Count, MPI_Datatype,
               MPI_Win) = dlsym(RTLD_DEFAULT, "MPI_Put_c");
    MPI_Aint size = -1, unit = -1;
    void *base, *found;
    MPI_Win window;

    require(allocate && query && put, "the stub no longer exports the calls for large counts");
    allocate(64, 8, MPI_INFO_NULL, MPI_COMM_SELF, &base, &window);
    query(window, 0, &size, &unit, &found);
    require(size == 64 && unit == 8 && found == base, "the shared window is not as allocated");
    MPI_Win_fence(0, window);
    put("whole", 6, MPI_CHAR, 0, 1, 6, MPI_CHAR, window);
    if (MPI_VERSION < 4)
        require(put("cut", 1LL << 32, MPI_CHAR, 0, 1, 1LL << 32, MPI_CHAR, window) != MPI_SUCCESS,
                "a count was cut to fit the plain call");
    MPI_Win_fence(0, window);
    require(!strcmp((char *)base + 8, "whole"), "the put did not arrive");
    MPI_Win_free(&window);
}

static void try_group(void)
{
    int (*from_group)(MPI_Group, const char *, MPI_Info, MPI_Errhandler, MPI_Comm *) =
        dlsym(RTLD_DEFAULT, "MPI_Comm_create_from_group");
    MPI_Comm comm = MPI_COMM_WORLD;

    if (from_group(MPI_GROUP_EMPTY, "none", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm) == MPI_SUCCESS)
        require(comm == MPI_COMM_NULL, "an empty group gave a communicator");
}

int main(void)
{
    MPI_Init(NULL, NULL);
    try_large_counts();
    try_group();
    MPI_Finalize();
    puts("optional_calls: passed");
    return 0;
}
