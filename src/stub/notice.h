/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tells the user what became of a job, in one line however many ranks have the same news. ENV is
 * the rank's environment. All of this is safe between fork and exec.
 */
#pragma once

#include <stdbool.h>

/* Whether a launcher has given ENV to a rank. */
bool tw_notice_is_rank(char *const *env);

/* Prints "tagwire: " and the strings that follow, up to a NULL. */
void tw_notice_print(char *const *env, ...) __attribute__((sentinel));

/* Says that the job is not on Tagwire, and why. With --stats, also prints this rank's line. */
#define tw_notice_without(env, ...)                                                                \
    (tw_notice_print(env, "running without Tagwire: ", __VA_ARGS__, NULL),                         \
     tw_notice_print_no_counters(env))

void tw_notice_print_no_counters(char *const *env);
