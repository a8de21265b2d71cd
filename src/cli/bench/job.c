/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts a shell command together, runs it, and reads what it prints. */
#include "cli/bench/job.h"

#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void tw_bench_job_open(struct tw_bench_job *job, const char *start)
{
    *job = (struct tw_bench_job){0};
    job->command = open_memstream(&job->text, &job->text_size);
    tw_cli_require_memory(job->command);
    fputs(start, job->command);
}

void tw_bench_job_add(struct tw_bench_job *job, const char *word)
{
    fputc(' ', job->command);
    tw_cli_print_quoted(job->command, word);
}

/* This process keeps the reading end of the input, so that waking a dead job raises no signal. */
static void job_start(struct tw_bench_job *job)
{
    posix_spawn_file_actions_t actions;
    int output[2];

    fputs(job->takes_turns ? " 2>&1" : " 2>&1 </dev/null", job->command);
    fclose(job->command);
    if (pipe2(job->input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
        tw_cli_fail(EXIT_FAILURE, "cannot make a pipe: %m");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, job->input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    errno = posix_spawn(&job->shell, "/bin/sh", &actions, NULL,
                        (char *[]){"sh", "-c", job->text, NULL}, environ);
    if (errno)
        tw_cli_fail(EXIT_FAILURE, "cannot start a shell: %m");
    posix_spawn_file_actions_destroy(&actions);
    close(output[1]);
    job->output = fdopen(output[0], "r");
    tw_cli_require_memory(job->output);
}

void tw_bench_job_wake(const struct tw_bench_job *job)
{
    if (write(job->input[1], "\n", 1) != 1)
        tw_cli_fail(EXIT_FAILURE, "cannot wake a job: %m");
}

bool tw_bench_job_read(struct tw_bench_job *job)
{
    const size_t next = job->line_count % TW_BENCH_LAST_LINES;

    if (!job->output)
        job_start(job);
    if (getline(&job->last_lines[next], &job->line_sizes[next], job->output) < 0)
        return false;
    job->line = job->last_lines[next];
    job->line_count++;
    return true;
}

int tw_bench_job_close(struct tw_bench_job *job, enum tw_bench_on_failure on_failure)
{
    int status;

    close(job->input[1]);
    while (tw_bench_job_read(job))
        continue;
    close(job->input[0]);
    fclose(job->output);
    if (waitpid(job->shell, &status, 0) < 0)
        tw_cli_fail(EXIT_FAILURE, "cannot wait for a job: %m");

    const size_t count = job->line_count;

    for (size_t i = count < TW_BENCH_LAST_LINES ? 0 : count - TW_BENCH_LAST_LINES; i < count; i++) {
        const char *line = job->last_lines[i % TW_BENCH_LAST_LINES];

        if (status && on_failure == TW_BENCH_SHOW_FAILURE)
            fprintf(stderr, "| %.*s\n", (int)strcspn(line, "\n"), line);
    }
    for (size_t i = 0; i < TW_BENCH_LAST_LINES; i++)
        free(job->last_lines[i]);
    free(job->text);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The cursor stays at the start of the line, so that a message can take its place. */
void tw_bench_progress_show(const char *stage, size_t step, size_t steps, const char *name)
{
    if (stage)
        fprintf(stderr, "%s %zu of %zu: %s", stage, step + 1, steps, name);
    fputs(isatty(STDERR_FILENO) ? "\033[K\r" : stage ? "\n" : "", stderr);
}
