/* SPDX-License-Identifier: BSD-3-Clause */
/* The responder for all but plain sends: fragments, writes, atomics, answers. */
#pragma once

#include "softnic/port.h"

/* SN_AGAIN leaves the packet, which is at POSITION, in its lane. */
enum sn_status sn_respond(struct sn_port *port, uint32_t lane_index, struct sn_packet *packet,
                          uint32_t position);

/* Executes an SN_OP_WRITE, or an SN_OP_ATOMIC, for which *OLD gets what it found. */
enum sn_status sn_respond_modify(const struct sn_port *port, const struct sn_packet *packet,
                                 const void *data, uint64_t *old);

static inline bool sn_atomic_is_valid(const struct sn_atomic *atomic, uint64_t address)
{
    return (atomic->size == 4 || atomic->size == 8) && address % atomic->size == 0;
}

/* Gives what WORD held. */
uint64_t sn_atomic_apply(const struct sn_atomic *atomic, void *word);
