/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How the stub stands in front of MPI's calls, and makes its own. One binary serves every MPI, so
 * it includes no mpi.h: a handle, whether an int or a pointer, travels as a word.
 */
#pragma once

#include "stub/next.h"

#define TW_MPI(name) TW_NEXT(PMPI_##name)

#define TW_UNPACK(...) __VA_ARGS__

/*
 * Exports MPI_NAME, and PMPI_NAME for Fortran and profilers. Each calls HANDLER with the library's
 * own function of that name, or NULL, and then the ARGUMENTS.
 *
 * Open MPI has no calls for large counts, but a program that looks for them at run time, as mpi4py
 * does, finds the stub's. So their handlers fall back on the plain calls.
 */
#define TW_MPI_INTERPOSE(name, handler, parameters, arguments)                                     \
    TW_MPI_INTERPOSE_ONE(MPI_##name, handler, parameters, arguments)                               \
    TW_MPI_INTERPOSE_ONE(PMPI_##name, handler, parameters, arguments)

#define TW_MPI_INTERPOSE_ONE(function, handler, parameters, arguments)                             \
    TW_EXPORT int function parameters;                                                             \
    int function parameters                                                                        \
    {                                                                                              \
        return handler(TW_NEXT(function), TW_UNPACK arguments);                                    \
    }

/*
 * The same for a HANDLER that takes the place of the library's function, or changes its arguments.
 * A profiler's MPI_NAME comes first, and so sees the call as the program made it.
 */
#define TW_MPI_REPLACE(name, handler, parameters, arguments)                                       \
    TW_MPI_INTERPOSE_ONE(PMPI_##name, handler, parameters, arguments)                              \
    TW_EXPORT int MPI_##name parameters;                                                           \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        static __typeof__(MPI_##name) *_Atomic first;                                              \
        if (!first)                                                                                \
            first = tw_mpi_find_profiler("PMPI_" #name) ?: PMPI_##name;                            \
        return first arguments;                                                                    \
    }

/* The function that stands between the stub and the library's PMPI_NAME, or NULL. */
void *tw_mpi_find_profiler(const char *pmpi_name);

/* Has MPI call ON_FREE when COMM is freed, or when MPI_Finalize begins if it is MPI_COMM_SELF. */
bool tw_mpi_watch_comm(void *comm, int (*on_free)(void *comm));
