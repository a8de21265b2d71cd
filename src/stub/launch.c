/* SPDX-License-Identifier: BSD-3-Clause */
/* The environment that `tagwire run` leaves for the ranks, and what a rank makes of it. */
#include "stub/launch.h"

#include "stub/probe.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

const char *tw_launch_get(char *const *env, const char *name)
{
    const size_t length = strlen(name);

    for (; env && *env; env++) {
        if (!strncmp(*env, name, length) && (*env)[length] == '=')
            return *env + length + 1;
    }
    return NULL;
}

bool tw_launch_is_via_mtl(char *const *env)
{
    return !strcmp(tw_launch_get(env, TW_VIA) ?: "", "mtl");
}

bool tw_launch_has_no_device(char *const *env)
{
    return !strcmp(tw_launch_get(env, TW_VIA) ?: "", TW_VIA_FRONT);
}

const char *tw_launch_get_setting(char *const *env, const char *name)
{
    char plain[64], kept[64];

    stpcpy(stpcpy(plain, "UCX_TAGWIRE_"), name);
    stpcpy(stpcpy(kept, TW_FRONT_SETTING_PREFIX), name);
    return tw_launch_get(env, plain)
               ?: tw_launch_has_no_device(env) ? tw_launch_get(env, kept)
                                               : NULL;
}

/* The probe has refused any value that is not a switch, so the first letters are enough. */
bool tw_launch_wants_stats(char *const *env)
{
    const char *value = tw_launch_get_setting(env, "STATS") ?: "";

    value += strspn(value, " \t");
    return (value[0] && strchr("yYtT1", value[0])) || !strncasecmp(value, "on", 2);
}

bool tw_launch_list_names(const char *list, const char *name)
{
    while (*(list += strspn(list, "^, "))) {
        const size_t length = strcspn(list, ", ");

        if (length == strlen(name) && !strncmp(list, name, length))
            return true;
        list += length;
    }
    return false;
}

bool tw_launch_list_admits(const char *list, const char *name)
{
    if (!list || !list[0] || !strcmp(list, "all"))
        return true;
    return tw_launch_list_names(list, name) != (list[0] == '^');
}

static bool has_prefix(const char *entry, const char *prefix)
{
    return !strncasecmp(entry, prefix, strlen(prefix));
}

static bool has_copy(const char *entry)
{
    for (char **copy = environ; *copy; copy++) {
        if (has_prefix(*copy, TW_COPY_PREFIX) && !strcmp(*copy + strlen(TW_COPY_PREFIX), entry))
            return true;
    }
    return false;
}

static bool is_setting(const char *entry)
{
    return has_prefix(entry, "UCX_TAGWIRE_") ||
           (has_prefix(entry, "TAGWIRE_") && !has_prefix(entry, "TAGWIRE_EMU"));
}

/* `tagwire run` has checked each setting that has a copy. Only another one needs the probe. */
void tw_launch_check_later_settings(void)
{
    const char *command = getenv(TW_COMMAND);
    char **entry = environ;

    while (*entry && (!is_setting(*entry) || has_copy(*entry)))
        entry++;

    const int status = *entry && command ? tw_probe_run(command, false) : EXIT_SUCCESS;
    if (status != EXIT_SUCCESS && status != TW_PROBE_NIC)
        exit(status);
}
