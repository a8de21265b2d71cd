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

/* Has MPI call ON_FREE when COMM is freed, or when MPI_Finalize begins if it is MPI_COMM_SELF. */
bool tw_mpi_watch_comm(void *comm, int (*on_free)(void *comm));
