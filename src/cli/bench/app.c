/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire bench --app`: times the user's own job, plain and by each route. */
#include "cli/bench/app.h"

#include "base/clock.h"
#include "cli/bench/report.h"
#include "cli/bench/statistics.h"
#include "cli/cli.h"
#include "stub/launch.h"

#include <stdlib.h>
#include <string.h>

/* What became of the job in one column. */
struct outcome {
    double seconds[TW_BENCH_MAX_ROUNDS];
    int status;       /* of the run that failed, or 0 */
    char notice[256]; /* why the job did not take the route, or empty */
    struct tw_bench_interval ratio;
    bool has_interval;
};

static bool outcome_is_timed(const struct outcome *outcome)
{
    return !outcome->status && !outcome->notice[0];
}

static double job_time(const struct tw_bench_plan *plan, size_t column, struct outcome *outcome)
{
    const uint64_t start = tw_now();
    struct tw_bench_job job;

    tw_bench_job_open(&job, "exec env");
    tw_bench_column_enter(&plan->columns[column], &job, false);
    for (char **word = plan->options.tail; *word; word++)
        tw_bench_job_add(&job, *word);
    while (tw_bench_job_read(&job)) {
        /* A launcher may put a label before each line. */
        const char *notice = strstr(job.line, TW_BENCH_NOTICE);

        if (notice)
            sscanf(notice, "tagwire: %255[^\n]", outcome->notice);
    }
    outcome->status = tw_bench_job_close(&job, TW_BENCH_SHOW_FAILURE);
    return (double)(tw_now() - start) / TW_SECOND;
}

/* An untimed run comes first. It fills the file caches, and shows which routes apply. */
static void rounds_run(const struct tw_bench_plan *plan, struct outcome *outcomes)
{
    for (size_t i = 0; i < plan->column_count && !outcomes[0].status; i++) {
        tw_bench_progress_show("trial", i, plan->column_count, plan->columns[i].name);
        job_time(plan, i, &outcomes[i]);
    }
    for (size_t round = 0; round < (size_t)plan->options.rounds; round++) {
        for (size_t turn = 0; turn < plan->column_count && !outcomes[0].status; turn++) {
            const size_t i = tw_bench_plan_turn(plan, round, turn);

            if (!outcome_is_timed(&outcomes[i]))
                continue;
            tw_bench_progress_show("round", round, plan->options.rounds, plan->columns[i].name);
            outcomes[i].seconds[round] = job_time(plan, i, &outcomes[i]);
        }
    }
    tw_bench_progress_show(NULL, 0, 0, NULL);
}

static void times_print(const char *name, struct outcome *outcome, int rounds)
{
    printf("%-13s", name);
    if (outcome->status) {
        printf(" failed with status %d, and is not timed\n", outcome->status);
    } else if (outcome->notice[0]) {
        printf(" does not apply: %s\n", outcome->notice);
    } else {
        for (int i = 0; i < rounds; i++)
            printf(" %.3f", outcome->seconds[i]);
        printf("  median %.3f\n", tw_bench_quantile(outcome->seconds, rounds, 0.5));
    }
}

static bool outcome_is_faster(const struct outcome *outcome)
{
    return outcome->has_interval && outcome->ratio.high < 1;
}

static void ratio_print(const char *name, const struct outcome *outcome)
{
    printf("%s takes %.2f of the plain time", name, outcome->ratio.middle);
    if (!outcome->has_interval) {
        puts("; it takes 5 rounds to tell that from noise.");
        return;
    }
    printf(" (%.2f to %.2f with 99%% confidence): %s.\n", outcome->ratio.low, outcome->ratio.high,
           outcome_is_faster(outcome) ? "faster, beyond the noise"
           : outcome->ratio.low > 1   ? "slower, beyond the noise"
                                      : "within the noise");
}

static void verdict_print(const struct tw_bench_plan *plan, struct outcome *outcomes)
{
    size_t best = 0;

    putchar('\n');
    for (size_t i = 1; i < plan->column_count; i++) {
        struct outcome *outcome = &outcomes[i];

        if (!outcome_is_timed(outcome))
            continue;
        outcome->has_interval = tw_bench_ratio_estimate(outcome->seconds, outcomes[0].seconds,
                                                        plan->options.rounds, &outcome->ratio);
        ratio_print(plan->columns[i].name, outcome);
        if (outcome_is_faster(outcome) &&
            (!best || outcome->ratio.middle < outcomes[best].ratio.middle))
            best = i;
    }

    const struct tw_bench_column *column = &plan->columns[best];

    if (best)
        printf("Fastest: %s%stagwire run --device %s --via %s\n", column->settings,
               *column->settings ? " " : "", column->device, column->via);
    else
        puts("No route was shown to be faster than the plain job.");
}

int tw_bench_app_run(const struct tw_bench_plan *plan)
{
    struct outcome outcomes[plan->column_count];
    int status = EXIT_SUCCESS;

    /* Undoing that here would also undo the user's own LD_PRELOAD and MCA settings. */
    if (getenv(TW_VIA))
        tw_cli_fail(TW_EXIT_USAGE, "--app cannot run the plain job where `tagwire env` or "
                                   "`tagwire run` is in effect; use a fresh shell");
    memset(outcomes, 0, sizeof(outcomes));
    rounds_run(plan, outcomes);
    if (outcomes[0].status)
        tw_cli_fail(EXIT_FAILURE, "the job fails without Tagwire, with status %d",
                    outcomes[0].status);
    if (outcomes[0].notice[0])
        tw_cli_fail(TW_EXIT_USAGE, "the job calls `tagwire run` itself; give --app the plain job");

    tw_bench_report_cpu(stdout);
    puts("Wall time of each round, in seconds:\n");
    for (size_t i = 0; i < plan->column_count; i++) {
        times_print(plan->columns[i].name, &outcomes[i], plan->options.rounds);
        if (outcomes[i].status)
            status = EXIT_FAILURE;
    }
    verdict_print(plan, outcomes);
    return status;
}
