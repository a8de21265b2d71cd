/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/cli/bench is `tagwire bench`. It may use src/cli and src/base.
 *
 * The command turns its options into a plan: a table whose rows are workloads at one size or depth,
 * and whose columns are transports. It fills the table by launching three programs (mpi_*.c,
 * ucp_*.c and list.c), which see Tagwire only as any application does. measure.h is their contract.
 */
#pragma once

#include "cli/bench/job.h"
#include "cli/bench/measure.h"
#include "cli/bench/options.h"
#include "cli/bench/stack.h"

#define TW_BENCH_COUNTERS 7

struct tw_bench_row {
    const struct tw_bench_workload *workload;
    int value;
    bool is_drawn; /* at random, from a range */
};

/* What one column has found for one row. */
struct tw_bench_cell {
    struct tw_bench_round {
        struct tw_bench_sample samples[TW_BENCH_SAMPLES];
        int count;
    } rounds[TW_BENCH_MAX_ROUNDS];
    int round_count;
    bool too_slow_to_repeat;
    bool is_counted;
    uint64_t counters[TW_BENCH_COUNTERS]; /* of one sample, summed over the processes */
};

struct tw_bench_column {
    char *name;
    unsigned programs;    /* the tw_bench_program bits of the rows that it has */
    const char *settings; /* NAME=VALUE words */
    char *device;         /* as typed; NULL for a stock transport */
    const char *via;
    char found_device[32]; /* as the counters name it */
    struct tw_bench_cell *cells;
};

struct tw_bench_plan {
    struct tw_bench_options options;
    struct tw_bench_stack stack;
    struct tw_bench_row *rows;
    size_t row_count;
    struct tw_bench_column *columns;
    size_t column_count;
};

extern const char *const tw_bench_counter_names[TW_BENCH_COUNTERS];

/* Exits on a bad option. With --app there are no rows, and the first column is the plain job. */
void tw_bench_plan_parse(struct tw_bench_plan *plan, int argc, char **argv);
void tw_bench_plan_cleanup(struct tw_bench_plan *plan);

/* Adds the words that put a command on this column, after `env`. */
void tw_bench_column_enter(const struct tw_bench_column *column, struct tw_bench_job *job,
                           bool with_stats);

/* The column whose TURN it is. Each round starts with another, so none is always first or last. */
static inline size_t tw_bench_plan_turn(const struct tw_bench_plan *plan, size_t round, size_t turn)
{
    return (round + turn) % plan->column_count;
}
