/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Memory that the NIC allocates, and that its peers' NICs can therefore map.
 *
 * Each piece is a System V segment that is removed at once, so it costs no descriptor and goes with
 * its last user. Every port of the memory lists it in its own inbox.
 */
#pragma once

#include "softnic/memory.h"

/*
 * Allocates and registers LENGTH bytes, privately if they cannot be shared. Returns the key, or 0.
 */
uint32_t sn_allocation_create(struct sn_memory *memory, uint32_t pd, size_t length, unsigned access,
                              void **address, struct tw_error *error);
void sn_allocation_destroy(struct sn_memory *memory, uint32_t key);

/* These two need the memory's lock. The first lists all allocations for a new port. */
void sn_allocations_list(const struct sn_memory *memory, const struct sn_entrance *entrance);
/*
 * Makes private each allocation that a stopped writer in GATE, which has been revoked, may yet
 * store into.
 */
void sn_allocations_sever(struct sn_memory *memory, const struct sn_gate *gate);
