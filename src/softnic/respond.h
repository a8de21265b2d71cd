/* SPDX-License-Identifier: BSD-3-Clause */
/* The responder for all but plain sends: fragments, writes, atomics, answers. */
#pragma once

#include "softnic/port.h"

/* SN_AGAIN leaves the packet, which is at POSITION, in its lane. */
enum sn_status sn_respond(struct sn_port *port, uint32_t lane_index, struct sn_packet *packet,
                          uint32_t position);

/* The bytes that a request to the QP with this index names, or NULL unless it may ACCESS them. */
void *sn_respond_resolve(const struct sn_port *port, uint16_t qp_index, uint32_t rkey,
                         uint64_t address, uint32_t length, unsigned access);

static inline bool sn_atomic_is_valid(const struct sn_atomic *atomic, uint64_t address)
{
    return (atomic->size == 4 || atomic->size == 8) && address % atomic->size == 0;
}

/* Gives what WORD held. */
uint64_t sn_atomic_apply(const struct sn_atomic *atomic, void *word);
