/* SPDX-License-Identifier: BSD-3-Clause */
/* The ways to make a step's communicator. */
#include "step.h"

static MPI_Comm make_duplicate(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return comm;
}

static MPI_Comm make_nonblocking_duplicate(void)
{
    MPI_Request request;
    MPI_Comm comm;

    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return comm;
}

static MPI_Comm make_half(void)
{
    MPI_Comm comm;

    MPI_Comm_split(MPI_COMM_WORLD, job.rank % 2, -job.rank, &comm);
    return comm;
}

static MPI_Comm make_reversed(void)
{
    MPI_Group world, reversed;
    MPI_Comm comm;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{job.size - 1, 0, -1}}, &reversed);
    MPI_Comm_create_group(MPI_COMM_WORLD, reversed, 0, &comm);
    MPI_Group_free(&reversed);
    MPI_Group_free(&world);
    return comm;
}

static MPI_Comm make_host(void)
{
    MPI_Comm comm;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, (job.rank + 1) % job.size,
                        MPI_INFO_NULL, &comm);
    return comm;
}

static MPI_Comm make_ring(void)
{
    MPI_Comm comm;

    MPI_Cart_create(MPI_COMM_WORLD, 1, &job.size, (int[]){true}, false, &comm);
    return comm;
}

/* Even ranks against odd ones. Each half's leader is its highest rank. */
static MPI_Comm make_intercommunicator(void)
{
    const int last = job.size - 1, other_leader = last % 2 == job.rank % 2 ? last - 1 : last;
    MPI_Comm half = make_half(), comm;

    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, other_leader, 0, &comm);
    MPI_Comm_free(&half);
    return comm;
}

static MPI_Comm make_merged(void)
{
    MPI_Comm halves = make_intercommunicator(), comm;

    MPI_Intercomm_merge(halves, job.rank % 2 == 0, &comm);
    MPI_Comm_free(&halves);
    return comm;
}

static const struct {
    const char *name;
    MPI_Comm (*make)(void);
} kinds[] = {
    {"duplicate", make_duplicate}, {"nonblocking-duplicate", make_nonblocking_duplicate},
    {"reversed", make_reversed},   {"host", make_host},
    {"ring", make_ring},           {"merged", make_merged},
};

const char *communicator_enter(struct step *step, bool whole)
{
    const size_t kind = random_below(&step->plan, COUNT_OF(kinds));

    if (!whole && step->round % 4 == 1) {
        step_enter(step, make_intercommunicator(), job.rank % 2);
        return "intercommunicator";
    }
    if (!whole && step->round % 8 == 3) {
        step_enter(step, make_half(), 0);
        return "half";
    }
    step_enter(step, kinds[kind].make(), 0);
    return kinds[kind].name;
}
