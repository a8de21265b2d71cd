/* SPDX-License-Identifier: BSD-3-Clause */
/* DMA into a peer's registered memory, without the peer's help. */
#pragma once

#include "softnic/layout.h"
#include "softnic/spans.h"

struct sn_peer;
struct sn_port;

/* A range of a peer's memory, and the key that should cover it. */
struct sn_remote {
    uint64_t address;
    uint64_t length;
    uint32_t key;
    uint32_t pd;
};

/* Whether both ports and the kernel allow it. Otherwise the peer's own NIC must move the data. */
bool sn_dma_is_direct(struct sn_peer *peer);

/*
 * The calls below need sn_dma_is_direct. They return SN_OK, SN_REMOTE_ACCESS or SN_UNREACHABLE; or
 * SN_AGAIN if the kernel has begun to refuse, so that the peer's NIC must move the data. The check
 * for a read may pass for a dead peer, whose read then fails.
 */
enum sn_status sn_dma_check(struct sn_peer *peer, const struct sn_remote *range, unsigned access);
/* Fills LOCAL from OFFSET on, from ADDRESS + OFFSET. */
enum sn_status sn_dma_read(struct sn_peer *peer, uint64_t address, struct sn_spans local,
                           size_t offset);

/*
 * Checks the key, and puts a permit for RANGE in *SLOT until sn_gate_leave. SN_AGAIN also if no
 * slot is free.
 */
enum sn_status sn_dma_admit(struct sn_peer *peer, const struct sn_remote *range, unsigned access,
                            struct sn_gate_slot **slot);
/* Writes LOCAL from OFFSET on to the start of PERMIT. SN_FLUSHED if that has been revoked. */
enum sn_status sn_dma_write(struct sn_peer *peer, struct sn_permit *permit, struct sn_spans local,
                            size_t offset);

/* Frees the slots of the port's own gate that dead writers hold. */
void sn_dma_audit(struct sn_port *port);
