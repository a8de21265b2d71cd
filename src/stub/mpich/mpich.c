/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds out whether MPICH would keep the traffic within a host to itself, and switches that off. */
#include "stub/mpich.h"

#include "stub/launch.h"
#include "stub/mpich/job.h"
#include "stub/neighbours.h"
#include "stub/notice.h"
#include "stub/uct.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SWITCH "MPIR_CVAR_NOLOCAL"

bool tw_mpich_has_shared_memory;
bool tw_mpich_hosts_are_hidden;

/* MPICH reads each setting under three prefixes. */
static const char *get_setting(const char *name)
{
    static const char *const prefixes[] = {"MPIR_CVAR_", "MPIR_PARAM_", "MPICH_"};
    const char *value = NULL;
    char variable[64];

    for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes) && !value; i++) {
        snprintf(variable, sizeof(variable), "%s%s", prefixes[i], name);
        value = getenv(variable);
    }
    return value;
}

/* A build for UCX alone has no shared memory, unless it was configured with some. */
static bool uses_ucx_and_shared_memory(void)
{
    __typeof__(PMPI_Get_library_version) *get_version = TW_NEXT(PMPI_Get_library_version);
    char text[MPI_MAX_LIBRARY_VERSION_STRING], first[16], next = '\n';
    int length;

    if (!get_version || get_version(text, &length) != MPI_SUCCESS)
        return false;

    const char *device = strstr(text, "MPICH Device:");

    if (!device || sscanf(device, "MPICH Device: ch4:%15[a-z]%c", first, &next) < 1 ||
        strcasecmp(get_setting("CH4_NETMOD") ?: first, "ucx") != 0)
        return false;
    if (strstr(text, "--without-ch4-shmmods") || strstr(text, "--with-ch4-shmmods=no"))
        return false;
    return next != '\n' || strstr(text, "--with-ch4-shmmods");
}

bool tw_mpich_has_own_handles(void)
{
    return tw_next_find("MPIR_Dup_fn") != NULL;
}

/* Why the switch cannot be set, or NULL. */
static const char *find_obstacle(const char *users)
{
    if (users)
        return strchr("0nNfF", users[0]) || !strcasecmp(users, "off") ? SWITCH " is off" : NULL;
    if (tw_launch_has_no_device(environ))
        return "--device none leaves that as it is, unless " SWITCH "=1";
    return tw_mpich_has_own_handles() ? NULL : "the program uses MPI's standard ABI";
}

void tw_mpich_before_start(void)
{
    tw_mpich_has_shared_memory =
        uses_ucx_and_shared_memory() && (tw_launch_has_no_device(environ) || tw_stub_plugin());
    /*
     * Beside a real NIC, Tagwire would only pass that traffic on to UCX's shared memory. MPI_Init
     * fails unless all ranks decide alike.
     */
    if (!tw_mpich_has_shared_memory || tw_neighbours_job_uses_shared_memory())
        return;

    const char *users = get_setting("NOLOCAL") ?: get_setting("NO_LOCAL");
    const char *obstacle = find_obstacle(users);

    if (obstacle)
        tw_notice_print(environ, "running without Tagwire within each host, where MPICH uses its ",
                        "own shared memory: ", obstacle, NULL);
    else if (!users && tw_launch_list_admits(getenv("UCX_TLS"), TW_UCT_NAME))
        tw_mpich_hosts_are_hidden = setenv(SWITCH, "1", true) == 0;
}

/*
 * Between hosts MPICH allocates buffers for long reductions, accumulates and receives. glibc would
 * give them back to the kernel each time, unless it has once seen a larger block freed. This one is
 * never touched, and about the largest that glibc heeds.
 */
static void keep_buffers_in_heap(void)
{
    void *volatile block = malloc((size_t)31 << 20);

    free(block);
}

void tw_mpich_after_start(void)
{
    if (!tw_mpich_hosts_are_hidden)
        return;
    unsetenv(SWITCH); /* a job that this process starts would think that the user had set it */
    keep_buffers_in_heap();
    tw_mpich_note_parents();
}
