/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tells the user what became of a job, in one line however many ranks have the same news. ENV is
 * the rank's environment. All of this is safe between fork and exec.
 */
#pragma once

#define TW_NOTICE_WITHOUT "running without Tagwire: "
#define TW_NOTICE_IDLE    "this job had no traffic on Tagwire: "

/* Prints "tagwire: " and TEXT, from every rank that calls it. */
void tw_notice_write_line(const char *text);

/* Prints "tagwire: " and the strings that follow, up to a NULL. */
void tw_notice_print(char *const *env, ...) __attribute__((sentinel));

/* Says that the job is not on Tagwire, and why. With --stats, also prints this rank's line. */
#define tw_notice_without(env, ...)                                                                \
    (tw_notice_print(env, TW_NOTICE_WITHOUT, __VA_ARGS__, NULL), tw_notice_print_no_counters(env))

void tw_notice_print_no_counters(char *const *env);
