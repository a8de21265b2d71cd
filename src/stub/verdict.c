/* SPDX-License-Identifier: BSD-3-Clause */
/* Watches which interfaces a process opens, and says why if Tagwire's is not among them. */
#include "config.h"

#include "stub/verdict.h"

#include "stub/launch.h"
#include "stub/next.h"
#include "stub/notice.h"
#include "stub/ompi.h"
#include "stub/workers.h"
#include "uct/plugin.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>
#include <unistd.h>

static atomic_bool mpi_started, given;
static const char *own_cause;
static const char *_Atomic cause_without_mpi;
static atomic_int process_with_other_ifaces;

/* The first of Tagwire's interfaces, while they are open. MPI's messages use these. */
static _Atomic uct_iface_h open_ifaces[TW_MPI_IFACES];
static atomic_bool was_opened;

static _Thread_local uct_iface_h newest_iface;

static bool is_tagwire(uct_iface_h iface)
{
    Dl_info info;

    return dladdr(iface->ops.iface_query, &info) &&
           !strcmp(basename(info.dli_fname), "libtagwire_uct.so");
}

static void explain(void)
{
    const bool has_device = !tw_launch_has_no_device(environ);
    const bool is_open_mpi = mpi_started && tw_ompi_is_loaded();
    __typeof__(ucp_get_version) *get_version = TW_NEXT(ucp_get_version);
    const char *variable = is_open_mpi ? tw_ompi_find_exclusion() : NULL;
    unsigned major, minor = TW_UCX_MINOR, release;

    if (get_version)
        get_version(&major, &minor, &release);
    if (!variable && get_version && has_device &&
        !tw_launch_list_admits(getenv("UCX_TLS"), TW_UCT_NAME))
        variable = "UCX_TLS";

    const char *cause = mpi_started ? own_cause : cause_without_mpi;

    if (cause)
        tw_notice_without(environ, cause);
    else if (variable)
        tw_notice_without(environ, variable, "=", getenv(variable), " excludes it");
    else if (!has_device && get_version)
        tw_notice_without(environ, "no tags are matched through UCP, or UCX is older than 1.13");
    else if (minor != TW_UCX_MINOR)
        tw_notice_without(environ, "it was built for UCX " TW_UCX_VERSION ", but the job runs UCX ",
                          TW_NEXT(ucp_get_version_string)(),
                          "; build it --with-ucx for that, or use --device none");
    else if (was_opened)
        tw_notice_without(environ, "MPI opened its interface, but went on with another component");
    else if (!get_version)
        tw_notice_without(environ, "this MPI does not use UCX");
    else
        tw_notice_without(environ, "UCX did not open its interface");
}

/* Says why `--via mtl` went through UCX. If Open MPI tried the MTL, that has said why already. */
static void explain_route(void)
{
    static const char start[] = "running on Tagwire through UCX: ";
    const char *variable = tw_ompi_find_exclusion();

    if (!tw_ompi_is_loaded())
        tw_notice_print(environ, start, "the MTL is for Open MPI", NULL);
    else if (variable)
        tw_notice_print(environ, start, variable, "=", getenv(variable), " excludes the MTL", NULL);
}

/* A program without MPI may open Tagwire at any time, so the verdict waits until it exits. */
static void give_at_exit(void)
{
    const bool was_used = tw_launch_has_no_device(environ) ? tw_workers_had_front() : was_opened;

    if (!mpi_started && !given && !was_used && process_with_other_ifaces == getpid())
        explain();
}

static void remember(uct_iface_h iface)
{
    for (size_t i = 0; i < TW_MPI_IFACES; i++) {
        if (open_ifaces[i] == iface ||
            atomic_compare_exchange_strong(&open_ifaces[i], &(uct_iface_h){0}, iface))
            return;
    }
}

/* Every user queries an interface after opening it, so this call sees each one. */
TW_EXPORT ucs_status_t uct_iface_query(uct_iface_h iface, uct_iface_attr_t *iface_attr)
{
    if (is_tagwire(iface)) {
        remember(iface);
        was_opened = true;
        newest_iface = iface;
    } else if (getenv(TW_VIA) && !atomic_exchange(&process_with_other_ifaces, getpid())) {
        atexit(give_at_exit);
    }
    return TW_NEXT(uct_iface_query)(iface, iface_attr);
}

TW_EXPORT void uct_iface_close(uct_iface_h iface)
{
    for (size_t i = 0; i < TW_MPI_IFACES; i++)
        atomic_compare_exchange_strong(&open_ifaces[i], &(uct_iface_h){iface}, NULL);
    if (newest_iface == iface)
        newest_iface = NULL;
    TW_NEXT(uct_iface_close)(iface);
}

uct_iface_h tw_verdict_take_newest_iface(void)
{
    uct_iface_h iface = newest_iface;

    newest_iface = NULL;
    return iface;
}

bool tw_verdict_expect(void)
{
    return !atomic_exchange(&mpi_started, true);
}

bool tw_verdict_is_on_tagwire(void)
{
    return tw_launch_has_no_device(environ) ? tw_workers_have_front() : open_ifaces[0] != NULL;
}

void tw_verdict_set_cause(const char *cause)
{
    own_cause = cause;
}

void tw_verdict_set_cause_without_mpi(const char *cause)
{
    cause_without_mpi = cause;
}

void tw_verdict_give_without_mpi(const char *cause)
{
    if (!mpi_started && !atomic_exchange(&given, true))
        tw_notice_without(environ, cause);
}

void tw_verdict_give(void)
{
    if (!mpi_started || atomic_exchange(&given, true))
        return;
    if (!tw_verdict_is_on_tagwire())
        explain();
    else if (tw_launch_is_via_mtl(environ))
        explain_route();
}

uct_iface_h tw_verdict_open_iface(size_t index)
{
    return open_ifaces[index];
}
