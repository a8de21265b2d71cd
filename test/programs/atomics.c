/* SPDX-License-Identifier: BSD-3-Clause */
/* UCP's 32- and 64-bit atomics: each operation's result, and two ranks racing for one word. */
#include "test/harness/pair.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INCREMENTS 200
#define GUARD      UINT64_C(0xa5a5a5a5a5a5a5a5)

struct target {
    ucp_ep_h ep;
    ucp_rkey_h key;
    uint64_t address;
};

static uint64_t words[3] = {GUARD, GUARD, GUARD};
static unsigned operations;

/* Returns the old value. A compare-and-swap compares with `operand`, and stores `swap`. */
static uint64_t fetch(const struct target *target, size_t size, ucp_atomic_op_t op,
                      uint64_t operand, uint64_t swap)
{
    uint32_t operand32 = operand, reply32 = swap;
    const ucp_request_param_t params = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
        .datatype = ucp_dt_make_contig(size),
        .reply_buffer = size == 4 ? (void *)&reply32 : &swap,
    };

    pair_wait(ucp_atomic_op_nbx(target->ep, op, size == 4 ? (void *)&operand32 : &operand, 1,
                                target->address, target->key, &params));
    operations++;
    return size == 4 ? reply32 : swap;
}

static void every_operation(const struct target *target, size_t size)
{
    const uint64_t mask = UINT64_MAX >> (64 - 8 * size);
    const uint64_t a = 0xf1e2d3c4b5a69788 & mask, b = 0x8899aabbccddeeff & mask;
    const struct {
        ucp_atomic_op_t op;
        uint64_t operand, result;
    } steps[] = {
        {UCP_ATOMIC_OP_ADD, b, (a + b) & mask},
        {UCP_ATOMIC_OP_AND, b, a & b},
        {UCP_ATOMIC_OP_OR, b, a | b},
        {UCP_ATOMIC_OP_XOR, b, a ^ b},
        {UCP_ATOMIC_OP_CSWAP, a, 7},
        {UCP_ATOMIC_OP_CSWAP, b, a},
    };

    fetch(target, size, UCP_ATOMIC_OP_SWAP, a, 0);
    for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++) {
        REQUIRE(fetch(target, size, steps[i].op, steps[i].operand, 7) == a,
                "step %zu on %zu bytes fetched a wrong value", i, size);
        REQUIRE(fetch(target, size, UCP_ATOMIC_OP_SWAP, a, 0) == steps[i].result,
                "step %zu on %zu bytes stored a wrong value", i, size);
    }
    fetch(target, size, UCP_ATOMIC_OP_SWAP, 0, 0);
}

/* If no increment is lost or repeated, the ranks' tickets are the numbers from 0, once each. */
static void race(const struct target *target, size_t size)
{
    uint64_t sum = 0, *others;

    pair_barrier();
    for (int i = 0; i < INCREMENTS; i++)
        sum += fetch(target, size, UCP_ATOMIC_OP_ADD, 1, 0);
    others = pair_exchange(&sum, sizeof(sum));
    REQUIRE(sum + *others == (uint64_t)INCREMENTS * (2 * INCREMENTS - 1), "the tickets are wrong");
    free(others);
    REQUIRE(words[0] == GUARD && words[2] == GUARD &&
                (size == 8 || !memcmp((char *)&words[1] + 4, &words[0], 4)),
            "an atomic on %zu bytes wrote beside its word", size);
    pair_barrier();
}

/* Rank 0 uses the transport for its own word too: the CPU's atomics need not hold with it. */
static ucp_ep_h connect_to_rank_0(void)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    ucp_address_t *address;
    size_t length;
    ucp_ep_h ep;

    if (pair.rank == 1)
        return pair.ep;
    REQUIRE_OK(ucp_worker_get_address(pair.worker, &address, &length));
    params.address = address;
    REQUIRE_OK(ucp_ep_create(pair.worker, &params, &ep));
    ucp_worker_release_address(pair.worker, address);
    return ep;
}

/* Rank 1 is a fork of rank 0, so the words have one address in both. */
static ucp_mem_h target_open(struct target *target)
{
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = words,
        .length = sizeof(words),
    };
    void *own, *others;
    ucp_mem_h memory;
    size_t length;

    *target = (struct target){.ep = connect_to_rank_0(), .address = (uintptr_t)&words[1]};
    REQUIRE_OK(ucp_mem_map(pair.context, &params, &memory));
    REQUIRE_OK(ucp_rkey_pack(pair.context, memory, &own, &length));
    others = pair_exchange(own, length);
    REQUIRE_OK(ucp_ep_rkey_unpack(target->ep, pair.rank == 0 ? own : others, &target->key));
    ucp_rkey_buffer_release(own);
    free(others);
    return memory;
}

int main(void)
{
    struct target target;

    pair_open(UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64);

    ucp_mem_h memory = target_open(&target);
    for (size_t size = 4; size <= 8; size *= 2) {
        if (pair.rank == 1)
            every_operation(&target, size);
        race(&target, size);
    }
    ucp_rkey_destroy(target.key);
    REQUIRE_OK(ucp_mem_unmap(pair.context, memory));
    printf("made: atomics=%u\n", operations);
    pair_close();
    puts("passed:");
    return 0;
}
