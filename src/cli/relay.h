/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The relay is a process that copies a job's standard error to the real one, and reads the lines of
 * counters as they pass. Every launcher brings its ranks' standard error to one place, so this
 * reaches all hosts with no connection or file of its own.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct tw_relay {
    pid_t pid;
    int control;
    int inlet; /* what the job writes to: a terminal if standard error is one, else a pipe */
    bool takes_output; /* standard output goes to the same file, and must keep its order */
};

/* The caller has blocked all signals. */
void tw_relay_start(struct tw_relay *relay);

/* In the job, before exec. */
void tw_relay_redirect(const struct tw_relay *relay);

/* Waits until all that the job wrote is copied, and the summary after it. False if any was lost. */
bool tw_relay_finish(const struct tw_relay *relay, bool job_succeeded);
