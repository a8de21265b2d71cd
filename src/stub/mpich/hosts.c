/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI_Comm_split_type, for an MPICH that takes each rank for a host of its own. */
#include "stub/mpich/hosts.h"

#include "base/host.h"
#include "stub/mpich.h"
#include "stub/mpich/job.h"

#include <limits.h>
#include <string.h>

typedef int split_type_fn(MPI_Handle comm, int type, int key, MPI_Handle info, int *result);

bool tw_mpich_info_has(MPI_Handle info, const char *key, const char *value)
{
    char text[32];
    int found = false;

    if ((int)info != MPI_INFO_NULL)
        TW_MPI(Info_get)(info, key, sizeof(text) - 1, text, &found);
    return found && !strcmp(text, value);
}

static bool asks_for_hosts(int type, MPI_Handle info)
{
    if (type == MPI_COMM_TYPE_HW_GUIDED || type == MPI_COMM_TYPE_RESOURCE_GUIDED)
        return tw_mpich_info_has(info, "mpi_hw_resource_type", "mpi_shared_memory");
    return type == MPI_COMM_TYPE_SHARED;
}

/* Replaces *OLD with this rank's part of COMM. */
static int split_into(int *old, MPI_Handle comm, int color, int key)
{
    int part = MPI_COMM_NULL;
    const int status = TW_MPI(Comm_split)(comm, color, key, &part);

    if (status != MPI_SUCCESS || color == MPI_UNDEFINED)
        return status;
    if (*old != MPI_COMM_NULL)
        TW_MPI(Comm_free)(old);
    *old = part;
    return MPI_SUCCESS;
}

static int split_type(split_type_fn *next, MPI_Handle comm, int type, int key, MPI_Handle info,
                      int *result)
{
    int status = next(comm, type, key, info, result);

    if (status != MPI_SUCCESS || !tw_mpich_hosts_are_hidden || !tw_mpich_is_among_kin(comm))
        return status;

    /* A rank that gave MPI_UNDEFINED cannot tell what the others asked for, so all take part. */
    if (!asks_for_hosts(type, info))
        return split_into(result, comm, MPI_UNDEFINED, key);

    /* One color has too few bits to tell the hosts of a large cluster apart. */
    const uint64_t host = tw_host_identity();

    status = split_into(result, comm, (int)(host & INT_MAX), key);
    if (status != MPI_SUCCESS || *result == MPI_COMM_NULL)
        return status;
    return split_into(result, *result, (int)(host >> 32 & INT_MAX), key);
}

TW_MPI_INTERPOSE(Comm_split_type, split_type,
                 (MPI_Handle comm, int type, int key, MPI_Handle info, int *result),
                 (comm, type, key, info, result))
