/* SPDX-License-Identifier: BSD-3-Clause */
/* Probes in vain, and says whether Tagwire's transport has yielded meanwhile. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

static int has_yielded;

int sched_yield(void)
{
    Dl_info caller;

    has_yielded |=
        dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libtagwire_uct");
    return 0;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    has_yielded = 0;
    for (int i = 0; i < 40000; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    printf("the transport has %s\n", has_yielded ? "yielded" : "not yielded");
    return MPI_Finalize();
}
