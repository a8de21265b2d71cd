/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Says so when an MPI job opened Tagwire and ends without having used it. A collective would hang
 * on a rank that has lost the stub, so no message is sent: the ranks of one host, the witness,
 * speak of what they know.
 */
#pragma once

/* Call this after MPI_Init. */
void tw_idle_watch(void);
