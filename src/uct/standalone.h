/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps UCP's results right where UCX has loaded the plugin by itself, with no stub.
 *
 * Nothing then tells how the program uses UCP, so both of the stub's precautions always apply.
 * The list is guarded against other transports. And a receive with a wildcard is not offloaded,
 * since MPICH cancels such receives and needs the answer at once.
 */
#pragma once

#include <ucs/type/status.h>

/* Takes over the opening of ifaces, in every transport that UCX has by now. It may be repeated. */
ucs_status_t tw_standalone_watch_transports(void);
