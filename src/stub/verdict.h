/* SPDX-License-Identifier: BSD-3-Clause */
/* Watches which interfaces a process opens, and says why if Tagwire's is not among them. */
#pragma once

#include <stdbool.h>
#include <uct/api/uct.h>

/* MPI is starting, and tw_verdict_give will follow. True the first time only. */
bool tw_verdict_expect(void);

/* The stub itself keeps MPI off Tagwire. */
void tw_verdict_set_cause(const char *cause);

/* The stub keeps one UCP context off Tagwire. Under MPI, the messages have another. */
void tw_verdict_set_cause_without_mpi(const char *cause);

/* Unless MPI has been started: says CAUSE now, while all ranks live, and so once for the job. */
void tw_verdict_give_without_mpi(const char *cause);

/* MPI has opened its transports. Only the first call after tw_verdict_expect does anything. */
void tw_verdict_give(void);

/* Beside a real NIC, the MTL opens a second interface for the peers on its host. */
#define TW_MPI_IFACES 2

/* One of those interfaces of Tagwire's that MPI's messages use, while it is open, or NULL. */
uct_iface_h tw_verdict_open_iface(size_t index);

bool tw_verdict_is_on_tagwire(void);

/* The last interface of Tagwire's that this thread has opened since the last call, or NULL. */
uct_iface_h tw_verdict_take_newest_iface(void);
