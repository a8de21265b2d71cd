/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How the programs that `tagwire bench` launches take their samples, and how they report them.
 * A program's arguments are rows, each as "WORKLOAD:VALUE". It prints one line for each: the word
 * "result", and then the three numbers of every sample.
 */
#pragma once

#include "cli/bench/turns.h"

#include <stdint.h>

#define TW_BENCH_ROW     "%63[^:]:%d"
#define TW_BENCH_RESULT  "result "
#define TW_BENCH_SAMPLES 7 /* at most, of one row in one job */

/* After TW_BENCH_RESULT: a sample took over a second, so the row gets no more rounds. */
#define TW_BENCH_SLOW "slow "

/* As a program's first argument: take one sample of a fixed length, for the counters. */
#define TW_BENCH_ONCE "--once"

struct tw_bench_mode {
    bool once;
    bool takes_turns;
    char **rows; /* up to a NULL */
};

struct tw_bench_mode tw_bench_mode_parse(int argc, char **argv);

/*
 * A crossing is the time that a cache line takes from one process's core to the other's. It shows
 * where the cores lie, which the host of a virtual machine may change at any moment.
 */
struct tw_bench_sample {
    double nanoseconds;     /* for one message */
    double crossing_before; /* in nanoseconds; both are 0 where there are no two cores to time */
    double crossing_after;
};

/* Memory that two processes share to time crossings. Each line is timed, since lines differ. */
struct tw_bench_lines {
    struct {
        _Alignas(128) _Atomic int holder;
    } line[8];
};

/* What a program supplies to have one row measured. All its processes call tw_bench_measure. */
struct tw_bench_meter {
    /* Returns the nanoseconds for one message. THOROUGH asks for a check of every byte. */
    double (*sample)(int iterations, bool thorough);
    /* Waits for all processes, and returns the largest of their values. NULL for one process. */
    uint64_t (*agree)(uint64_t value);
    /* Makes progress, in case the other process needs that to reach the timing of a crossing. */
    void (*progress)(void);
    struct tw_bench_lines *lines; /* or NULL */
    struct tw_bench_turns *turns; /* or NULL; each sample after the first waits for a turn */
    bool leads;                   /* true in the one process that prints */
    bool shares_cores;            /* then a sample must span several of the scheduler's slices */
    int fixed_iterations;         /* for TW_BENCH_ONCE; otherwise 0 */
};

void tw_bench_measure(const struct tw_bench_meter *meter);
