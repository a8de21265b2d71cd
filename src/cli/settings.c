/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings that make UCX and the MPI libraries use Tagwire. */
#include "config.h"

#include "cli/settings.h"

#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/paths.h"
#include "stub/launch.h"
#include "stub/ompi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum tw_setting_kind {
    TW_DEFAULT, /* set only when the user has not */
    TW_FORCED,  /* a site's default would take the job off Tagwire */
};

static const struct tw_setting {
    const char *via; /* NULL for every route */
    enum tw_setting_kind kind;
    const char *name;
    const char *value;
} tw_settings[] = {
    /* From 1.16, UCP gives its software rendezvous a bonus that beats the offloaded one. */
    {"ucx", TW_DEFAULT, "UCX_RNDV_PERF_DIFF", "0"},
    {"mtl", TW_DEFAULT, "UCX_RNDV_PERF_DIFF", "0"},
    {NULL, TW_DEFAULT, TW_OMPI_OB1_PRIORITY, TW_OMPI_BELOW_UCX},
    {NULL, TW_DEFAULT, TW_OMPI_UCX_TLS, TW_OMPI_ANY_TLS},
    {"ucx", TW_FORCED, TW_OMPI_PML, TW_OMPI_PML_VIA_UCX},
    {TW_VIA_FRONT, TW_FORCED, TW_OMPI_PML, TW_OMPI_PML_VIA_UCX},
    {"mtl", TW_FORCED, TW_OMPI_PML, TW_OMPI_PML_VIA_MTL},
    {"mtl", TW_FORCED, TW_OMPI_MTL, TW_OMPI_OUR_MTL},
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

/*
 * Puts the MTL's directory on Open MPI's search path.
 * Setting it drops the default, so that follows.
 */
static bool offer_mtl(void)
{
#ifdef TW_MTL_MISSING
    fprintf(stderr, "tagwire: going through UCX, since this build has no MTL: %s\n",
            TW_MTL_MISSING);
    return false;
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
    return true;
#endif
}

bool tw_cli_has_no_device(void)
{
    char word[8], more;

    return sscanf(getenv("UCX_TAGWIRE_DEVICE") ?: "", "%7s %c", word, &more) == 1 &&
           !strcasecmp(word, "none");
}

void tw_cli_settings_apply(const char *via)
{
    via = find_via(via);
    if (tw_cli_has_no_device()) {
        if (!strcmp(via, "mtl"))
            tw_cli_fail(TW_EXIT_USAGE,
                        "--via mtl needs a device, so it cannot go with --device none");
        via = TW_VIA_FRONT;
    }
    if (!strcmp(via, "mtl") && !offer_mtl())
        via = "ucx";
    tw_environment_set(TW_VIA, via);
    tw_environment_set(TW_COMMAND, tw_paths_command());

    for (const struct tw_setting *setting = tw_settings; setting->name; setting++) {
        if (!setting_applies(setting, via))
            continue;
        if (setting->kind == TW_FORCED)
            tw_environment_set(setting->name, setting->value);
        else
            tw_environment_set_default(setting->name, setting->value);
    }
}
