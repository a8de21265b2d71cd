/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of features, simplest first. */

#include "cli/check/features.h"

#define FEATURE(title, function, counter)                                                          \
    {                                                                                              \
        .name = (title), .scenario = (function), .proof = (counter)                                \
    }

const struct tw_trial tw_features[] = {
    FEATURE("active messages", tw_check_active_messages, "am"),
    FEATURE("put", tw_check_put, "put"),
    FEATURE("get", tw_check_get, "get"),
    FEATURE("atomics", tw_check_atomics, "atomic"),
    FEATURE("eager, unexpected", tw_check_eager_unexpected, "unexpected"),
    FEATURE("RQ inline", tw_check_rq_inline, "rq_inline"),
    FEATURE("eager, expected", tw_check_eager_expected, "nic_matched"),
    FEATURE("wildcards, in order", tw_check_wildcards, "nic_matched"),
    FEATURE("receive cancel", tw_check_cancel, "unexpected"),
    {.name = "more receives than the list holds",
     .scenario = tw_check_overflow,
     .proof = "nic_matched",
     .settings = "TM_LIST_SIZE=7"},
    FEATURE("rendezvous, expected", tw_check_rndv_expected, "rndv_offloaded"),
    FEATURE("rendezvous, unexpected", tw_check_rndv_unexpected, "get"),
    FEATURE("rendezvous in software", tw_check_rndv_software, "nic_matched"),
    FEATURE("rendezvous while the receiver computes", tw_check_rndv_overlap, "rndv_offloaded"),
    FEATURE("pending sends, in order", tw_check_pending, "unexpected"),
    FEATURE("sends to oneself", tw_check_self_sends, "nic_matched"),
    FEATURE("wake-ups", tw_check_wakeups, "am"),
    {0},
};
