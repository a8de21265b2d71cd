/* SPDX-License-Identifier: BSD-3-Clause */
/* What `tagwire bench` and the programs that it launches agree on. */
#pragma once

#include <stddef.h>

/* A program takes points as "WORKLOAD:VALUE". */
#define TW_BENCH_POINT "%63[^:]:%d"

/* It prints this for each: the nanoseconds for a message, and the seconds that a sample took. */
#define TW_BENCH_RESULT "result %lf %lf\n"

/* As a program's first argument: run each point once, for its counters. */
#define TW_BENCH_ONCE "--once"

/* A point's figure is the median of this many samples, after one more to warm up. */
#define TW_BENCH_SAMPLES 7

/* A point with a sample longer than this is not repeated. */
#define TW_BENCH_SLOW_SECONDS 1.0

/* Sorts the values, and interpolates: FRACTION 0.5 gives the median. */
double tw_bench_quantile(double *values, size_t count, double fraction);
