/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs trials between two hosts. `tagwire check --peer` starts `tagwire check --serve` on the
 * other one, and the two pass on their ranks' words over that command's input and output. Rank 0
 * runs there, and rank 1, whose NIC does the matching, here.
 */
#pragma once

#include "cli/check/pair.h"

struct tw_check_peer {
    FILE *in;
    int out;
    pid_t command;
    char *description; /* of its host and its devices */
};

/* LAUNCHER is a shell command such as "ssh HOST". It exits if the peer does not answer. */
void tw_check_peer_start(struct tw_check_peer *peer, const char *launcher);
void tw_check_peer_stop(struct tw_check_peer *peer);

/* As tw_trial_run, for one of tw_features or tw_rules. */
void tw_check_peer_run(struct tw_check_peer *peer, const struct tw_trial *trial,
                       const struct tw_survey *device, struct tw_outcome *outcome);

/* The other end. Returns the exit status. */
int tw_check_serve(void);
