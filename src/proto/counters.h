/* SPDX-License-Identifier: BSD-3-Clause */
/* What an iface counts, as proof of where its messages were matched and moved. */
#pragma once

#include <stdint.h>

struct tw_counters {
    uint64_t nic_matched;    /* by the NIC's list */
    uint64_t host_matched;   /* by tm/'s matcher */
    uint64_t unexpected;     /* handed up unmatched */
    uint64_t rndv_offloaded; /* received rendezvous whose data the NIC fetched by itself */

    /* Active messages and one-sided operations that this iface started. */
    uint64_t am;
    uint64_t put;
    uint64_t get;
    uint64_t atomic;
};
