/* SPDX-License-Identifier: BSD-3-Clause */
/* The workloads, as the command knows them. The programs that it launches hold their code. */
#pragma once

#include <stdbool.h>

/* What a row's value stands for. */
enum tw_bench_axis {
    TW_BENCH_SIZE,
    TW_BENCH_DEPTH,
    TW_BENCH_SENDERS,
    TW_BENCH_NO_AXIS,
    TW_BENCH_AXES,
};

/* Bits, so that a column can name the programs that it applies to. */
enum tw_bench_program {
    TW_BENCH_MPI = 1,
    TW_BENCH_UCP = 2,
    TW_BENCH_LIST = 4,
};

enum tw_bench_trait {
    TW_BENCH_COUNTED = 1,       /* has its counters taken by default */
    TW_BENCH_THREADED = 2,      /* needs a job of its own, with MPI_THREAD_MULTIPLE */
    TW_BENCH_MPI_WINDOW = 4,    /* Open MPI serves it itself, whatever the transport */
    TW_BENCH_BUSY_RECEIVER = 8, /* with large messages, its gain would swamp the mean */
    TW_BENCH_CRASHES_OMPI = 16, /* can crash Open MPI 5, even without Tagwire */
};

struct tw_bench_workload {
    const char *name;
    enum tw_bench_program program;
    enum tw_bench_axis axis;
    const char *values; /* unless the user gives some */
    const char *summary;
    unsigned traits;
};

/* Ends with an entry that has no name. */
extern const struct tw_bench_workload tw_bench_workloads[];
