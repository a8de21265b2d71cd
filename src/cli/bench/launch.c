/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the jobs of the benchmark, and files what they print in the plan. */
#include "cli/bench/launch.h"

#include "cli/cli.h"
#include "cli/helper.h"
#include "cli/paths.h"

#include <stdlib.h>
#include <string.h>

#define COUNTERS_LINE "tagwire: device="
#define JOB_SECONDS   1800 /* for each transport, since a job lives through the turns of all */

/* What `tagwire env` may have left in the user's shell. */
#define WITHOUT_TAGWIRE                                                                            \
    " -u LD_PRELOAD -u UCX_RNDV_PERF_DIFF -u OMPI_MCA_pml -u OMPI_MCA_mtl"                         \
    " -u OMPI_MCA_pml_ob1_priority -u OMPI_MCA_pml_ucx_tls"                                        \
    " -u OMPI_MCA_orte_fork_agent -u PRTE_MCA_odls_base_exec_agent"

struct launch {
    const struct tw_bench_plan *plan;
    struct tw_bench_column *column;
    const size_t *rows; /* indexes of the plan's; they can share a job */
    size_t count;
    bool counted;

    struct tw_bench_job job;
    size_t results;  /* how many of the rows have theirs */
    bool is_waiting; /* for a turn */
    bool has_strayed;
};

static int row_ranks(const struct tw_bench_row *row)
{
    return row->workload->axis == TW_BENCH_SENDERS ? row->value + 1 : 2;
}

static bool row_is_threaded(const struct tw_bench_row *row)
{
    return row->workload->traits & TW_BENCH_THREADED;
}

static bool rows_share_job(const struct tw_bench_row *a, const struct tw_bench_row *b)
{
    return a->workload->program == b->workload->program && row_ranks(a) == row_ranks(b) &&
           row_is_threaded(a) == row_is_threaded(b);
}

static void mpirun_add(struct tw_bench_job *job, const struct launch *launch)
{
    const struct tw_bench_plan *plan = launch->plan;
    const struct tw_bench_row *row = &plan->rows[*launch->rows];
    const char *program = tw_bench_stack_program(&plan->stack);
    const bool binds = row_ranks(row) == 2 && !row_is_threaded(row);

    tw_bench_job_add(job, plan->stack.mpirun);
    fprintf(job->command, " -n %d", row_ranks(row));
    if (!plan->stack.is_mpich) {
        fputs(" --allow-run-as-root", job->command);
        if (!launch->column->device && strstr(launch->column->settings, "UCX_TLS="))
            fputs(" -x UCX_TLS", job->command);
        if (!*plan->options.tail)
            fprintf(job->command, " --oversubscribe --bind-to %s",
                    binds ? "core:overload-allowed" : "none");
    } else if (!*plan->options.tail && binds) {
        fputs(" -bind-to core", job->command);
    }
    for (char **option = plan->options.tail; *option; option++)
        tw_bench_job_add(job, *option);
    tw_bench_job_add(job, program);
}

static void job_build(struct tw_bench_job *job, const struct launch *launch)
{
    const struct tw_bench_plan *plan = launch->plan;
    const enum tw_bench_program program = plan->rows[*launch->rows].workload->program;

    tw_bench_job_open(job, launch->column->device ? "exec env" : "exec env" WITHOUT_TAGWIRE);
    fprintf(job->command, " " TW_BENCH_TIME_LIMIT "=%zu", JOB_SECONDS * plan->column_count);
    /* On one host, Open MPI's other BTLs would only slow ob1's polling and every job's start. */
    if (!*plan->options.tail)
        tw_bench_job_add(job, "OMPI_MCA_btl=self,vader");
    if (program == TW_BENCH_UCP)
        tw_bench_job_add(job, TW_UCX_FUSE_THREAD "=n");
    tw_bench_column_enter(launch->column, job, launch->counted);
    if (program == TW_BENCH_MPI) {
        mpirun_add(job, launch);
    } else if (program == TW_BENCH_UCP) {
        char *path = tw_paths_program("tagwire-bench-ucp");

        tw_bench_job_add(job, path);
        free(path);
    } else {
        tw_bench_job_add(job, tw_paths_command());
        tw_bench_job_add(job, "bench-list");
    }
    job->takes_turns = !launch->counted;
    tw_bench_job_add(job, launch->counted ? TW_BENCH_ONCE : TW_BENCH_TURNS);
    for (size_t i = 0; i < launch->count; i++) {
        const struct tw_bench_row *row = &plan->rows[launch->rows[i]];

        fprintf(job->command, " %s:%d", row->workload->name, row->value);
    }
}

static void counters_file(struct tw_bench_column *column, size_t row, const char *line)
{
    struct tw_bench_cell *cell = &column->cells[row];

    if (tw_cli_starts_with(line, COUNTERS_LINE "none"))
        return;
    sscanf(line, COUNTERS_LINE "%31s", column->found_device);
    for (size_t i = 0; i < TW_BENCH_COUNTERS; i++)
        cell->counters[i] += tw_cli_sum_counter(tw_bench_counter_names[i], line);
    cell->is_counted = true;
}

