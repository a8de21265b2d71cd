/* SPDX-License-Identifier: BSD-3-Clause */
/* A posted receive, as the tag list and the host's matcher see it. */
#pragma once

#include "tm/matcher.h"

#define TW_NO_SLOT UINT16_MAX

struct tw_receive {
    struct tw_match_entry match;

    /* Where the NIC may write. The poster sets these. */
    void *buffer;
    uint32_t length;
    uint32_t lkey;

    uint16_t slot;  /* in the NIC's list */
    bool is_posted; /* neither matched nor cancelled yet */
};
