/* SPDX-License-Identifier: BSD-3-Clause */
/* What a profiler has seen of the latest calls. As a library, it is loaded after the stub. */
#pragma once

#include <mpi.h>

extern struct profiled {
    MPI_Win allocated;
    MPI_Win put_window;
    MPI_Aint put_displacement;
} profiled;
