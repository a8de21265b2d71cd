/* SPDX-License-Identifier: BSD-3-Clause */
/* What a launcher tells a rank through its environment. */
#include "stub/launcher.h"

#include "base/compiler.h"
#include "stub/launch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The names of the variables. srun comes last, since it may have started another's daemon. */
static const struct tw_place launchers[] = {
    /* Open MPI's mpirun */
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    /* Hydra */
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    /* Hydra with -pmi-port */
    {"PMI_ID", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    /* srun --mpi=pmi2, and pmix. The last is a number only where the job has one host. */
    {"PMI_RANK", "PMI_SIZE", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
};

struct tw_place tw_launcher_find_place(char *const *env)
{
    struct tw_place place = {0};

    /* Launchers may share the name for the rank. A later one counts if it tells more. */
    for (const struct tw_place *names = launchers;
         names < launchers + TW_COUNT(launchers) && !place.rank_on_host; names++) {
        const char *rank = tw_launch_get(env, names->rank);

        if (rank && (!place.rank || rank == place.rank))
            place = (struct tw_place){rank, tw_launch_get(env, names->ranks),
                                      tw_launch_get(env, names->rank_on_host),
                                      tw_launch_get(env, names->ranks_on_host)};
    }
    return place;
}

bool tw_place_is_alone_on_host(struct tw_place place)
{
    return !strcmp(place.ranks_on_host ?: "", "1");
}

bool tw_place_has_one_host(struct tw_place place)
{
    return !place.rank || !strcmp(place.ranks ?: "?", place.ranks_on_host ?: "");
}

/* Hydra gives a job no name, but one proxy has made the sockets of all its ranks on a host. */
static pid_t find_proxy(char *const *env)
{
    const char *descriptor = tw_launch_get(env, "PMI_FD");
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);

    if (descriptor)
        getsockopt((int)strtol(descriptor, NULL, 10), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.pid;
}

struct sockaddr_un tw_launcher_name(char *const *env, const char *topic, long number)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};

    snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "tagwire-%s-%ld/%u/%d/%s", topic, number,
             getuid(), find_proxy(env),
             tw_launch_get(env, "PMIX_NAMESPACE") ?: tw_launch_get(env, "PMI_PORT") ?: "");
    return name;
}

bool tw_launcher_claim(struct sockaddr_un name)
{
    const int claim = socket(AF_UNIX, SOCK_DGRAM, 0);

    if (bind(claim, (struct sockaddr *)&name, sizeof(name)) == 0 || errno != EADDRINUSE)
        return true;
    close(claim);
    return false;
}

bool tw_launcher_is_held(struct sockaddr_un name)
{
    const int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool is_held = connect(probe, (struct sockaddr *)&name, sizeof(name)) == 0;

    close(probe);
    return is_held;
}
