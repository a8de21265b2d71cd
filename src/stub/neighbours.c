/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * On a real NIC, leaves the peers of the same host to UCX's shared memory.
 *
 * MPI's order holds because no receive in the NIC's list can be matched from both sides. Given a
 * sender mask, UCP posts only a receive that names its sender, and none behind one that it has
 * kept. A program that has no such mask gets the guard of uct/list_guard.h instead.
 */
#include "stub/neighbours.h"

#include "base/compiler.h"
#include "stub/launch.h"
#include "stub/launcher.h"
#include "stub/mpich.h"
#include "stub/uct.h"
#include "uct/neighbours.h"

#include <string.h>
#include <unistd.h>

/* In MPICH's tags, the communicator and the sender's rank in it. */
#define MPICH_SENDER_MASK (UINT64_MAX << 32)

/* A list of transports to use is the user's own choice. */
static bool leaves_choice(const char *tls)
{
    static const char *const needed[] = {TW_UCT_NAME, "sm", "shm", "mm", "posix", "sysv", "self"};

    for (size_t i = 0; i < TW_COUNT(needed); i++) {
        if (tw_launch_list_names(tls, needed[i]))
            return false;
    }
    return tls[0] == '^' || !strcmp(tls, "all");
}

bool tw_neighbours_use_shared_memory(const char *tls)
{
    const struct tw_plugin *plugin = tw_stub_plugin();
    const struct tw_place place = tw_launcher_find_place(environ);
    struct tw_capabilities device;

    return plugin && leaves_choice(tls) && plugin->try_device(&device) == UCS_OK &&
           !device.is_host_local &&
           tw_neighbours_need_shared_memory(tw_place_is_alone_on_host(place),
                                            tw_place_has_one_host(place));
}

bool tw_neighbours_job_uses_shared_memory(void)
{
    return (getenv(TW_LAUNCHERS_NIC) ?: "")[0] && !tw_launch_has_no_device(environ) &&
           leaves_choice(getenv("UCX_TLS") ?: "all") &&
           tw_neighbours_need_shared_memory(false,
                                            tw_place_has_one_host(tw_launcher_find_place(environ)));
}

void tw_neighbours_arrange(ucp_params_t *params, struct tw_rules *rules, bool is_for_mpi)
{
    const bool has_atomics = params->features & (UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64);
    const bool is_for_mpich = is_for_mpi && tw_mpich_has_own_handles();

    /*
     * Other contexts may need the NIC within a host, as with UCX's own transports. A CPU's
     * atomics are not atomic beside the NIC's, and shared memory cannot report a dead peer.
     */
    rules->leaves_neighbours = is_for_mpi && !has_atomics;
    /* MPICH has a full mask only where it waits for any process of another job to connect. */
    rules->leaves_full_masks = is_for_mpich;
    if (is_for_mpich) {
        params->field_mask |= UCP_PARAM_FIELD_TAG_SENDER_MASK;
        params->tag_sender_mask = MPICH_SENDER_MASK;
    }
}
