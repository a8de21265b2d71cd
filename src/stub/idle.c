/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds out whether a whole job has left Tagwire unused. */
#include "stub/idle.h"

#include "base/compiler.h"
#include "stub/launcher.h"
#include "stub/mpi_calls.h"
#include "stub/mpich.h"
#include "stub/notice.h"
#include "stub/ompi.h"
#include "stub/uct.h"
#include "stub/verdict.h"

#include <stdatomic.h>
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

/*
 * The witness is the first host with several ranks, since a lone rank has no use for a software
 * device. Returns the rank that is second there; 0 if all are alone, and -1 if the launcher does
 * not tell.
 */
static long find_witness(long ranks)
{
    for (long rank = 0; rank < ranks; rank++) {
        const int rank_on_host = find_rank_on_host(rank);

        if (rank_on_host < 0 || rank_on_host == 1)
            return rank_on_host < 0 ? -1 : rank;
    }
    return 0;
}

/*
 * Each idle rank takes a name and then looks for the others' names. MPI_Finalize keeps the ranks
 * alive until the last has entered it, so the last one finds them all. If several do, one more name
 * picks the one that gets true.
 */
static bool witness_is_idle(long rank_on_host, long ranks_on_host, bool names_witness)
{
    if (names_witness)
        tw_launcher_claim(tw_launcher_name(environ, "witness", 0));
    tw_launcher_claim(tw_launcher_name(environ, "idle", rank_on_host));
    for (long other = 0; other < ranks_on_host; other++) {
        if (!tw_launcher_is_held(tw_launcher_name(environ, "idle", other)))
            return false;
    }
    return tw_launcher_is_held(tw_launcher_name(environ, "witness", 0)) &&
           tw_launcher_claim(tw_launcher_name(environ, "witness", 1));
}

static bool has_had_traffic(const struct tw_plugin *plugin)
{
    for (size_t i = 0; i < TW_MPI_IFACES; i++) {
        uct_iface_h iface = tw_verdict_open_iface(i);

        if (iface && plugin->activity_of(iface).traffic > 0)
            return true;
    }
    return false;
}

static int report(TW_UNUSED void *self)
{
    const struct tw_place place = tw_launcher_find_place(environ);
    const struct tw_plugin *plugin = tw_stub_plugin();
    const long rank = to_number(place.rank), ranks = to_number(place.ranks);
    const long rank_on_host = to_number(place.rank_on_host);
    const long ranks_on_host = to_number(place.ranks_on_host);
    struct tw_capabilities device;

    /* A job of one rank has nobody to talk to, so nothing is amiss. */
    if (ranks < 2 || rank_on_host >= ranks_on_host || !tw_verdict_open_iface(0) || !plugin ||
        has_had_traffic(plugin))
        return 0;

    const long witness = rank == 0 || rank_on_host == 1 ? find_witness(ranks) : -1;

    if (!witness_is_idle(rank_on_host, ranks_on_host, rank == 0 ? witness <= 0 : rank == witness))
        return 0;
    if (ranks_on_host == ranks)
        tw_notice_write_line(TW_NOTICE_IDLE
                             "the ranks sent no messages, or another transport carried them");
    else if (ranks_on_host == 1 && (witness == 0 || ranks == 2) &&
             plugin->try_device(&device) == UCS_OK && device.is_host_local)
        tw_notice_write_line(
            TW_NOTICE_IDLE "each rank is alone on its host, and a software device serves one host");
    else /* tagged sends are not counted, and on a real NIC they may have left the host */
        tw_notice_write_line(
            "a host of this job got no message through Tagwire; --stats shows them all");
    return 0;
}

/*
 * MPI_Finalize first deletes the attributes of MPI_COMM_SELF, newest first, and libraries still
 * communicate from there. So the oldest attribute is the place to judge the whole job.
 */
void tw_idle_watch(void)
{
    static atomic_bool is_watching; /* MPI_Init may have called PMPI_Init */
    void *self = tw_mpich_has_own_handles() ? (void *)TW_MPICH_COMM_SELF
                                            : tw_ompi_find_variable("ompi_mpi_comm_self");

    if (self && !atomic_exchange(&is_watching, true))
        tw_mpi_watch_comm(self, report);
}
