/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The first contact with the NIC of a rank's own host. Of the ranks that open one port, the first
 * runs the probe, and takes a name that tells the others its result.
 */
#include "stub/contact.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/host.h"
#include "stub/launch.h"
#include "stub/launcher.h"
#include "stub/next.h"
#include "stub/probe.h"
#include "uct/contact.h"
#include "uct/neighbours.h"

#include <stdlib.h>
#include <strings.h>

/* Longer than a probe whose trials time out. A rank that has waited so long runs its own. */
#define PATIENCE (60 * TW_SECOND)

static bool is_required;

void tw_contact_require(void)
{
    is_required = getenv(TW_COMMAND) && tw_launcher_started(environ);
}

static bool launcher_has_tested(const char *device)
{
    char *rest;

    return strtoull(getenv(TW_LAUNCHERS_NIC) ?: "", &rest, 16) == tw_host_identity() &&
           *rest == '/' && !strcasecmp(rest + 1, device);
}

/* With STATUS 0 this is the name of the rank that runs the probe. */
static struct sockaddr_un name_of(const char *device, int status)
{
    return tw_launcher_name(environ, device, status);
}

static int find_status(const char *device)
{
    static const int statuses[] = {TW_PROBE_NIC, TW_PROBE_NIC_WITHOUT_LIST, TW_PROBE_NIC_FAILS,
                                   EXIT_FAILURE};

    for (const uint64_t end = tw_now() + PATIENCE;; usleep(2000)) {
        for (size_t i = 0; i < TW_COUNT(statuses); i++) {
            if (tw_launcher_is_held(name_of(device, statuses[i])))
                return statuses[i];
        }
        if (tw_launcher_claim(name_of(device, 0)) || tw_now() > end)
            break;
    }

    /* A probe that loads another UCX than the job can test nothing, and gives 0. */
    int status = tw_probe_run(getenv(TW_COMMAND), true) ?: TW_PROBE_NIC;

    /* The probe could not start, has crashed, or could not open the NIC. */
    if (status < TW_PROBE_NIC || status > TW_PROBE_NIC_FAILS)
        status = tw_device_is_named() ? EXIT_FAILURE : TW_PROBE_NIC_FAILS;
    tw_launcher_claim(name_of(device, status));
    return status;
}

TW_EXPORT enum tw_trust tw_contact_find_trust(const char *device)
{
    const int status =
        is_required && !launcher_has_tested(device) ? find_status(device) : TW_PROBE_NIC;

    /* After an error, Open MPI would go on with another pml than the other hosts have. */
    if (status == EXIT_FAILURE) {
        usleep(100000); /* the name of the result ends with this process */
        exit(status);
    }
    return status == TW_PROBE_NIC_FAILS          ? TW_TRUST_NOTHING
           : status == TW_PROBE_NIC_WITHOUT_LIST ? TW_TRUST_ALL_BUT_LIST
                                                 : TW_TRUST_ALL;
}
