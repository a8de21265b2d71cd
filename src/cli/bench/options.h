/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of `tagwire bench`, as typed. */
#pragma once

#include "cli/bench/plan.h"

/* Lists are separated by commas. */
struct tw_bench_options {
    const char *values[TW_BENCH_AXES];
    const char *devices;
    const char *vias;
    const char *stocks;
    const char *csv_path; /* or NULL */
    char *variants;       /* an argz vector of --also */
    size_t variants_size;
    char **workloads;
    int workload_count;
};

/* Ends with an entry that has no name. */
extern const struct tw_bench_workload tw_bench_workloads[];

/* Sets the plan's rounds, outputs and mpirun options too. */
void tw_bench_options_parse(struct tw_bench_options *options, struct tw_bench_plan *plan, int argc,
                            char **argv);

/* Takes suffixes such as k and MiB. Exits unless the number is from LOW to HIGH. */
int tw_bench_number_parse(const char *text, const char *option, int low, int high);
