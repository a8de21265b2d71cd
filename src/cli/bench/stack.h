/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPI that the benchmark uses: the Open MPI that configure found, or that of --mpirun. */
#pragma once

#include <stdbool.h>

struct tw_bench_stack {
    char *mpirun;  /* NULL if there is none */
    bool is_built; /* the build has the MPI program for it, and may have the MTL */
    bool is_mpich;
};

/* MPIRUN may be NULL. Exits if it is neither Open MPI's nor MPICH's. */
void tw_bench_stack_open(struct tw_bench_stack *stack, const char *mpirun);

/* The path of the MPI program, which the first call compiles if the build has none for this MPI. */
const char *tw_bench_stack_program(const struct tw_bench_stack *stack);
