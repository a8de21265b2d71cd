/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stands in for MPI's calls while MPICH's hosts are hidden. In any other job it passes them on.
 *
 * Open MPI has no calls for large counts, but a program that looks for them at run time, as mpi4py
 * does, finds the stub's. So a handler also gets those, with no NEXT, and uses the plain call.
 */
#pragma once

#include "base/compiler.h"
#include "stub/mpich/abi.h"

/* Where NAME, with or without its P, is to go: to the next library's, or to the stub's OWN. */
void *tw_mpich_choose_call(const char *name, void *own);

/* Sets a missing NEXT to MPI_NAME. The handler refuses the call unless COUNT_BITS fit an int. */
#define TW_MPICH_REQUIRE_NEXT(next, name, count_bits)                                              \
    if (tw_unlikely(!(next)) &&                                                                    \
        ((count_bits) != (int)(count_bits) || !((next) = (void *)TW_NEXT(MPI_##name))))            \
    return tw_next_refuse("MPI_" #name "_c")

/* Exports MPI_NAME and PMPI_NAME. HANDLER gets the library's function, and then the ARGUMENTS. */
#define TW_MPICH_REPLACE(name, handler, parameters, arguments)                                     \
    static int own_##name parameters;                                                              \
    static __typeof__(own_##name) *_Atomic next_##name;                                            \
    static int own_##name parameters                                                               \
    {                                                                                              \
        return handler(next_##name, TW_UNPACK arguments);                                          \
    }                                                                                              \
    TW_MPICH_EXPORT(MPI_##name, name, parameters, arguments)                                       \
    TW_MPICH_EXPORT(PMPI_##name, name, parameters, arguments)

/* These calls come only once MPI has started, so the first can choose for all. */
#define TW_MPICH_EXPORT(function, name, parameters, arguments)                                     \
    static int first_##function parameters;                                                        \
    static __typeof__(own_##name) *_Atomic chosen_##function = first_##function;                   \
    static int first_##function parameters                                                         \
    {                                                                                              \
        next_##name = tw_next_find("PMPI_" #name);                                                 \
        chosen_##function = tw_mpich_choose_call(#function, own_##name);                           \
        return chosen_##function arguments;                                                        \
    }                                                                                              \
    TW_EXPORT int function parameters;                                                             \
    int function parameters                                                                        \
    {                                                                                              \
        return chosen_##function arguments;                                                        \
    }
