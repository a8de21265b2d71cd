/* SPDX-License-Identifier: BSD-3-Clause */
/* What the fuzzers share: dice, mutations, and memory that shows every stray write. */
#pragma once

#include "device/device.h"
#include "test/harness/unit.h"

#include <infiniband/verbs.h>

extern unsigned fuzz_rounds;

/*
 * Reads [ROUNDS [SEED]], and goes on in PID and network namespaces of its own: a mutated address
 * could otherwise lead to another job's NIC, or to another host. Without them it exits with 77.
 */
void fuzz_start(int argc, char **argv, unsigned rounds);

_Noreturn void fuzz_give_up(const struct tw_error *error);

uint32_t fuzz_below(uint32_t bound);
/* Changes up to three of the bytes, and often none. */
void fuzz_mutate(void *bytes, size_t length);

/* Only mlx4 has two keys for a range: its NIC checks the local one, and the host the remote one. */
enum zone_keys {
    LOCAL_KEYS,
    REMOTE_KEYS,
};

void zones_open(struct tw_device *device, enum zone_keys kind);
void zones_close(void);
/* Up to LONGEST bytes and their key: mostly writable, else out of bounds, read-only or stale. */
struct ibv_sge zones_pick(uint32_t longest);
bool zones_may_write(const struct ibv_sge *range);
/* Fails if a byte has changed outside the writable zone, or in it unless MAY_HAVE_WRITTEN. */
void zones_check(bool may_have_written);

/* Requires that the rounds were not all refused, nor all accepted. */
void fuzz_require_mix(unsigned refused);
