/* SPDX-License-Identifier: BSD-3-Clause */
/* Steers Open MPI's choice of a pml. */
#include "stub/ompi.h"

#include "base/compiler.h"
#include "front/ucp.h"
#include "stub/launch.h"
#include "stub/mpi_calls.h"
#include "stub/next.h"
#include "stub/uct.h"
#include "stub/verdict.h"
#include "uct/plugin.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Open MPI's own default, and Tagwire. */
#define WORTHWHILE_TLS "rc_verbs,ud_verbs,rc_mlx5,dc_mlx5,ud_mlx5,cuda_ipc,rocm_ipc,tagwire"

#define SOURCE_DEFAULT          0  /* MCA_BASE_VAR_SOURCE_DEFAULT: the user has not set the value */
#define SETTINGS_SIZE           16 /* of opal_common_ucx, as far as that variable */
#define OVERSUBSCRIBED_INTERVAL 2

static const struct {
    const char *name;
    const char *value;
} steering[] = {
    {TW_OMPI_PML, TW_OMPI_PML_VIA_UCX},
    {TW_OMPI_PML, TW_OMPI_PML_VIA_MTL},
    {TW_OMPI_MTL, TW_OMPI_OUR_MTL},
    {TW_OMPI_UCX_TLS, TW_OMPI_ANY_TLS},
    {TW_OMPI_OB1_PRIORITY, TW_OMPI_BELOW_UCX},
};

static bool holds(char *const *env, const char *name, const char *value)
{
    return !strcmp(tw_launch_get(env, name) ?: "", value);
}

static bool admits(const char *variable, const char *component)
{
    return tw_launch_list_admits(getenv(variable), component);
}

bool tw_ompi_is_loaded(void)
{
    return tw_next_find("ompi_mpi_init") != NULL;
}

/* If the program uses the variable, the linker has moved it into the program. */
void *tw_ompi_find_variable(const char *name)
{
    return dlsym(RTLD_DEFAULT, name) ?: tw_next_find(name);
}

bool tw_ompi_tolerates_faults(void)
{
    const char *value = getenv("OMPI_MCA_mpi_ft_enable") ?: "";

    /* Open MPI reads 0, false, no and disabled as off. */
    return tw_next_find("MPIX_Comm_revoke") && !strchr("0fFnNdD", value[0]);
}

const char *tw_ompi_find_exclusion(void)
{
    if (!tw_launch_is_via_mtl(environ)) {
        if (!admits(TW_OMPI_PML, "ucx"))
            return TW_OMPI_PML;
        return tw_launch_has_no_device(environ) || holds(environ, TW_OMPI_UCX_TLS, "any") ||
                       admits(TW_OMPI_UCX_TLS, TW_UCT_NAME)
                   ? NULL
                   : TW_OMPI_UCX_TLS;
    }
    if (!admits(TW_OMPI_PML, "cm"))
        return TW_OMPI_PML;
    return admits(TW_OMPI_MTL, TW_OMPI_OUR_MTL) ? NULL : TW_OMPI_MTL;
}

void tw_ompi_prefer_tagwire(void)
{
    /*
     * pml ucx makes Open MPI patch mmap and its kin. In a program with gcc 14's sanitizers those
     * are stubs shorter than the patch, so it would crash, as it does not under ob1.
     */
    if (dlsym(RTLD_DEFAULT, "__interceptor_trampoline_mmap"))
        setenv("OMPI_MCA_memory", "^patcher", false);
    /* The MTL serves only a job that names it. */
    if (tw_launch_is_via_mtl(environ) && !tw_ompi_find_exclusion())
        setenv(TW_OMPI_MTL, TW_OMPI_OUR_MTL, true);
    if (holds(environ, TW_OMPI_UCX_TLS, TW_OMPI_ANY_TLS) && admits(TW_OMPI_PML, "ob1") &&
        !tw_launch_has_no_device(environ))
        setenv(TW_OMPI_UCX_TLS, WORTHWHILE_TLS, true);
}

void tw_ompi_stand_aside(void)
{
    for (size_t i = 0; i < TW_COUNT(steering); i++) {
        if (holds(environ, steering[i].name, steering[i].value))
            unsetenv(steering[i].name);
    }
}

bool tw_ompi_is_steering(const char *entry)
{
    char *const env[] = {(char *)entry, NULL};

    for (size_t i = 0; i < TW_COUNT(steering); i++) {
        if (holds(env, steering[i].name, steering[i].value))
            return true;
    }
    return false;
}

/* Clean-ups run last first. */
void tw_ompi_stop_progress_at_finalize(void *progress)
{
    void (*append_cleanup)(void *function, const char *name, void *argument) =
        tw_next_find("opal_finalize_append_cleanup");

    if (append_cleanup)
        append_cleanup(tw_next_find("opal_progress_unregister"), __func__, progress);
}

static unsigned progress_or_yield(ucp_worker_h worker)
{
    const unsigned events = TW_NEXT(ucp_worker_progress)(worker);

    if (events == 0)
        sched_yield();
    return events;
}

/*
 * pml ucx ends by spinning on UCP until the launcher and PMIx's thread have passed a fence, and so
 * keeps them off the cores. The transport cannot yield then: UCP no longer polls it.
 */
static int yield_from_now_on(TW_UNUSED void *self)
{
    tw_ucp.worker_progress = progress_or_yield;
    return 0;
}

/*
 * Open MPI 5 releases a freed partitioned request, and with it its communicator, in some later
 * call of progress. pml ucx, unlike ob1, makes such calls in MPI_Finalize when the communicators
 * are gone, which corrupts the heap.
 */
void tw_ompi_protect_finalize(void)
{
    void *const *progress = tw_next_find("mca_part"); /* the structure's first member */
    void *self = tw_ompi_find_variable("ompi_mpi_comm_self");

    if (progress)
        tw_ompi_stop_progress_at_finalize(*progress);
    if (self)
        tw_mpi_watch_comm(self, yield_from_now_on);
}

/*
 * A blocking call of pml ucx polls the other components, and yields, once in 100 polls of UCP. So a
 * window's target would seldom answer.
 */
static void poll_others_often(void)
{
    int (*find)(const char *name, int *index) = tw_next_find("mca_base_var_find_by_name");
    int (*get)(int index, int **value, int *source, const char **file) =
        tw_next_find("mca_base_var_get_value");
    /* The variable stays registered after Open MPI has unloaded the library that holds it. */
    const uintptr_t settings = (uintptr_t)tw_next_find("opal_common_ucx");
    int index, source, *interval;

    if (settings && find && get && find("opal_common_ucx_progress_iterations", &index) == 0 &&
        get(index, &interval, &source, NULL) == 0 && source == SOURCE_DEFAULT &&
        (uintptr_t)interval - settings < SETTINGS_SIZE)
        *interval = OVERSUBSCRIBED_INTERVAL;
}

/* Open MPI yields after each idle round, so the transport's yields would only add turns. */
void tw_ompi_share_cores(void)
{
    const bool *is_oversubscribed = tw_ompi_find_variable("opal_progress_yield_when_idle");

    if (!is_oversubscribed || !*is_oversubscribed)
        return;
    poll_others_often();
    if (tw_verdict_open_iface(0))
        tw_stub_plugin()->offer_to_yield(tw_verdict_open_iface(0), true, NULL, NULL);
}
