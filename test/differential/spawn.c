/* SPDX-License-Identifier: BSD-3-Clause */
/* Spawns processes, and runs messages and collectives with them: across the jobs, then merged. */
#include "step.h"

#include <errno.h>

/* Each parent's digest takes in those of the children, who print nothing. */
static void run_together(struct step *step, MPI_Comm jobs, int side)
{
    uint64_t digests[MAX_PEERS], own_digest;
    MPI_Comm merged;

    step->named_sources = is_omitted("spawned-any-source");
    step_enter(step, jobs, side);
    messages_run(step);
    collectives_run(step);
    MPI_Intercomm_merge(jobs, side, &merged);
    step_enter(step, merged, 0);
    messages_run(step);
    collectives_run(step);
    own_digest = step->digest;
    MPI_Allgather(&own_digest, 1, MPI_UINT64_T, digests, 1, MPI_UINT64_T, merged);
    step_digest(step, digests, step->peers * sizeof(digests[0]));
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&jobs);
}

void spawn_run(struct step *step)
{
    MPI_Comm parents = step->comm, children;

    MPI_Comm_spawn(program_invocation_name, omissions, CHILDREN, MPI_INFO_NULL, 0, parents,
                   &children, MPI_ERRCODES_IGNORE);
    MPI_Bcast(&step->plan, 1, MPI_UINT64_T, step->rank == 0 ? MPI_ROOT : MPI_PROC_NULL, children);
    run_together(step, children, 0);
    step->comm = parents;
}

void spawn_run_child(MPI_Comm parent)
{
    struct step step = step_create(0, 0, MAX_RANKS + job.rank);

    MPI_Bcast(&step.plan, 1, MPI_UINT64_T, 0, parent);
    step.own += step.plan;
    run_together(&step, parent, 1);
}
