/* SPDX-License-Identifier: BSD-3-Clause */
/* Adds up a job's lines of counters, and says in words what Tagwire did for it. */
#pragma once

#include "front/counters.h"

#include <stdbool.h>

struct tw_summary {
    unsigned lines;
    unsigned lines_with_device;
    char device[64];
    char route[8];
    char first_host[256];
    unsigned lines_of_first_host;
    bool has_several_hosts;
    bool is_open_mpi;
    bool is_explained; /* a rank has said already why the job had nothing from Tagwire */

    struct tw_front_counters route_counters;
    uint64_t nic_matched;
    uint64_t host_matched;
    uint64_t unexpected;
    uint64_t rndv_offloaded;
    uint64_t untagged; /* active messages, puts, gets and atomics */
};

/* LINE is any line of the job's output. */
void tw_summary_add_line(struct tw_summary *summary, const char *line);

/* Returns a new string of whole lines, which may be empty. */
char *tw_summary_format(const struct tw_summary *summary, bool job_succeeded);
