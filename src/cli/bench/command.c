/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire bench`: the counters, and then the rounds, in which the columns take turns. */
#include "cli/bench/app.h"
#include "cli/bench/launch.h"
#include "cli/bench/report.h"
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

static bool needs_counters(const struct tw_bench_plan *plan, const struct tw_bench_column *column,
                           const struct tw_bench_row *row)
{
    if (!column->device || !strcmp(column->device, "none") ||
        !(row->workload->program & column->programs))
        return false;
    /* A column's first row is always counted: that proves that Tagwire runs, and on what. */
    if (!column->found_device[0] || plan->options.counting == TW_BENCH_COUNT_ALL)
        return true;
    return plan->options.counting == TW_BENCH_COUNT_SOME &&
           row->workload->traits & TW_BENCH_COUNTED && !row->is_drawn;
}

static void table_fill(const struct tw_bench_plan *plan)
{
    for (size_t row = 0; row < plan->row_count; row++) {
        for (size_t i = 0; i < plan->column_count; i++) {
            if (!needs_counters(plan, &plan->columns[i], &plan->rows[row]))
                continue;
            tw_bench_progress_show("counters of row", row, plan->row_count, plan->columns[i].name);
            tw_bench_launch_counted(plan, &plan->columns[i], row);
        }
    }
    for (size_t round = 0; round < (size_t)plan->options.rounds; round++)
        tw_bench_launch_round(plan, round);
    tw_bench_progress_show(NULL, 0, 0, NULL);
}

static int workloads_run(const struct tw_bench_plan *plan)
{
    const char *csv_path = plan->options.csv_path;
    FILE *csv = csv_path ? fopen(csv_path, "we") : stdout;

    if (!csv)
        tw_cli_fail(EXIT_FAILURE, "cannot write %s: %m", csv_path);
    table_fill(plan);
    if (plan->options.csv)
        tw_bench_report_csv(plan, csv);
    if (csv_path || !plan->options.csv)
        tw_bench_report_tables(plan, stdout);
    return EXIT_SUCCESS;
}

int tw_bench_main(int argc, char **argv)
{
    struct tw_bench_plan plan;

    tw_bench_plan_parse(&plan, argc, argv);

    const int status = plan.options.app ? tw_bench_app_run(&plan) : workloads_run(&plan);

    tw_bench_plan_cleanup(&plan);
    if (fflush(NULL))
        tw_cli_fail(EXIT_FAILURE, "cannot write the results: %m");
    return status;
}
