/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives each worker of a context that matches tags a front, and prints its counters at the end. */
#pragma once

#include <stdbool.h>
#include <ucp/api/ucp.h>

/* Call this with each new context, and the arguments that opened it. */
void tw_workers_add_context(ucp_context_h handle, const ucp_params_t *params,
                            const ucp_config_t *config);

/* Whether a worker has a front now, and whether one ever had. */
bool tw_workers_have_front(void);
bool tw_workers_had_front(void);

/* Whether CODE belongs to an MPI library. */
bool tw_lives_in_mpi(const void *code);

/* The value of a setting such as "UCX_TLS", which the caller frees. NULL without memory. */
char *tw_read_ucp_setting(const ucp_config_t *config, const char *name);
