/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a scenario in two new processes, and judges it by their exits and their counters. */
#pragma once

#include "cli/check/node.h"

/* Both ranks run it, each with its node open and connected to the other's. */
typedef void tw_scenario(struct tw_node *node);

struct tw_trial {
    const char *name;
    tw_scenario *scenario;
    /* A counter that must not stay 0. Where the host does all the matching, host_matched stands in
     * for nic_matched and rndv_offloaded. */
    const char *proof;
    const char *settings; /* such as "WINDOW=1;NUM_DCI=1" */
    bool sleeps;          /* every wait blocks on the event descriptor */
    bool kills_rank_1;
};

enum tw_verdict {
    TW_PASSED,
    TW_SKIPPED,
    TW_FAILED,
};

struct tw_outcome {
    enum tw_verdict verdict;
    char remark[128];  /* the proof's value, or why a rank ended without a word */
    char output[8192]; /* of both ranks */
};

/* Returns whatever the ranks do, and soon after TW_NODE_PATIENCE if they hang. */
void tw_trial_run(const struct tw_trial *trial, const struct tw_survey *device,
                  struct tw_outcome *outcome);
