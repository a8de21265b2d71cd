/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The component that Open MPI opens. It loads the real one if that was built for this Open MPI.
 * Loading it into another Open MPI would bring in a second set of Open MPI's libraries.
 */
#include <ompi_config.h>

#include <dlfcn.h>
#include <limits.h>
#include <mpi.h>
#include <ompi/mca/mtl/mtl.h>
#include <opal/constants.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern __attribute__((visibility("default"))) mca_mtl_base_component_t mca_mtl_tagwire_component;

static char obstacle[2 * MPI_MAX_LIBRARY_VERSION_STRING];

/* Open MPI's structures differ between series, and between releases of 5.0. It checks neither. */
static bool library_is_as_built(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int major = 0, minor = 0, release = 0, length;

    PMPI_Get_library_version(version, &length);
    sscanf(version, "Open MPI v%d.%d.%d", &major, &minor, &release); /* NOLINT(cert-err34-c) */
    if (major == OMPI_MAJOR_VERSION && minor == OMPI_MINOR_VERSION &&
        (major < 5 || release == OMPI_RELEASE_VERSION))
        return true;
    snprintf(obstacle, sizeof(obstacle),
             "it was built for Open MPI v%d.%d.%d, not %.*s; build Tagwire --with-ompi=DIR",
             OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION,
             (int)strcspn(version, ","), version);
    return false;
}

/* This file may have been opened through a link in one of Open MPI's directories. */
static const mca_mtl_base_component_t *load_real(void)
{
    static const char name[] = "libtagwire_mtl.so";
    char path[PATH_MAX + sizeof(name)] = "/";
    Dl_info self;

    if (dladdr(obstacle, &self) && realpath(self.dli_fname, path))
        memcpy(strrchr(path, '/') + 1, name, sizeof(name));

    void *library = dlopen(path, RTLD_NOW);
    const mca_mtl_base_component_t *real = library ? dlsym(library, "tw_mtl_component") : NULL;

    if (!real)
        snprintf(obstacle, sizeof(obstacle), "%s", dlerror());
    return real;
}

static int entry_register(void)
{
    const mca_mtl_base_component_t *real = library_is_as_built() ? load_real() : NULL;

    if (!real)
        return OPAL_SUCCESS;
    mca_mtl_tagwire_component.mtl_version.mca_query_component =
        real->mtl_version.mca_query_component;
    mca_mtl_tagwire_component.mtl_init = real->mtl_init;
    return real->mtl_version.mca_register_component_params();
}

static int entry_decline(mca_base_module_t **module, int *priority)
{
    const char *rank = getenv("PMIX_RANK");

    if (strstr(getenv("OMPI_MCA_mtl") ?: "", "tagwire") && (!rank || !strcmp(rank, "0")))
        fprintf(stderr, "tagwire: this job runs without the MTL: %s\n", obstacle);
    *module = NULL;
    *priority = 0;
    return OPAL_ERR_NOT_AVAILABLE;
}

mca_mtl_base_component_t mca_mtl_tagwire_component = {
    .mtl_version = {MCA_MTL_BASE_VERSION_2_0_0, .mca_component_name = "tagwire",
                    MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                          OMPI_RELEASE_VERSION),
                    .mca_query_component = entry_decline,
                    .mca_register_component_params = entry_register},
};
