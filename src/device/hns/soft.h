/* SPDX-License-Identifier: BSD-3-Clause */
/* The device soft-hns. Tests that look into the NIC reach it through this. */
#pragma once

#include "device/hns/hns.h"
#include "softnic/hns/hns.h"

/* The handle of each of its queues is the model's object for it. */
struct tw_hns_soft_context {
    struct tw_hns_context base;
    struct sn_hns nic;
};

static inline struct sn_hns *tw_hns_soft_nic(struct tw_hns_context *context)
{
    return &tw_container_of(context, struct tw_hns_soft_context, base)->nic;
}
