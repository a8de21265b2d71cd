/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the samples of one row, and times a crossing between every two. */
#include "cli/bench/measure.h"

#include "base/clock.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define SAMPLE_TIME       (2 * TW_MILLISECOND) /* iterations are added until a sample nears this */
#define SHARED_CORES_TIME (10 * TW_MILLISECOND)
#define ROUND_TRIPS       32   /* on each line */
#define PATIENT_SPINS     4096 /* after these, the other process is taken to be off its core */

enum line_holder {
    LINE_LEADER,
    LINE_FOLLOWER,
    LINE_LAST, /* the follower too, after which both go to the next line */
};

struct tw_bench_mode tw_bench_mode_parse(int argc, char **argv)
{
    const bool once = argc > 1 && strcmp(argv[1], TW_BENCH_ONCE) == 0;
    const bool takes_turns = argc > 1 && strcmp(argv[1], TW_BENCH_TURNS) == 0;

    return (struct tw_bench_mode){once, takes_turns, argv + 1 + once + takes_turns};
}

/* Waits until this process holds the line. */
static int line_await(const struct tw_bench_meter *meter, _Atomic int *holder)
{
    for (unsigned spins = 0;; spins++) {
        const int seen = atomic_load_explicit(holder, memory_order_acquire);

        if ((seen == LINE_LEADER) == meter->leads)
            return seen;
        if (spins > PATIENT_SPINS) {
            meter->progress();
            sched_yield();
        }
    }
}

static void line_follow(const struct tw_bench_meter *meter, _Atomic int *holder)
{
    for (int seen = LINE_FOLLOWER; seen != LINE_LAST;) {
        seen = line_await(meter, holder);
        atomic_store_explicit(holder, LINE_LEADER, memory_order_release);
    }
}

static double line_lead(const struct tw_bench_meter *meter, _Atomic int *holder, int round_trips)
{
    const uint64_t start = tw_now();

    for (int left = round_trips; left > 0; left--) {
        atomic_store_explicit(holder, left > 1 ? LINE_FOLLOWER : LINE_LAST, memory_order_release);
        line_await(meter, holder);
    }
    return (double)(tw_now() - start) / (2 * round_trips);
}

/* The quickest line counts, since an interrupt or a late follower can only add time. */
static double crossing_time(const struct tw_bench_meter *meter)
{
    const size_t count = meter->lines ? sizeof(*meter->lines) / sizeof(*meter->lines->line) : 0;
    double quickest = 0;

    for (size_t i = 0; i < count; i++) {
        _Atomic int *holder = &meter->lines->line[i].holder;

        if (!meter->leads) {
            line_follow(meter, holder);
            continue;
        }
        /* On a busy host each round trip may cost a time slice, so start with a single one. */
        const bool is_prompt = i > 0 && quickest < 10 * TW_MICROSECOND;
        const double time = line_lead(meter, holder, is_prompt ? ROUND_TRIPS : 1);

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

/* Returns the time that the slowest process took for it. */
static uint64_t sample_with_crossings(const struct tw_bench_meter *meter, int iterations,
                                      bool thorough, struct tw_bench_sample *sample)
{
    agree(meter, 0);
    sample->crossing_before = crossing_time(meter);

    const uint64_t start = tw_now();

    sample->nanoseconds = meter->sample(iterations, thorough);

    const uint64_t elapsed = agree(meter, tw_now() - start);

    sample->crossing_after = crossing_time(meter);
    return elapsed;
}

void tw_bench_measure(const struct tw_bench_meter *meter)
{
    const uint64_t aim = meter->shares_cores ? SHARED_CORES_TIME : SAMPLE_TIME;
    struct tw_bench_sample samples[TW_BENCH_SAMPLES];
    int iterations = meter->fixed_iterations ?: 1;
    int count = 0;
    uint64_t spent = 0, elapsed;

    for (bool warm = false;; warm = true) {
        elapsed = sample_with_crossings(meter, iterations, !warm, &samples[count]);
        if (meter->fixed_iterations || (!warm && elapsed > TW_SECOND)) {
            count++;
            break;
        }
        if (elapsed < aim / 2) {
            iterations = (int)(iterations * aim / (elapsed + aim / 64));
            iterations++;
        } else if (warm) {
            spent += elapsed;
            if (++count == TW_BENCH_SAMPLES || spent >= TW_BENCH_SAMPLES * aim)
                break;
            tw_bench_turn_await(meter->turns, meter->leads, meter->progress);
            /* Other jobs have had the caches, which matters unless a sample is long. */
            if (meter->turns && elapsed < 2 * aim)
                meter->sample(iterations / 2 + 1, false);
        }
    }
    if (meter->leads)
        samples_print(samples, count, elapsed > TW_SECOND);
}
