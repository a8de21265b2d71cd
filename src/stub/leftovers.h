/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A program may end with messages that it has not received, or requests that it has not completed.
 * UCX warns of each on the standard output, where an MPI's own shared memory says nothing.
 */
#pragma once

/* Drops those warnings from now on. Call it as MPI closes UCP. */
void tw_leftovers_hush(void);
