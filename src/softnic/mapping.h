/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes, reads and atomics on a peer's allocations, with no system call and no help from it. */
#pragma once

#include "softnic/request.h"

/*
 * False unless the request lies within an allocation that allows it. Any other is left to the
 * general way, which also finds the error. *VALUE gets what an atomic found.
 */
bool sn_mapping_execute(struct sn_peer *peer, const struct sn_request *request, uint64_t *value);

/* Unmaps what its owners have freed. */
void sn_mappings_audit(struct sn_port *port);
void sn_mappings_destroy(struct sn_port *port);
