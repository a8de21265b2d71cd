/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether the MTL takes this job, or leaves it to another of Open MPI's pmls. */
#include "mtl/choice.h"

#include "mtl/hosts.h"
#include "mtl/mtl.h"

#include <ompi/mca/bml/base/base.h>
#include <ompi/mca/pml/base/base.h>
#include <ompi/runtime/mpiruntime.h>

#if OMPI_MAJOR_VERSION >= 5
#include <opal/mca/accelerator/base/base.h>
#else
#include <opal/runtime/opal_params.h>
#endif

#define STANDS_ASIDE "this job runs without the MTL: "

/* Open MPI is trying the pmls on this list in turn, pml/cm first. It skips an empty slot. */
static void drop_pml(const char *name)
{
    for (int i = 0; i < opal_pointer_array_get_size(&mca_pml_base_pml); i++) {
        char *candidate = opal_pointer_array_get_item(&mca_pml_base_pml, i);

        if (candidate && !strcmp(candidate, name)) {
            opal_pointer_array_set_item(&mca_pml_base_pml, i, NULL);
            free(candidate);
        }
    }
}

void tw_mtl_choice_drop_rivals(void)
{
    drop_pml("ob1");
    drop_pml("ucx");
    drop_pml("yalla");
    /* Windows need the byte transports, and Open MPI 5 leaves it to ob1 to start them. */
    mca_bml_base_init(false, opal_using_threads());
}

static bool may_get_gpu_buffers(void)
{
#if OMPI_MAJOR_VERSION >= 5
    return strcmp(opal_accelerator_base_selected_component.base_version.mca_component_name,
                  "null") != 0;
#else
    return OPAL_CUDA_SUPPORT && opal_cuda_support;
#endif
}

bool tw_mtl_choice_takes_job(void)
{
    if (ompi_mpi_state == OMPI_MPI_STATE_NOT_INITIALIZED) {
        tw_mtl_announce(STANDS_ASIDE "only pml ob1 makes communicators from an MPI session");
        drop_pml("ucx");
    } else if (may_get_gpu_buffers()) {
        tw_mtl_announce(STANDS_ASIDE "Open MPI may pass it GPU buffers");
        tw_mtl_job_refuse();
    } else if (!tw_mtl_job_agrees(!tw_mtl.capabilities.is_host_local ||
                                  !tw_mtl_job_has_other_hosts())) {
        tw_mtl_announce(tw_mtl.capabilities.is_host_local
                            ? STANDS_ASIDE "it has several hosts, and a software device serves one"
                            : STANDS_ASIDE "a host has a GPU, or no NIC that is known to work");
    } else {
        return true;
    }
    return false;
}
