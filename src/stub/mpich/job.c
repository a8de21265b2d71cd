/* SPDX-License-Identifier: BSD-3-Clause */
/* Compares a communicator with MPI_COMM_WORLD, once this process has merged with another job. */
#include "stub/mpich/job.h"

#include "stub/mpich/replace.h"

#include <stdatomic.h>

static atomic_bool has_merged_with_outsiders;

static bool has_world(void)
{
    int has_started, has_ended;

    TW_MPI(Initialized)(&has_started);
    TW_MPI(Finalized)(&has_ended);
    return has_started && !has_ended;
}

static bool has_outsiders(MPI_Handle comm)
{
    int group, world, outsiders, count = 0;

    if (!has_world() || (int)comm == MPI_COMM_NULL ||
        TW_MPI(Comm_group)(comm, &group) != MPI_SUCCESS)
        return false;
    TW_MPI(Comm_group)(MPI_COMM_WORLD, &world);
    TW_MPI(Group_difference)(group, world, &outsiders);
    TW_MPI(Group_size)(outsiders, &count);
    TW_MPI(Group_free)(&outsiders);
    TW_MPI(Group_free)(&world);
    TW_MPI(Group_free)(&group);
    return count > 0;
}

bool tw_mpich_is_within_job(MPI_Handle comm)
{
    return !has_merged_with_outsiders || (int)comm == MPI_COMM_WORLD || !has_outsiders(comm);
}

static int merge(int (*next)(MPI_Handle, int, int *), MPI_Handle both, int is_high, int *merged)
{
    const int status = next(both, is_high, merged);

    if (status == MPI_SUCCESS && has_outsiders(*merged))
        has_merged_with_outsiders = true;
    return status;
}

TW_MPICH_REPLACE(Intercomm_merge, merge, (MPI_Handle both, int is_high, int *merged),
                 (both, is_high, merged))
