/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides which of MPI's calls the stub stands in for. */
#include "stub/mpich/replace.h"

#include "stub/mpich.h"

#include <stdio.h>

/* A profiler's MPI_NAME comes first, and so sees the call as the program made it. */
static bool is_profiled(const char *name, const void *next)
{
    char profiling_name[64];

    snprintf(profiling_name, sizeof(profiling_name), "P%s", name);
    return name[0] != 'P' && next != tw_next_find(profiling_name);
}

void *tw_mpich_choose_call(const char *name, void *own)
{
    void *next = tw_next_find(name);

    return next && (!tw_mpich_hosts_are_hidden || is_profiled(name, next)) ? next : own;
}
