/* SPDX-License-Identifier: BSD-3-Clause */
/* Changes the environment, remembers what was changed, and carries it to ranks on other hosts. */
#include "cli/environment.h"

#include "base/compiler.h"
#include "cli/cli.h"
#include "cli/paths.h"
#include "stub/launch.h"

#include <argz.h>
#include <envz.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AGENT_SUFFIX " rank"

/* The variables that `tagwire env` prints, as an envz vector. */
static char *marked;
static size_t marked_size;

void tw_environment_set(const char *name, const char *value)
{
    if (envz_add(&marked, &marked_size, name, value) || setenv(name, value, true))
        tw_cli_fail(EXIT_FAILURE, "cannot set %s: %m", name);
}

void tw_environment_set_default(const char *name, const char *value)
{
    const char *current = getenv(name);

    tw_environment_set(name, current ? current : value);
}

void tw_environment_print(void)
{
    for (const char *entry = NULL; (entry = argz_next(marked, marked_size, entry));) {
        const char *value = strchr(entry, '=') + 1;

        printf("export %.*s", (int)(value - entry), entry);
        tw_cli_print_quoted(stdout, value);
        putchar('\n');
    }
}

bool tw_environment_preload_stub(void)
{
    const char *current = getenv("LD_PRELOAD") ?: "";
    char *libraries = tw_cli_format("%s", current);
    char *stub = tw_paths_library(TW_STUB_NAME);
    char *list = NULL;
    size_t size = 0;

    for (char *rest = libraries, *library; (library = strsep(&rest, " :"));) {
        if (library[0] && strcmp(basename(library), TW_STUB_NAME) != 0)
            tw_cli_require_memory(argz_add(&list, &size, library) == 0);
    }
    tw_cli_require_memory(argz_add(&list, &size, stub) == 0);
    argz_stringify(list, size, ':');

    bool changed = strcmp(list, current) != 0;
    tw_environment_set("LD_PRELOAD", list);
    free(list);
    free(stub);
    free(libraries);
    return changed;
}

/* Calls VISIT for each variable that starts with PREFIX. It may change the environment. */
static void visit_variables(const char *prefix, void (*visit)(const char *name, const char *value))
{
    char *snapshot;
    size_t size;

    tw_cli_require_memory(argz_create(environ, &snapshot, &size) == 0);
    for (char *entry = NULL; (entry = argz_next(snapshot, size, entry));) {
        char *equals = strchr(entry, '=');
        if (!equals || !tw_cli_starts_with(entry, prefix))
            continue;
        *equals = '\0';
        visit(entry, equals + 1);
        *equals = '=';
    }
    free(snapshot);
}

static void drop_copy(const char *name, const char *value TW_UNUSED)
{
    unsetenv(name);
}

static void make_copy(const char *name, const char *value)
{
    char *copy = tw_cli_format(TW_COPY_PREFIX "%s", name);

    tw_environment_set(copy, value);
    free(copy);
}

static void use_copy(const char *name, const char *value)
{
    tw_environment_set_default(name + strlen(TW_COPY_PREFIX), value);
}

static void hide_setting(const char *name, const char *value)
{
    char *kept = tw_cli_format(TW_FRONT_SETTING_PREFIX "%s", name + strlen("UCX_TAGWIRE_"));

    tw_environment_set(kept, value);
    envz_remove(&marked, &marked_size, name);
    unsetenv(name);
    free(kept);
}

void tw_environment_hide_settings(void)
{
    visit_variables("UCX_TAGWIRE_", hide_setting);
}

/*
 * An agent is a command that mpirun puts in front of each rank. The user's own goes after
 * `tagwire rank`. One that an earlier `tagwire env` has left is replaced.
 */
static void set_agent(const char *name)
{
    const char *others = getenv(name) ?: "";
    const char *first_word_end = strchrnul(others, ' ');

    if (tw_cli_starts_with(first_word_end, AGENT_SUFFIX))
        others = first_word_end + strlen(AGENT_SUFFIX);
    others += strspn(others, " ");

    char *agent =
        tw_cli_format("%s" AGENT_SUFFIX "%s%s", tw_paths_command(), *others ? " " : "", others);
    tw_environment_set(name, agent);
    free(agent);
}

void tw_environment_forward(void)
{
    set_agent("OMPI_MCA_orte_fork_agent");      /* Open MPI 4 */
    set_agent("PRTE_MCA_odls_base_exec_agent"); /* Open MPI 5 */

    visit_variables(TW_COPY_PREFIX, drop_copy);
    visit_variables("UCX_", make_copy);
    visit_variables("TAGWIRE_", make_copy);
    visit_variables("LD_PRELOAD=", make_copy);
}

void tw_environment_restore(void)
{
    visit_variables(TW_COPY_PREFIX, use_copy);
}
