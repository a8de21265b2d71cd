/* SPDX-License-Identifier: BSD-3-Clause */
/* Passes traffic through a real NIC, and finds how much of it a job can use. */
#include "cli/contact.h"

#include "base/compiler.h"
#include "cli/check/features.h"
#include "cli/cli.h"
#include "stub/launcher.h"
#include "stub/probe.h"
#include "uct/neighbours.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static const struct tw_trial trials[] = {
    {.name = "eager messages", .scenario = tw_check_eager_unexpected},
    {.name = "matched messages", .scenario = tw_check_eager_expected},
    {.name = "rendezvous", .scenario = tw_check_rndv_expected},
};

/* Returns the first trial that fails under the current settings, or NULL. */
static const struct tw_trial *find_failure(struct tw_survey *device, struct tw_outcome *outcome)
{
    struct tw_error error;

    if (tw_survey_take(device, NULL, NULL, &error))
        tw_cli_fail(EXIT_FAILURE, "%s", error.text);
    for (size_t i = 0; i < TW_COUNT(trials); i++) {
        tw_trial_run(&trials[i], device, outcome);
        if (outcome->verdict == TW_FAILED)
            return &trials[i];
    }
    return NULL;
}

int tw_contact_make(void)
{
    struct tw_survey device;
    struct tw_outcome outcome;
    const struct tw_trial *failure = find_failure(&device, &outcome);
    struct utsname host;

    if (!failure)
        return TW_PROBE_NIC;
    uname(&host);
    if (tw_device_is_named())
        tw_cli_fail(EXIT_FAILURE, "on %s, %s fails a test of %s: %s\n%s", host.nodename,
                    device.name, failure->name, outcome.remark, outcome.output);

    setenv("UCX_TAGWIRE_TM_LIST_SIZE", "0", true);

    const bool host_can_match = device.limits.nic_list_size > 0 && !find_failure(&device, &outcome);
    const char *fallback = tw_launcher_started(environ)
                               ? "UCX's own transports will reach that host"
                               : "the job runs on UCX's own transports, as with --device none";

    fprintf(stderr, "tagwire: on %s, %s fails a test of %s, so %s; `tagwire check` has the cause\n",
            host.nodename, device.name, failure->name,
            host_can_match ? "the host will do all matching" : fallback);
    return host_can_match ? TW_PROBE_NIC_WITHOUT_LIST : TW_PROBE_NIC_FAILS;
}
