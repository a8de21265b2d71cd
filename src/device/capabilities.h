/* SPDX-License-Identifier: BSD-3-Clause */
/* The facts about a device that the layers above may branch on. They never ask for its kind. */
#pragma once

#include <stdbool.h>

/* What concerns only one family is in that family's context. A zeroed one describes a real NIC. */
struct tw_capabilities {
    /* Its peers are the processes of one host and user, which it reaches through their memory. */
    bool is_host_local;
    /* Registering memory pins nothing and costs next to nothing, whatever the range. */
    bool has_cheap_keys;
    /* A put, get or atomic may wait for either end's next call. */
    bool one_sided_needs_calls;
    /* A send completes only once the receiver's host has acknowledged it. */
    bool sends_wait_for_receiver;
    /* UCX has RC, DC and UD transports for its port. */
    bool has_ucx_datagrams;
    /* The longest message that it can hold for a receiver that makes no call; 0 for any. */
    unsigned longest_send;
    /* Up to this length a message is quicker sent whole than by rendezvous; 0 if unknown. */
    unsigned best_send;
    /*
     * The host has so many ranks that long messages should not wait in memory kept for each pair.
     */
    bool has_many_peers;
};
