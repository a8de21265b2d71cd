/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Says so when an MPI job opened Tagwire and ends without having used it. One idle rank proves
 * nothing about the others, and a collective would hang on a rank that has lost the stub. So this
 * speaks only where the ranks can know without a message, and otherwise leaves it to --stats.
 */
#pragma once

#include <uct/api/uct.h>

/* In MPI_Finalize, before its barrier. IFACE is Tagwire's. */
void tw_idle_report(uct_iface_h iface);
