/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire probe`: tries the settings and the device, so that a job fails before it starts. */
#include "config.h"

#include "base/compiler.h"
#include "cli/cli.h"
#include "cli/contact.h"
#include "cli/transport.h"
#include "stub/launch.h"
#include "stub/probe.h"
#include "uct/md.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <ucs/config/parser.h>
#include <unistd.h>

#define SETTING_PREFIX "UCX_TAGWIRE_"

static void print_names(FILE *stream, const char *prefix, const ucs_config_field_t *field)
{
    for (; field->name; field++) {
        char *name = tw_cli_format("%s%s", prefix, field->name);
        if (field->parser.read == ucs_config_sscanf_table)
            print_names(stream, name, field->parser.arg);
        else if (field->offset != UCS_CONFIG_DEPRECATED_FIELD_OFFSET)
            fprintf(stream, "%s ", name);
        free(name);
    }
}

/* Returns the names of the plugin's settings, each between spaces. */
static char *list_settings(void)
{
    ucs_config_global_list_entry_t *entry;
    char *names;
    size_t size;
    FILE *stream = open_memstream(&names, &size);

    tw_cli_require_memory(stream);
    fputc(' ', stream);
    ucs_list_for_each (entry, &ucs_config_global_list, list) {
        char *prefix = tw_cli_format(UCS_DEFAULT_ENV_PREFIX "%s", entry->prefix ?: "");
        if (tw_cli_starts_with(prefix, SETTING_PREFIX))
            print_names(stream, prefix, entry->table);
        free(prefix);
    }
    fclose(stream);
    return names;
}

static bool is_listed(const char *list, const char *prefix, const char *name)
{
    char *word = tw_cli_format(" %s%s ", prefix, name);
    bool found = strstr(list, word) != NULL;

    free(word);
    return found;
}

/* UCX only warns about a name that it does not know, and only once the job is running. */
static void check_names(void)
{
    char *valid = list_settings();

    for (char **entry = environ; *entry; entry++) {
        char *name = tw_cli_format("%.*s", (int)strcspn(*entry, "="), *entry);

        if (is_listed(valid, UCS_DEFAULT_ENV_PREFIX, name))
            tw_cli_fail(TW_EXIT_USAGE, "unknown setting %s; its name is %s%s", name,
                        UCS_DEFAULT_ENV_PREFIX, name);
        if (!strncasecmp(name, SETTING_PREFIX, strlen(SETTING_PREFIX)) &&
            !is_listed(valid, "", name))
            tw_cli_fail(TW_EXIT_USAGE, "unknown setting %s; valid settings:%.*s", name,
                        (int)strlen(valid) - 1, valid);
        free(name);
    }
    free(valid);
}

/* The plugin reads its settings when asked for its domains, and names a bad one. */
static void check_values(uct_component_h component)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT};

    if (uct_component_query(component, &attr) != UCS_OK)
        tw_cli_fail(EXIT_FAILURE, "cannot open the device with these settings");
}

/* This happens when LD_LIBRARY_PATH leads to the UCX of another MPI. */
static bool runs_another_ucx(void)
{
    void *ucp = dlopen("libucp.so.0", RTLD_LAZY);
    __typeof__(ucp_get_version) *get_version = ucp ? dlsym(ucp, "ucp_get_version") : NULL;
    unsigned major, minor = TW_UCX_MINOR, release;

    if (get_version)
        get_version(&major, &minor, &release);
    return minor != TW_UCX_MINOR;
}

int tw_probe_main(int argc, char **argv TW_UNUSED)
{
    /* The job can run without Tagwire, and will say so. */
    if (runs_another_ucx())
        return EXIT_SUCCESS;

    const bool has_device = strcmp(getenv(TW_VIA) ?: "", TW_VIA_FRONT) != 0;

    /* With no device, the plugin is loaded here only to check the settings. */
    if (!has_device) {
        unsetenv(TW_VIA);
        setenv(SETTING_PREFIX "DEVICE", "soft-mlx5", true);
    }

    uct_component_h component = tw_cli_transport_load();
    struct tw_client transport;

    check_names();
    check_values(component);
    if (!has_device)
        return EXIT_SUCCESS;

    setenv(SETTING_PREFIX "STATS", "n", true); /* only the job's counters are of interest */
    tw_cli_transport_open(&transport, NULL);

    const bool is_real = !tw_md_of(transport.md)->device->capabilities.is_host_local;

    tw_client_close(&transport);
    if (!is_real)
        return EXIT_SUCCESS;
    return argc > 1 ? tw_contact_make() : TW_PROBE_NIC; /* the option is --traffic */
}
