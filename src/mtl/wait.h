/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Has a thread poll for a while before Open MPI's waits put it to sleep. A thread that Open MPI
 * wakes spins until its waker has gone on, so on the waker's core it loses a whole time slice.
 */
#pragma once

#include "mtl/mtl.h"

/* Drives progress until the request is complete. */
void tw_mtl_wait(ompi_request_t *request);

/* Puts the polling in front of Open MPI's waits, if there are threads. */
void tw_mtl_waits_install(void);
void tw_mtl_waits_remove(void);
