/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells the user what became of a job, in one line however many ranks have the same news. */
#include "stub/notice.h"

#include "base/compiler.h"
#include "stub/launch.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* srun comes last, since it may have started another launcher's daemon. */
static const struct launcher {
    const char *rank;
    const char *rank_on_host;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"}, /* Open MPI's mpirun */
    {"PMI_RANK", "MPI_LOCALRANKID"},                        /* Hydra, and srun --mpi=pmi2 */
    {"PMI_ID", "MPI_LOCALRANKID"},                          /* Hydra with -pmi-port */
    {"PMIX_RANK", "SLURM_LOCALID"},                         /* srun --mpi=pmix */
};

static const struct launcher *find_launcher(char *const *env)
{
    for (size_t i = 0; i < TW_COUNT(launchers); i++) {
        if (tw_launch_get(env, launchers[i].rank))
            return &launchers[i];
    }
    return NULL;
}

bool tw_notice_is_rank(char *const *env)
{
    return find_launcher(env) != NULL;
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

/* The name is held until this rank ends, across exec too, and leaves no file behind. */
static bool claim_job(char *const *env)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int claim = socket(AF_UNIX, SOCK_STREAM, 0);

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "tagwire-notice/%u/%d/%s",
             getuid(), find_proxy(env),
             tw_launch_get(env, "PMIX_NAMESPACE") ?: tw_launch_get(env, "PMI_PORT") ?: "");
    if (bind(claim, (struct sockaddr *)&address, sizeof(address)) == 0 || errno != EADDRINUSE)
        return true;
    close(claim);
    return false;
}

/* Only on the first host is a rank's number the same in the job and on the host. */
static bool speaks_for_job(char *const *env)
{
    const struct launcher *launcher = find_launcher(env);

    if (!launcher)
        return true;

    const char *rank_on_host = tw_launch_get(env, launcher->rank_on_host) ?: "0";
    return !strcmp(tw_launch_get(env, launcher->rank), rank_on_host) && claim_job(env);
}

/* One write, so that the lines of several ranks do not mix. */
static void write_line(const char *text)
{
    char line[1024];
    const int length = snprintf(line, sizeof(line), "tagwire: %.1000s\n", text);

    (void)!write(STDERR_FILENO, line, length);
}

void tw_notice_print(char *const *env, ...)
{
    char text[1000] = "";
    va_list parts;

    va_start(parts, env);
    for (const char *part; (part = va_arg(parts, const char *));)
        strncat(text, part, sizeof(text) - 1 - strlen(text));
    va_end(parts);
    if (speaks_for_job(env))
        write_line(text);
}

/* The probe has refused any value that is not a switch, so its start tells. */
static bool is_on(const char *value)
{
    value += strspn(value, " \t");
    return (value[0] && strchr("yYtT1", value[0])) || !strncasecmp(value, "on", 2);
}

void tw_notice_print_no_counters(char *const *env)
{
    const struct launcher *launcher = find_launcher(env);
    char text[64];

    snprintf(text, sizeof(text), "device=none rank=%s",
             launcher ? tw_launch_get(env, launcher->rank) : "none");
    if (is_on(tw_launch_get(env, "UCX_TAGWIRE_STATS") ?: ""))
        write_line(text);
}
