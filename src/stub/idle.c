/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds out whether a whole job has left Tagwire unused. */
#include "stub/idle.h"

#include "stub/launcher.h"
#include "stub/next.h"
#include "stub/notice.h"
#include "stub/uct.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From the PMIx standard, whose ABI fixes these. */
#define PMIX_LOCAL_RANK "pmix.lrank"
#define PMIX_UINT16     13

struct pmix_proc {
    char nspace[256];
    uint32_t rank;
};

struct pmix_value {
    uint16_t type;
    _Alignas(8) uint16_t uint16;
};

int PMIx_Initialized(void);
int PMIx_Get(const struct pmix_proc *proc, const char *key, const void *info, size_t count,
             struct pmix_value **value);

static long to_number(const char *text)
{
    return strtol(text ?: "0", NULL, 10);
}

/* -1 if the launcher does not tell, as Hydra does not. */
static int find_rank_on_host(long rank)
{
    struct pmix_proc proc = {.rank = rank};
    struct pmix_value *value = NULL;

    strncat(proc.nspace, getenv("PMIX_NAMESPACE") ?: "", sizeof(proc.nspace) - 1);
    if (!proc.nspace[0] || !TW_NEXT(PMIx_Initialized) || !TW_NEXT(PMIx_Initialized)() ||
        TW_NEXT(PMIx_Get)(&proc, PMIX_LOCAL_RANK, NULL, 0, &value) != 0 || !value)
        return -1;

    const int rank_on_host = value->type == PMIX_UINT16 ? value->uint16 : -1;

    free(value);
    return rank_on_host;
}

/* Rank 0 is alone on its host, which settles it for a job of two. */
static bool all_are_alone(long ranks)
{
    for (long rank = 1; ranks > 2 && rank < ranks; rank++) {
        if (find_rank_on_host(rank) != 0)
            return false;
    }
    return true;
}

static bool is_held(struct sockaddr_un name)
{
    const int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool held = connect(probe, (struct sockaddr *)&name, sizeof(name)) == 0;

    close(probe);
    return held;
}

/*
 * Each idle rank takes a name and then looks for the others' names. MPI_Finalize keeps the ranks
 * alive until the last has entered it, so the last one finds them all. If several do, one more name
 * picks the one that gets true.
 */
static bool all_are_idle(long rank, long ranks)
{
    tw_launcher_claim(tw_launcher_name(environ, "idle", rank));
    for (long other = 0; other < ranks; other++) {
        if (!is_held(tw_launcher_name(environ, "idle", other)))
            return false;
    }
    return tw_launcher_claim(tw_launcher_name(environ, "idle", ranks));
}

void tw_idle_report(uct_iface_h iface)
{
    const struct tw_place place = tw_launcher_find_place(environ);
    const struct tw_plugin *plugin = tw_stub_plugin();
    const long ranks = to_number(place.ranks);
    const long ranks_on_host = to_number(place.ranks_on_host);
    struct tw_capabilities device;

    /* A job of one rank has nobody to talk to, so nothing is amiss. */
    if (ranks < 2 || !plugin || plugin->activity_of(iface).traffic > 0)
        return;
    if (ranks_on_host == ranks) {
        if (all_are_idle(to_number(place.rank), ranks))
            tw_notice_write_line(TW_NOTICE_IDLE
                                 "the ranks sent no messages, or another transport carried them");
    } else if (ranks_on_host == 1 && to_number(place.rank) == 0 &&
               plugin->try_device(&device) == UCS_OK && device.is_host_local &&
               all_are_alone(ranks)) {
        tw_notice_write_line(
            TW_NOTICE_IDLE "each rank is alone on its host, and a software device serves one host");
    }
}
