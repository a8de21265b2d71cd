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
 * These need sn_dma_is_direct. SN_AGAIN means that the kernel has begun to refuse, so the peer's
 * NIC must do it all; the other results are SN_OK, SN_REMOTE_ACCESS and SN_UNREACHABLE. A check for
 * a read relies on that read to find out that the peer has died.
 */
enum sn_status sn_dma_check(struct sn_peer *peer, const struct sn_remote *range, unsigned access);
/* Fills LOCAL from OFFSET on, from ADDRESS + OFFSET. */
enum sn_status sn_dma_read(struct sn_peer *peer, uint64_t address, struct sn_spans local,
                           size_t offset);

/* With SN_OK, *SLOT has a permit for RANGE, until sn_gate_leave. SN_AGAIN also if none is free. */
enum sn_status sn_dma_admit(struct sn_peer *peer, const struct sn_remote *range, unsigned access,
                            struct sn_gate_slot **slot);
/* Writes LOCAL from OFFSET on to the start of PERMIT. SN_FLUSHED if that has been revoked. */
enum sn_status sn_dma_write(struct sn_peer *peer, struct sn_permit *permit, struct sn_spans local,
                            size_t offset);

/* Frees the slots of the port's own gate that dead writers hold. */
void sn_dma_audit(struct sn_port *port);
