/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a scenario in two new processes, and judges it by their exits and their counters. */
#pragma once

#include "cli/check/node.h"

/* Both ranks run it, each with its node open and connected to the other's. */
typedef void tw_scenario(struct tw_node *node);

struct tw_trial {
    const char *name;
    tw_scenario *scenario;
    /*
     * A counter that must not stay 0. Where the host does all the matching, host_matched stands in
     * for nic_matched and rndv_offloaded.
     */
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

/* The parts of that, for a trial whose other rank is on another host. */

/* The ends of a connection between the ranks, and a file for their output. */
struct tw_trial_files {
    int sockets[2];
    int output;
};

void tw_trial_open_files(struct tw_trial_files *files);
/* The caller is left with the other rank's socket. */
pid_t tw_trial_start_rank(const struct tw_trial *trial, const struct tw_survey *device, int rank,
                          struct tw_trial_files *files);
/* STATUS is from waitpid. */
void tw_trial_judge_exit(const struct tw_trial *trial, int rank, int status,
                         struct tw_outcome *outcome);
/* Fails the trial if its ranks, which started at START, have run out of time. */
void tw_trial_judge_time(uint64_t start, struct tw_outcome *outcome);
/* Also closes that file. */
void tw_trial_read_output(const struct tw_trial_files *files, struct tw_outcome *outcome);
/* DEVICE is rank 1's. */
void tw_trial_judge_proof(const struct tw_trial *trial, const struct tw_survey *device,
                          struct tw_outcome *outcome);
