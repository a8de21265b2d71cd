/* SPDX-License-Identifier: BSD-3-Clause */
/* What `tagwire bench` is to measure, on which transports, and what it has found. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define TW_BENCH_MAX_ROUNDS 99
#define TW_BENCH_COUNTERS   7

enum tw_bench_axis {
    TW_BENCH_SIZE,
    TW_BENCH_DEPTH,
    TW_BENCH_SENDERS,
    TW_BENCH_AXES,
};

struct tw_bench_workload {
    const char *name;
    enum tw_bench_axis axis;
    bool below_mpi;
    const char *values; /* unless the user gives some */
    const char *summary;
};

struct tw_bench_point {
    const struct tw_bench_workload *workload;
    int value;
};

/* One transport's figures for one point. */
struct tw_bench_cell {
    double nanoseconds[TW_BENCH_MAX_ROUNDS];
    int rounds;
    bool too_slow_to_repeat;
    char device[32];                      /* as the counters name it */
    uint64_t counters[TW_BENCH_COUNTERS]; /* of one sample, summed over the processes */
};

struct tw_bench_transport {
    char *name;
    char *settings; /* NAME=VALUE words */
    char *device;   /* NULL for a stock transport */
    char *via;      /* NULL for the uct_iface itself */
    struct tw_bench_cell *cells;
};

struct tw_bench_plan {
    struct tw_bench_point *points;
    size_t point_count;
    struct tw_bench_transport *transports;
    size_t transport_count;
    int rounds;
    char **mpirun_options; /* ends with NULL */
    FILE *table;           /* either may be NULL */
    FILE *csv;
};

extern const char *const tw_bench_axis_names[TW_BENCH_AXES];
extern const char *const tw_bench_counter_names[TW_BENCH_COUNTERS];

/* Exits on a bad option. */
void tw_bench_plan_parse(struct tw_bench_plan *plan, int argc, char **argv);
void tw_bench_plan_cleanup(struct tw_bench_plan *plan);

static inline bool tw_bench_transport_is_below_mpi(const struct tw_bench_transport *transport)
{
    return transport->device && !transport->via;
}

/* The processes of the MPI job that a point needs. */
static inline int tw_bench_point_ranks(const struct tw_bench_point *point)
{
    return point->workload->axis == TW_BENCH_SENDERS ? point->value + 1 : 2;
}
