/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells whether all ranks of a communicator do as the stub does. Another job's may have no stub. */
#pragma once

#include "stub/mpich/abi.h"

/* The same on all ranks of COMM. A program without MPI_COMM_WORLD cannot tell, and gets true. */
bool tw_mpich_is_within_job(MPI_Handle comm);
