/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPI-4's communicators from groups, in a program that has called MPI_Init. Open MPI makes them
 * only under pml ob1, and it is too late to stand aside, so they are made as parts of
 * MPI_COMM_WORLD instead.
 */
#include "stub/mpi_calls.h"
#include "stub/ompi.h"
#include "stub/verdict.h"

#include <stddef.h>

/* Open MPI's handles are pointers. Another MPI's are only passed on. */
typedef void *handle;

int ompi_comm_create_group(handle parent, handle group, int tag, handle *comm);
int PMPI_Comm_free(handle *comm);
int PMPI_Comm_group(handle comm, handle *group);
int PMPI_Comm_set_errhandler(handle comm, handle errhandler);
int PMPI_Comm_set_info(handle comm, handle info);
int PMPI_Group_free(handle *group);
int PMPI_Group_incl(handle group, int count, const int *ranks, handle *subgroup);
int PMPI_Group_intersection(handle first, handle second, handle *common);
int PMPI_Group_rank(handle group, int *rank);
int PMPI_Group_size(handle group, int *size);
int PMPI_Group_translate_ranks(handle from, int count, const int *ranks, handle to, int *results);
int PMPI_Intercomm_create(handle local, int leader, handle bridge, int remote_leader, int tag,
                          handle *comm);

typedef int from_group_fn(handle group, const char *tag, handle info, handle errhandler,
                          handle *comm);
typedef int from_groups_fn(handle group, int leader, handle remote_group, int remote_leader,
                           const char *tag, handle info, handle errhandler, handle *comm);

static handle world(void)
{
    return tw_ompi_find_variable("ompi_mpi_comm_world");
}

/* Negative, so that no receive of the program matches it, and within pml ucx's 24 bits. */
static int number_tag(const char *tag)
{
    unsigned hash = 0;

    while (*tag)
        hash = hash * 31 + (unsigned char)*tag++;
    return -(1 << 22) - (int)(hash % (1 << 22));
}

static int rank_in(handle group)
{
    int rank = -1;

    TW_MPI(Group_rank)(group, &rank);
    return rank;
}

/* If not, as with a bad argument or a member from another job, the call goes to MPI unchanged. */
static bool is_part_of_world(handle group, const char *tag)
{
    handle all, common;
    int size, common_size;

    if (!tw_verdict_is_on_tagwire() || !world() || !tag || !group ||
        group == tw_ompi_find_variable("ompi_mpi_group_null") || rank_in(group) < 0)
        return false;
    TW_MPI(Comm_group)(world(), &all);
    TW_MPI(Group_intersection)(group, all, &common);
    TW_MPI(Group_size)(group, &size);
    TW_MPI(Group_size)(common, &common_size);
    TW_MPI(Group_free)(&common);
    TW_MPI(Group_free)(&all);
    return size == common_size;
}

static int make_part(handle group, const char *tag, handle errhandler, handle *comm)
{
    return TW_NEXT(ompi_comm_create_group)(world(), group, number_tag(tag), comm)
               ?: TW_MPI(Comm_set_errhandler)(*comm, errhandler);
}

static int set_info(handle comm, handle info)
{
    return info == tw_ompi_find_variable("ompi_mpi_info_null") ? 0
                                                               : TW_MPI(Comm_set_info)(comm, info);
}

/* A communicator of the two leaders alone, in the world's order. */
static int make_bridge(handle remote_group, int remote_leader, const char *tag, handle errhandler,
                       handle *bridge, int *partner)
{
    handle all, pair;
    int other;

    TW_MPI(Comm_group)(world(), &all);
    TW_MPI(Group_translate_ranks)(remote_group, 1, &remote_leader, all, &other);

    const int own = rank_in(all);
    const int ranks[] = {own < other ? own : other, own < other ? other : own};
    int result = TW_MPI(Group_incl)(all, 2, ranks, &pair);

    *partner = own < other;
    if (result == 0) {
        result = make_part(pair, tag, errhandler, bridge);
        TW_MPI(Group_free)(&pair);
    }
    TW_MPI(Group_free)(&all);
    return result;
}

static int from_group(from_group_fn *next, handle group, const char *tag, handle info,
                      handle errhandler, handle *comm)
{
    if (!next)
        return tw_next_refuse("MPI_Comm_create_from_group");
    if (is_part_of_world(group, tag))
        return make_part(group, tag, errhandler, comm) ?: set_info(*comm, info);

    const int result = next(group, tag, info, errhandler, comm);
    int size = 0;

    /* By now MPICH has opened its transports, unless this process is alone in the group. */
    if (result == 0 && !world() && TW_MPI(Group_size)(group, &size) == 0 && size > 1)
        tw_verdict_give();
    return result;
}

static int from_groups(from_groups_fn *next, handle group, int leader, handle remote_group,
                       int remote_leader, const char *tag, handle info, handle errhandler,
                       handle *comm)
{
    handle local, bridge = NULL;
    int partner = 0;

    if (!next)
        return tw_next_refuse("MPI_Intercomm_create_from_groups");
    if (!is_part_of_world(group, tag))
        return next(group, leader, remote_group, remote_leader, tag, info, errhandler, comm);

    int result = make_part(group, tag, errhandler, &local);
    if (result != 0)
        return result;
    if (rank_in(group) == leader)
        result = make_bridge(remote_group, remote_leader, tag, errhandler, &bridge, &partner);
    if (result == 0)
        result = TW_MPI(Intercomm_create)(local, leader, bridge ?: local, partner, 0, comm);
    if (bridge)
        TW_MPI(Comm_free)(&bridge);
    TW_MPI(Comm_free)(&local);
    return result ?: set_info(*comm, info);
}

TW_MPI_INTERPOSE(Comm_create_from_group, from_group,
                 (handle group, const char *tag, handle info, handle errhandler, handle *comm),
                 (group, tag, info, errhandler, comm))
TW_MPI_INTERPOSE(Intercomm_create_from_groups, from_groups,
                 (handle group, int leader, handle remote_group, int remote_leader, const char *tag,
                  handle info, handle errhandler, handle *comm),
                 (group, leader, remote_group, remote_leader, tag, info, errhandler, comm))
