/* SPDX-License-Identifier: BSD-3-Clause */
/* What is kept for a remote DC target: an address and a few counts, and no queue. */
#pragma once

#include "dct/target.h"
#include "port/port.h"

struct tw_dci;

struct tw_dc_peer {
    struct tw_peer base;
    struct tw_dci *dci; /* all its requests in flight are on this one, which keeps them in order */
    int32_t credits;
    int32_t requested; /* the credits that the awaited grant will bring back */
    bool awaits_grant;
    bool is_reading;   /* an empty read is in flight, in place of the grant */
    bool is_owed;      /* it has asked for a grant, and is in tw_dc_credits.owed */
    uint8_t refusals;  /* sends refused for want of credits, since some last came back */
    bool lost_nothing; /* it failed, but with none of the user's requests in flight */
    struct mlx5_wqe_av av;
    struct tw_dc_address address;
    uint16_t probed_at; /* the time of the last probe, in units of PROBE_INTERVAL */
    uint64_t reads_at;  /* when it may post that read, once enough sends have been refused */
    struct tw_dc_peer *next_owed;
};

static inline struct tw_dc_peer *tw_dc_peer_of(struct tw_peer *peer)
{
    return tw_container_of(peer, struct tw_dc_peer, base);
}
