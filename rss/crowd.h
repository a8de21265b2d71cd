/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells whether the process is one of many that take turns on a core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the process had used by some time. It starts zeroed. */
struct tw_rss_crowd {
    uint64_t time;
    uint64_t cpu_time;
    long preemptions;
    long sleeps;
};

/* Whether, since the last call, it has mostly been waiting for a core. */
bool tw_rss_crowd_check(struct tw_rss_crowd *crowd);
