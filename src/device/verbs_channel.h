/* SPDX-License-Identifier: BSD-3-Clause */
/* A completion channel of libibverbs, for CQs that Tagwire arms itself. */
#pragma once

#include "base/error.h"

#include <infiniband/verbs.h>

struct tw_verbs_nic;

/* It never blocks. The context of each CQ on it must point to an unsigned count of events. */
struct ibv_comp_channel *tw_verbs_channel_create(const struct tw_verbs_nic *nic,
                                                 struct tw_error *error);

/* Adds the waiting events to those counts. */
void tw_verbs_channel_take_events(struct ibv_comp_channel *channel);
