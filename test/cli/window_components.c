/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints which of Open MPI's osc components serves each flavour of window. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

/* Each component but sm names a window after itself. */
static void report(const char *flavour, MPI_Win window)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length, rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_get_name(window, name, &length);
    name[strcspn(name, " ")] = '\0';
    if (rank == 0)
        printf("%s: %s\n", flavour, length ? name : "sm");
    MPI_Win_free(&window);
}

int main(void)
{
    static int cell;
    MPI_Win window;
    void *base;

    MPI_Init(NULL, NULL);
    MPI_Win_create(&cell, sizeof(cell), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    report("created", window);
    MPI_Win_allocate(sizeof(cell), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    report("allocated", window);
    MPI_Win_allocate_shared(sizeof(cell), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    report("shared", window);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    report("dynamic", window);
    MPI_Finalize();
    return 0;
}
