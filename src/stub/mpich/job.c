/* SPDX-License-Identifier: BSD-3-Clause */
/* Compares a communicator with MPI_COMM_WORLD, and with the jobs that spawns have joined. */
#include "stub/mpich/job.h"

#include "stub/launch.h"
#include "stub/mpich/replace.h"

#include <stdatomic.h>
#include <stdlib.h>

/* The processes on both sides of one spawn. All have the stub from their launcher. */
struct kin {
    struct kin *next;
    int group;
};

static struct kin *_Atomic all_kin;
static atomic_bool has_merged_with_outsiders;

static bool has_world(void)
{
    int has_started, has_ended;

    TW_MPI(Initialized)(&has_started);
    TW_MPI(Finalized)(&has_ended);
    return has_started && !has_ended;
}

typedef int get_group_fn(MPI_Handle comm, int *group);

static int get_both_sides(MPI_Handle comm, int *group)
{
    int has_two_sides = false, local, remote;

    TW_MPI(Comm_test_inter)(comm, &has_two_sides);
    if (!has_two_sides)
        return TW_MPI(Comm_group)(comm, group);
    TW_MPI(Comm_group)(comm, &local);
    TW_MPI(Comm_remote_group)(comm, &remote);
    TW_MPI(Group_union)(local, remote, group);
    TW_MPI(Group_free)(&remote);
    return TW_MPI(Group_free)(&local);
}

static bool reaches_beyond(MPI_Handle comm, get_group_fn *get_group, int bounds)
{
    int group, rest, count = 0;

    if ((int)comm == MPI_COMM_NULL || get_group(comm, &group) != MPI_SUCCESS)
        return false;
    TW_MPI(Group_difference)(group, bounds, &rest);
    TW_MPI(Group_size)(rest, &count);
    TW_MPI(Group_free)(&rest);
    TW_MPI(Group_free)(&group);
    return count > 0;
}

static bool has_outsiders(MPI_Handle comm, get_group_fn *get_group)
{
    int world;

    if (!has_world())
        return false;
    TW_MPI(Comm_group)(MPI_COMM_WORLD, &world);

    const bool has_any = reaches_beyond(comm, get_group, world);

    TW_MPI(Group_free)(&world);
    return has_any;
}

bool tw_mpich_is_within_job(MPI_Handle comm)
{
    return !has_merged_with_outsiders || (int)comm == MPI_COMM_WORLD ||
           !has_outsiders(comm, TW_MPI(Comm_group));
}

bool tw_mpich_is_among_kin(MPI_Handle comm)
{
    for (const struct kin *kin = all_kin; kin; kin = kin->next)
        if (!reaches_beyond(comm, get_both_sides, kin->group))
            return true;
    return !has_outsiders(comm, get_both_sides);
}

static int merge(int (*next)(MPI_Handle, int, int *), MPI_Handle both, int is_high, int *merged)
{
    const int status = next(both, is_high, merged);

    if (status == MPI_SUCCESS && has_outsiders(*merged, TW_MPI(Comm_group)))
        has_merged_with_outsiders = true;
    return status;
}

TW_MPICH_REPLACE(Intercomm_merge, merge, (MPI_Handle both, int is_high, int *merged),
                 (both, is_high, merged))

static void note_kin(MPI_Handle both)
{
    struct kin *kin;

    if ((int)both == MPI_COMM_NULL || getenv(TW_WRAPS_RANK) || !(kin = calloc(1, sizeof(*kin))))
        return;
    get_both_sides(both, &kin->group);
    while (!atomic_compare_exchange_weak(&all_kin, &kin->next, kin))
        continue;
}

void tw_mpich_note_parents(void)
{
    int both;

    if (has_world() && TW_MPI(Comm_get_parent)(&both) == MPI_SUCCESS)
        note_kin(both);
}

/* Exports NAME, whose last PARAMETERS are the same for both kinds of spawn. */
#define REPLACE_SPAWN(name, parameters, arguments)                                                 \
    static int name(int (*next)(TW_UNPACK parameters, SPAWN_PARAMETERS), TW_UNPACK parameters,     \
                    SPAWN_PARAMETERS)                                                              \
    {                                                                                              \
        const int status = next(TW_UNPACK arguments, root, comm, both, errors);                    \
                                                                                                   \
        if (status == MPI_SUCCESS)                                                                 \
            note_kin(*both);                                                                       \
        return status;                                                                             \
    }                                                                                              \
    TW_MPICH_REPLACE(name, name, (TW_UNPACK parameters, SPAWN_PARAMETERS),                         \
                     (TW_UNPACK arguments, root, comm, both, errors))
#define SPAWN_PARAMETERS int root, MPI_Handle comm, int *both, int *errors

REPLACE_SPAWN(Comm_spawn, (void *command, void *words, int ranks, MPI_Handle info),
              (command, words, ranks, info))
REPLACE_SPAWN(Comm_spawn_multiple,
              (int count, void *commands, void *words, void *ranks, void *infos),
              (count, commands, words, ranks, infos))
