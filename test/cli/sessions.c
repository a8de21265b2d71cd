/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * sessions ORDER: communicators from an MPI-4 session. ORDER says when MPI_Init comes, if at all.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static int rank, size;

static void require_sum(const char *name, MPI_Comm comm, int expected)
{
    int one = 1, sum = 0;

    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    if (sum != expected) {
        fprintf(stderr, "sessions: %s counted %d, not %d\n", name, sum, expected);
        exit(EXIT_FAILURE);
    }
    MPI_Comm_free(&comm);
}

/* Under MPICH 5 the stub shares such a window's memory, and must do so without MPI_COMM_WORLD. */
static void try_window(MPI_Comm comm)
{
#if MPICH_NUMVERSION >= 50000000
    int *own, *first, unit;
    MPI_Aint bytes;
    MPI_Win window;

    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, comm, &own, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &first);
    if (!first) {
        fputs("sessions: an allocated window is not in shared memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    MPI_Win_free(&window);
#else
    (void)comm;
#endif
}

static void try_intracommunicator(MPI_Group all)
{
    MPI_Comm comm;

    MPI_Comm_create_from_group(all, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    try_window(comm);
    require_sum("the whole group", comm, size);
}

/* Between rank 0 and the rest, whose leader is not their first. */
static void try_intercommunicator(MPI_Group all)
{
    MPI_Group first, rest;
    MPI_Comm comm;

    MPI_Group_incl(all, 1, (int[]){0}, &first);
    MPI_Group_excl(all, 1, (int[]){0}, &rest);
    MPI_Intercomm_create_from_groups(rank ? rest : first, rank ? size - 2 : 0, rank ? first : rest,
                                     rank ? 0 : size - 2, "halves", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &comm);
    require_sum("the other group", comm, rank ? 1 : size - 1);
    MPI_Group_free(&rest);
    MPI_Group_free(&first);
}

int main(int argc, char **argv)
{
    const char *world = argc > 1 ? strstr(argv[1], "world") : NULL;
    MPI_Request wildcard;
    MPI_Session session;
    MPI_Group all;
    int token;

    if (world && world == argv[1])
        MPI_Init(NULL, NULL);
    PMPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session); /* as Fortran calls it */
    if (world && world != argv[1])
        MPI_Init(NULL, NULL);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_rank(all, &rank);
    MPI_Group_size(all, &size);

    /* Making a communicator must send nothing that this receive could take. */
    if (world)
        MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
    try_intracommunicator(all);
    try_intercommunicator(all);
    if (world) {
        MPI_Ssend(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
        MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
        MPI_Finalize();
        try_intracommunicator(all); /* the session outlives the world */
    }
    MPI_Group_free(&all);
    MPI_Session_finalize(&session);
    if (rank == 0)
        puts("sessions: passed");
    return 0;
}
#endif
