/* SPDX-License-Identifier: BSD-3-Clause */
/* A profiler of two calls. */
#include "window_profiler.h"

struct profiled profiled;

int MPI_Win_allocate(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                     MPI_Win *win)
{
    const int status = PMPI_Win_allocate(size, disp_unit, info, comm, baseptr, win);

    profiled.allocated = *win;
    return status;
}

int MPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
            int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
            MPI_Win win)
{
    profiled.put_window = win;
    profiled.put_displacement = target_disp;
    return PMPI_Put(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                    target_count, target_datatype, win);
}
