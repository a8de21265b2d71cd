/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings that make UCX and the MPI libraries use Tagwire. */
#include "config.h"

#include "cli/settings.h"

#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/paths.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum tw_setting_kind {
    TW_DEFAULT, /* set only when the user has not */
    TW_FORCED,  /* any other value would take the job off Tagwire */
};

static const struct tw_setting {
    const char *via; /* NULL for every route */
    enum tw_setting_kind kind;
    const char *name;
    const char *value;
} tw_settings[] = {
    /* From 1.16, UCP gives its software rendezvous a bonus that beats the offloaded one. */
    {NULL, TW_DEFAULT, "UCX_RNDV_PERF_DIFF", "0"},
    {"ucx", TW_FORCED, "OMPI_MCA_pml", "ucx"},
    /*
     * Open MPI's pml ucx steps aside unless it sees a transport from this list. Its list of devices
     * stays as it is: a match there would also give Open MPI 5's windows to osc ucx.
     */
    {NULL, TW_DEFAULT, "OMPI_MCA_pml_ucx_tls", "any"},
    /* Where the MTL stands aside, pml ucx (at priority 19) comes next, and then ob1. */
    {"mtl", TW_FORCED, "OMPI_MCA_pml", "^none"},
    {"mtl", TW_DEFAULT, "OMPI_MCA_pml_ob1_priority", "18"},
    {"mtl", TW_FORCED, "OMPI_MCA_mtl", "tagwire"},
    {0},
};

static const char *find_via(const char *name)
{
    if (!strcasecmp(name, "ucx"))
        return "ucx";
    if (!strcasecmp(name, "mtl"))
        return "mtl";
    tw_cli_fail(TW_EXIT_USAGE, "bad value '%s' for --via; valid values: ucx mtl", name);
}

static bool setting_applies(const struct tw_setting *setting, const char *via)
{
    return !setting->via || !strcmp(setting->via, via);
}

/* Puts the MTL's directory on Open MPI's search path, which a value here replaces as a whole. */
static void offer_mtl(void)
{
#ifdef TW_MTL_MISSING
    tw_cli_fail(EXIT_FAILURE, "this build has no MTL: %s", TW_MTL_MISSING);
#else
    /* Open MPI 5's mpirun hands the shorter name on to PMIx, which complains of each file there. */
    static const char name[] = "OMPI_MCA_opal_mca_base_component_path";
    const char *others = getenv(name) ?: getenv("OMPI_MCA_mca_base_component_path") ?: "SYSTEM_DEFAULT:USER_DEFAULT";
    char *directory = tw_paths_library("mca_mtl_tagwire.so");

    strrchr(directory, '/')[0] = '\0';

    char *first = tw_cli_format("%s:", directory);
    char *path = tw_cli_format("%s%s", tw_cli_starts_with(others, first) ? "" : first, others);

    tw_environment_set(name, path);
    free(path);
    free(first);
    free(directory);
#endif
}

void tw_cli_settings_apply(const char *via)
{
    via = find_via(via);
    tw_environment_set(TW_VIA, via);
    if (!strcmp(via, "mtl"))
        offer_mtl();

    for (const struct tw_setting *setting = tw_settings; setting->name; setting++) {
        if (!setting_applies(setting, via))
            continue;
        if (setting->kind == TW_FORCED)
            tw_environment_set(setting->name, setting->value);
        else
            tw_environment_set_default(setting->name, setting->value);
    }
}

void tw_cli_settings_check(void)
{
    const char *via = getenv(TW_VIA) ?: "";

    for (const struct tw_setting *setting = tw_settings; setting->name; setting++) {
        const char *value = getenv(setting->name) ?: "";
        if (setting->kind == TW_FORCED && setting_applies(setting, via) &&
            strcmp(value, setting->value) != 0)
            tw_cli_fail(TW_EXIT_USAGE, "%s is '%s' in the ranks, but Tagwire needs '%s'",
                        setting->name, value, setting->value);
    }
}
