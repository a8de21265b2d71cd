/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A window of this process alone, whose displacements are addresses. It is always locked, and
 * returns its errors. A window takes one of MPICH's few context ids, so all of the stub's share it.
 */
#pragma once

#include "stub/mpich/abi.h"

extern struct tw_own_window {
    int handle;
    bool may_get_gpu_buffers; /* which only MPICH can copy */
} tw_own_window;

/* All ranks of COMM call this together. Returns an MPI status. */
int tw_own_window_hold(MPI_Handle comm);
void tw_own_window_release(void);
