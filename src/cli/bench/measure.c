/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the samples of one row, and times a crossing between every two. */
#include "cli/bench/measure.h"

#include "base/clock.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#define SAMPLE_TIME       (2 * TW_MILLISECOND) /* iterations are added until a sample nears this */
#define SHARED_CORES_TIME (10 * TW_MILLISECOND)
#define ROUND_TRIPS       32   /* on each line */
#define PATIENT_SPINS     4096 /* after these, the other process is taken to be off its core */

enum line_turn {
    LINE_LEADER,
    LINE_FOLLOWER,
    LINE_LAST, /* the follower's turn too, after which both go to the next line */
};

/* Waits for this process's turn, and returns it. */
static int line_await(const struct tw_bench_meter *meter, _Atomic int *turn)
{
    for (unsigned spins = 0;; spins++) {
        const int seen = atomic_load_explicit(turn, memory_order_acquire);

        if ((seen == LINE_LEADER) == meter->leads)
            return seen;
        if (spins > PATIENT_SPINS) {
            meter->progress();
            sched_yield();
        }
    }
}

static void line_follow(const struct tw_bench_meter *meter, _Atomic int *turn)
{
    for (int seen = LINE_FOLLOWER; seen != LINE_LAST;) {
        seen = line_await(meter, turn);
        atomic_store_explicit(turn, LINE_LEADER, memory_order_release);
    }
}

static double line_lead(const struct tw_bench_meter *meter, _Atomic int *turn, int round_trips)
{
    const uint64_t start = tw_now();

    for (int left = round_trips; left > 0; left--) {
        atomic_store_explicit(turn, left > 1 ? LINE_FOLLOWER : LINE_LAST, memory_order_release);
        line_await(meter, turn);
    }
    return (double)(tw_now() - start) / (2 * round_trips);
}

/* The quickest line counts, since an interrupt or a late follower can only add time. */
static double crossing_time(const struct tw_bench_meter *meter)
{
    const size_t count = meter->lines ? sizeof(*meter->lines) / sizeof(*meter->lines->line) : 0;
    double quickest = 0;

    for (size_t i = 0; i < count; i++) {
        _Atomic int *turn = &meter->lines->line[i].turn;

        if (!meter->leads) {
            line_follow(meter, turn);
            continue;
        }
        /* On a busy host each round trip may cost a time slice, so start with a single one. */
        const bool is_prompt = i > 0 && quickest < 10 * TW_MICROSECOND;
        const double time = line_lead(meter, turn, is_prompt ? ROUND_TRIPS : 1);

        if (i == 0 || time < quickest)
            quickest = time;
    }
    return quickest;
}

static uint64_t agree(const struct tw_bench_meter *meter, uint64_t value)
{
    return meter->agree ? meter->agree(value) : value;
}

static void samples_print(const struct tw_bench_sample *samples, int count, bool is_slow)
{
    printf(TW_BENCH_RESULT "%s", is_slow ? TW_BENCH_SLOW : "");
    for (int i = 0; i < count; i++)
        printf("%.2f %.1f %.1f ", samples[i].nanoseconds, samples[i].crossing_before,
               samples[i].crossing_after);
    putchar('\n');
    fflush(stdout);
}

void tw_bench_measure(const struct tw_bench_meter *meter)
{
    const uint64_t aim = meter->shares_cores ? SHARED_CORES_TIME : SAMPLE_TIME;
    struct tw_bench_sample samples[TW_BENCH_SAMPLES];
    int iterations = meter->fixed_iterations ?: 1;
    int count = 0;
    uint64_t spent = 0, elapsed = agree(meter, 0);
    double crossing = crossing_time(meter);

    for (bool warm = false; count < TW_BENCH_SAMPLES && spent < TW_BENCH_SAMPLES * aim;
         warm = true) {
        const uint64_t start = tw_now();
        struct tw_bench_sample sample = {meter->sample(iterations, !warm), crossing, 0};

        elapsed = agree(meter, tw_now() - start);
        sample.crossing_after = crossing = crossing_time(meter);
        if (meter->fixed_iterations || (!warm && elapsed > TW_SECOND)) {
            samples[count++] = sample;
            break;
        }
        if (elapsed < aim / 2) {
            iterations = (int)(iterations * aim / (elapsed + aim / 64));
            iterations++;
        } else if (warm) {
            samples[count++] = sample;
            spent += elapsed;
        }
    }
    if (meter->leads)
        samples_print(samples, count, elapsed > TW_SECOND);
}
