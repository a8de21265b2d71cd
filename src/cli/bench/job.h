/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts a shell command together, runs it, and reads what it prints. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#define TW_BENCH_LAST_LINES 20

/* How `tagwire run` starts the line that says a job is not on the route it was given. */
#define TW_BENCH_NOTICE "tagwire: running "

struct tw_bench_job {
    FILE *command; /* takes the shell's text, until the first read starts the job */
    char *text;
    size_t text_size;
    bool takes_turns; /* if set before the job starts; otherwise its standard input is empty */
    int input[2];     /* that pipe */
    pid_t shell;
    FILE *output;
    const char *line; /* the last that was read */
    size_t line_count;
    char *last_lines[TW_BENCH_LAST_LINES];
    size_t line_sizes[TW_BENCH_LAST_LINES];
};

enum tw_bench_on_failure {
    TW_BENCH_QUIET,
    TW_BENCH_SHOW_FAILURE, /* print the job's last lines to standard error */
};

/* START is text for the shell, as it stands. */
void tw_bench_job_open(struct tw_bench_job *job, const char *start);

/* Adds one word, quoted. */
void tw_bench_job_add(struct tw_bench_job *job, const char *word);

/* Reads a line of the job's standard output or error. False at their end. */
bool tw_bench_job_read(struct tw_bench_job *job);

/* Begins the turn of a job that has said that it waits: see turns.h. */
void tw_bench_job_wake(const struct tw_bench_job *job);

/* Ends the input of a job that has started, and returns its exit status as a shell would. */
int tw_bench_job_close(struct tw_bench_job *job, enum tw_bench_on_failure on_failure);

/* Shows which job is running. A terminal gets one line that changes; a NULL stage clears it. */
void tw_bench_progress_show(const char *stage, size_t step, size_t steps, const char *name);
