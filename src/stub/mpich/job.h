/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells whether all ranks of a communicator do as the stub does. Another job's may have no stub. */
#pragma once

#include "stub/mpich/abi.h"

/*
 * Each gives the same on all ranks of COMM. A program without MPI_COMM_WORLD cannot tell, and gets
 * true. The first looks at one side of an intercommunicator, and is quick. The second also admits
 * the two sides of one spawn.
 */
bool tw_mpich_is_within_job(MPI_Handle comm);
bool tw_mpich_is_among_kin(MPI_Handle comm);

/* Call this once MPI has started. */
void tw_mpich_note_parents(void);
