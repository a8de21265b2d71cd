/* SPDX-License-Identifier: BSD-3-Clause */
/* What two real ports must have in common to exchange packets. */
#pragma once

#include "base/error.h"

#include <linux/types.h>
#include <stdint.h>

/* The bit of a P_Key that makes a port a full member. Two limited members cannot talk. */
#define TW_PKEY_FULL 0x8000

enum tw_link {
    TW_LINK_INFINIBAND,
    TW_LINK_ROCE_V1,
    TW_LINK_ROCE_V2_IPV4,
    TW_LINK_ROCE_V2_IPV6,
};

/* It travels in addresses. A field is zero if the family does not depend on it. */
struct tw_fabric {
    __be32 subnet; /* the two halves of the subnet prefix XORed, where the LID alone routes */
    __be16 pkey;
    uint8_t mtu;      /* enum ibv_mtu */
    uint8_t link : 4; /* enum tw_link */
    uint8_t dc_version : 4;
} __attribute__((packed));

/* Says why the two ports cannot talk. */
int tw_fabric_check(const struct tw_fabric *own, const struct tw_fabric *peer,
                    struct tw_error *error);
