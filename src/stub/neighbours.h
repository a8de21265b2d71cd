/* SPDX-License-Identifier: BSD-3-Clause */
/* On a real NIC, leaves the peers of the same host to UCX's shared memory. */
#pragma once

#include "uct/rules.h"

#include <ucp/api/ucp.h>

/* Whether this process does so, under that value of UCX_TLS. */
bool tw_neighbours_use_shared_memory(const char *tls);

/* Whether the job is meant to. All its ranks get one answer, whatever their own hosts have. */
bool tw_neighbours_job_uses_shared_memory(void);

/* For a process that does, before ucp_init: adds to RULES, and may give PARAMS a sender mask. */
void tw_neighbours_arrange(ucp_params_t *params, struct tw_rules *rules, bool is_for_mpi);
