/* SPDX-License-Identifier: BSD-3-Clause */
/* UCT's six atomic calls, which are one in the transport. */

#include "base/compiler.h"
#include "uct/ep.h"

static ucs_status_t start(uct_ep_h ep, uct_atomic_op_t op, unsigned size, uint64_t operand,
                          uint64_t compare, uint64_t address, uct_rkey_t rkey, void *result,
                          uct_completion_t *completion)
{
    const struct tw_atomic atomic = {.op = op,
                                     .size = size,
                                     .operand = operand,
                                     .compare = compare,
                                     .address = address,
                                     .rkey = (uint32_t)rkey};

    return tw_atomic(tw_endpoint_of(ep), &atomic, result, completion);
}

static ucs_status_t post32(uct_ep_h ep, unsigned op, uint32_t value, uint64_t address,
                           uct_rkey_t rkey)
{
    return start(ep, op, sizeof(value), value, 0, address, rkey, NULL, NULL);
}

TW_FLATTEN static ucs_status_t post64(uct_ep_h ep, unsigned op, uint64_t value, uint64_t address,
                                      uct_rkey_t rkey)
{
    return start(ep, op, sizeof(value), value, 0, address, rkey, NULL, NULL);
}

static ucs_status_t fetch32(uct_ep_h ep, unsigned op, uint32_t value, uint32_t *result,
                            uint64_t address, uct_rkey_t rkey, uct_completion_t *completion)
{
    return start(ep, op, sizeof(value), value, 0, address, rkey, result, completion);
}

TW_FLATTEN static ucs_status_t fetch64(uct_ep_h ep, uct_atomic_op_t op, uint64_t value,
                                       uint64_t *result, uint64_t address, uct_rkey_t rkey,
                                       uct_completion_t *completion)
{
    return start(ep, op, sizeof(value), value, 0, address, rkey, result, completion);
}

static ucs_status_t compare_swap32(uct_ep_h ep, uint32_t compare, uint32_t value, uint64_t address,
                                   uct_rkey_t rkey, uint32_t *result, uct_completion_t *completion)
{
    return start(ep, UCT_ATOMIC_OP_CSWAP, sizeof(value), value, compare, address, rkey, result,
                 completion);
}

TW_FLATTEN static ucs_status_t compare_swap64(uct_ep_h ep, uint64_t compare, uint64_t value,
                                              uint64_t address, uct_rkey_t rkey, uint64_t *result,
                                              uct_completion_t *completion)
{
    return start(ep, UCT_ATOMIC_OP_CSWAP, sizeof(value), value, compare, address, rkey, result,
                 completion);
}

void tw_ep_fill_atomic_ops(uct_iface_ops_t *ops)
{
    ops->ep_atomic32_post = post32;
    ops->ep_atomic64_post = post64;
    ops->ep_atomic32_fetch = fetch32;
    ops->ep_atomic64_fetch = fetch64;
    ops->ep_atomic_cswap32 = compare_swap32;
    ops->ep_atomic_cswap64 = compare_swap64;
}
