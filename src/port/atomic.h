/* SPDX-License-Identifier: BSD-3-Clause */
/* An atomic operation on a peer's memory. */
#pragma once

#include <uct/api/uct.h>

/* What a port says of an atomic's reply. */
enum {
    TW_REPLY_BIG_ENDIAN = 1,
    TW_REPLY_HAS_COME = 2, /* within the call, so the op will not be called */
};

struct tw_atomic {
    uct_atomic_op_t op;
    unsigned size; /* 4 or 8 */
    uint64_t operand;
    uint64_t compare; /* of UCT_ATOMIC_OP_CSWAP */
    uint64_t address;
    uint32_t rkey;
};
