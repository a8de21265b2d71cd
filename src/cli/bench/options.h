/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of `tagwire bench`, as typed. */
#pragma once

#include "cli/bench/workloads.h"

#include <stddef.h>

#define TW_BENCH_MAX_ROUNDS 99

enum tw_bench_counting {
    TW_BENCH_COUNT_SOME,
    TW_BENCH_COUNT_ALL,
    TW_BENCH_COUNT_NONE,
};

/* Lists are separated by commas. What was not given is NULL. */
struct tw_bench_options {
    const char *values[TW_BENCH_AXES];
    const char *devices;
    const char *vias;
    const char *stocks;
    const char *mpirun;
    char *variants; /* an argz vector of --also */
    size_t variants_size;
    char **workloads;
    int workload_count;
    char **tail; /* the words after "--"; ends with NULL */
    int rounds;
    int seed;
    enum tw_bench_counting counting;
    bool app;
    bool csv;
    const char *csv_path;
};

/* Exits on a bad option. */
void tw_bench_options_parse(struct tw_bench_options *options, int argc, char **argv);

/* Takes suffixes such as k and MiB. Exits unless the number is from LOW to HIGH. */
int tw_bench_number_parse(const char *text, const char *option, int low, int high);