static void samples_file(struct tw_bench_cell *cell, const char *text)
{
    struct tw_bench_round *round = &cell->rounds[cell->round_count++];

    cell->too_slow_to_repeat = tw_cli_starts_with(text, TW_BENCH_SLOW);
    text += cell->too_slow_to_repeat ? strlen(TW_BENCH_SLOW) : 0;
    for (int used; round->count < TW_BENCH_SAMPLES; round->count++, text += used) {
        struct tw_bench_sample *sample = &round->samples[round->count];

        if (sscanf(text, "%lf %lf %lf%n", &sample->nanoseconds, &sample->crossing_before,
                   &sample->crossing_after, &used) != 3)
            break;
    }
}

static void line_file(struct launch *launch, const char *line)
{
    struct tw_bench_column *column = launch->column;

    if (tw_cli_starts_with(line, COUNTERS_LINE)) {
        if (launch->counted)
            counters_file(column, *launch->rows, line);
    } else if (launch->results < launch->count && tw_cli_starts_with(line, TW_BENCH_RESULT)) {
        if (!launch->counted)
            samples_file(&column->cells[launch->rows[launch->results]],
                         line + strlen(TW_BENCH_RESULT));
        launch->results++;
    } else if (tw_cli_starts_with(line, TW_BENCH_NOTICE)) {
        fputs(line, stderr);
        /* An MPICH that keeps its shared memory is what --device none gives its users. */
        launch->has_strayed |= !column->device || strcmp(column->device, "none") != 0 ||
                               !strstr(line, "MPICH uses its own shared memory");
    } else if (!launch->counted) { /* that would show the summary of --stats for every row */
        fputs(line, stderr);
    }
}

static void launch_finish(struct launch *launch)
{
    const char *name = launch->column->name;
    const int status =
        tw_bench_job_close(&launch->job, launch->counted ? TW_BENCH_SHOW_FAILURE : TW_BENCH_QUIET);

    if (launch->results < launch->count) {
        const struct tw_bench_row *row = &launch->plan->rows[launch->rows[launch->results]];

        tw_cli_fail(EXIT_FAILURE, "the job over %s failed before it had measured %s:%d", name,
                    row->workload->name, row->value);
    }
    if (status)
        tw_cli_fail(EXIT_FAILURE, "the job over %s ended with status %d", name, status);
    if (launch->has_strayed)
        tw_cli_fail(EXIT_FAILURE, "the job over %s took another route", name);
}

/* Starts or wakes the job, and follows it until it waits or ends. Across hosts, none waits. */
static void turn_give(struct launch *launch)
{
    if (launch->is_waiting)
        tw_bench_job_wake(&launch->job);
    else
        job_build(&launch->job, launch);
    while ((launch->is_waiting = tw_bench_job_read(&launch->job)) &&
           strcmp(launch->job.line, TW_BENCH_WAITING) != 0)
        line_file(launch, launch->job.line);
    if (!launch->is_waiting)
        launch_finish(launch);
}

static bool launch_is_at(const struct launch *launch, size_t row)
{
    return launch->results < launch->count && launch->rows[launch->results] == row;
}

/* One round of the rows from FIRST to END, which can share a job. */
static void jobs_interleave(const struct tw_bench_plan *plan, size_t round, size_t first,
                            size_t end)
{
    struct launch launches[plan->column_count], *const last = launches + plan->column_count - 1;
    size_t rows[plan->column_count][end - first];

    for (size_t i = 0; i < plan->column_count; i++) {
        struct tw_bench_column *column = &plan->columns[tw_bench_plan_turn(plan, round, i)];

        launches[i] = (struct launch){plan, column, rows[i], .counted = false};
        for (size_t row = first; row < end; row++) {
            if (plan->rows[row].workload->program & column->programs &&
                !column->cells[row].too_slow_to_repeat)
                rows[i][launches[i].count++] = row;
        }
        if (launches[i].count)
            turn_give(&launches[i]);
    }
    for (size_t row = first; row < end;) {
        bool is_unfinished = false;

        for (struct launch *launch = launches; launch <= last; launch++) {
            if (launch_is_at(launch, row))
                turn_give(launch);
            is_unfinished |= launch_is_at(launch, row);
        }
        row += !is_unfinished;
    }
    for (struct launch *launch = launches; launch <= last; launch++) {
        if (launch->is_waiting)
            turn_give(launch);
    }
}

void tw_bench_launch_round(const struct tw_bench_plan *plan, size_t round)
{
    for (size_t first = 0, end = 0; first < plan->row_count; first = end) {
        while (end < plan->row_count && rows_share_job(&plan->rows[first], &plan->rows[end]))
            end++;
        tw_bench_progress_show("round", round, plan->options.rounds,
                               plan->rows[first].workload->name);
        jobs_interleave(plan, round, first, end);
    }
}

void tw_bench_launch_counted(const struct tw_bench_plan *plan, struct tw_bench_column *column,
                             size_t row)
{
    turn_give(&(struct launch){plan, column, &row, 1, .counted = true});
    if (!column->cells[row].is_counted)
        tw_cli_fail(EXIT_FAILURE, "the job over %s did not use Tagwire", column->name);
}
