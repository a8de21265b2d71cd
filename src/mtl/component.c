/* SPDX-License-Identifier: BSD-3-Clause */
/* The component and the module, as Open MPI's pml/cm finds them through entry.c. */
#include "mtl/choice.h"
#include "mtl/iface.h"
#include "mtl/pml.h"
#include "mtl/probe.h"
#include "mtl/receive.h"
#include "mtl/send.h"

#include <ompi/mca/mtl/base/base.h>
#include <opal/runtime/opal_progress.h>
#include <stdarg.h>
#include <stdio.h>

#define TW_MTL_PRIORITY 100

struct tw_mtl tw_mtl;

static size_t eager_limit;
static bool bypasses_cm;

int tw_mtl_fail(const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "tagwire: rank %u on %s: %s\n", OMPI_PROC_MY_NAME->vpid,
            opal_process_info.nodename, text);
    return OMPI_ERROR;
}

void tw_mtl_announce(const char *message)
{
    if (OMPI_PROC_MY_NAME->vpid == 0)
        fprintf(stderr, "tagwire: %s\n", message);
}

void tw_mtl_refuse_tag(int tag)
{
    tw_mtl_fail("MPI_ERR_TAG: %d is past MPI_TAG_UB, %d", tag, TW_MTL_MAX_TAG);
    ompi_rte_abort(MPI_ERR_TAG, NULL);
}

static int module_add_comm(mca_mtl_base_module_t *module TW_UNUSED, ompi_communicator_t *comm)
{
    if (ompi_comm_size(comm) > TW_MTL_MAX_SOURCE + 1)
        return tw_mtl_fail("a communicator of %d processes is past the limit of %d",
                           ompi_comm_size(comm), TW_MTL_MAX_SOURCE + 1);
    /* This is the first call after Open MPI has settled its table of point-to-point calls. */
    if (comm == &ompi_mpi_comm_world.comm)
        return tw_mtl_pml_install(bypasses_cm);
    return OMPI_SUCCESS;
}

static int module_del_comm(mca_mtl_base_module_t *module TW_UNUSED,
                           ompi_communicator_t *comm TW_UNUSED)
{
    return OMPI_SUCCESS;
}

/* A thread may not yield under the lock, so with threads the iface leaves that to this. */
static int module_progress(void)
{
    const int events = tw_mtl_progress();

    if (tw_unlikely(atomic_load_explicit(&tw_mtl.yields, memory_order_relaxed)))
        tw_mtl.plugin->note_poll(events);
    return events;
}

static void module_close(void)
{
    tw_mtl_iface_close();
    tw_mtl_unexpected_cleanup(&tw_mtl.unexpected);
    tw_matcher_destroy(&tw_mtl.held);
    OBJ_DESTRUCT(&tw_mtl.lock);
}

static int module_finalize(mca_mtl_base_module_t *module TW_UNUSED)
{
    opal_progress_unregister(module_progress);
    tw_mtl_peer_close_all();
    module_close();
    tw_mtl_pml_remove();
    return OMPI_SUCCESS;
}

static mca_mtl_base_module_t tagwire_module = {
    .mtl_max_contextid = TW_MTL_MAX_CONTEXT,
    .mtl_max_tag = TW_MTL_MAX_TAG,
    .mtl_request_size = sizeof(struct tw_mtl_request) - sizeof(mca_mtl_request_t),
    .mtl_flags = MCA_MTL_BASE_FLAG_REQUIRE_WORLD,
    .mtl_add_procs = tw_mtl_add_procs,
    .mtl_del_procs = tw_mtl_del_procs,
    .mtl_finalize = module_finalize,
    .mtl_send = tw_mtl_send,
    .mtl_isend = tw_mtl_isend,
    .mtl_irecv = tw_mtl_irecv,
    .mtl_iprobe = tw_mtl_iprobe,
    .mtl_imrecv = tw_mtl_imrecv,
    .mtl_improbe = tw_mtl_improbe,
    .mtl_cancel = tw_mtl_cancel,
    .mtl_add_comm = module_add_comm,
    .mtl_del_comm = module_del_comm,
};

/*
 * A rank that fails to open drops the other pmls too, and so stops the job: its peers use the MTL.
 */
static bool module_open(void)
{
    const bool is_ready = tw_matcher_init(&tw_mtl.held) && !tw_mtl_iface_open_device();

    if (is_ready && !tw_mtl_choice_takes_job())
        return false;
    tw_mtl_choice_drop_rivals();
    return is_ready && !tw_mtl_iface_open(eager_limit) && !opal_progress_register(module_progress);
}

#if OMPI_MAJOR_VERSION >= 5
#define GPU_SUPPORT_PARAMETER , bool *gpu_support TW_UNUSED
#else
#define GPU_SUPPORT_PARAMETER
#endif

static mca_mtl_base_module_t *component_init(bool progress_threads TW_UNUSED,
                                             bool mpi_threads TW_UNUSED GPU_SUPPORT_PARAMETER)
{
    tw_mtl = (struct tw_mtl){.finished_end = &tw_mtl.first_finished};
    OBJ_CONSTRUCT(&tw_mtl.lock, opal_mutex_t);
    ucs_list_head_init(&tw_mtl.bounces);
    if (module_open())
        return &tagwire_module;
    module_close();
    return NULL;
}

static int component_register(void)
{
    const mca_base_component_t *self = &tw_mtl_component.mtl_version;

    eager_limit = SIZE_MAX;
    bypasses_cm = true;
    if (mca_base_component_var_register(
            self, "eager_limit",
            "The largest message sent without a rendezvous; UCX_TAGWIRE_SEG_SIZE bounds it",
            MCA_BASE_VAR_TYPE_SIZE_T, NULL, 0, 0, OPAL_INFO_LVL_4, MCA_BASE_VAR_SCOPE_READONLY,
            &eager_limit) < 0 ||
        mca_base_component_var_register(
            self, "direct", "Take the common sends and receives without pml/cm's own requests",
            MCA_BASE_VAR_TYPE_BOOL, NULL, 0, 0, OPAL_INFO_LVL_6, MCA_BASE_VAR_SCOPE_READONLY,
            &bypasses_cm) < 0)
        return OMPI_ERR_BAD_PARAM;
    return OMPI_SUCCESS;
}

/* A job that does not name the component never gets it. */
static int component_query(mca_base_module_t **module, int *priority)
{
    const char *selection = ompi_mtl_base_framework.framework_selection;

    if (!selection || selection[0] == '^' || !strstr(selection, "tagwire"))
        return OMPI_ERR_NOT_AVAILABLE;
    *module = (mca_base_module_t *)&tagwire_module;
    *priority = TW_MTL_PRIORITY;
    return OMPI_SUCCESS;
}

mca_mtl_base_component_t tw_mtl_component = {
    .mtl_version = {MCA_MTL_BASE_VERSION_2_0_0, .mca_component_name = "tagwire",
                    .mca_query_component = component_query,
                    .mca_register_component_params = component_register},
    .mtl_init = component_init,
};
