/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of `tagwire check --report` that are no trials: the hosts, and the syndromes. */
#include "config.h"

#include "cli/check/report.h"

#include "base/compiler.h"
#include "cli/cli.h"
#include "cli/survey.h"
#include "port/wire.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <ucs/config/global_opts.h>
#include <unistd.h>

static char *syndromes;

/* rdma-core tells its release only by the name of the file, as in libibverbs.so.1.14.44.0. */
static void print_verbs_library(FILE *out)
{
    char path[PATH_MAX];
    void *handle = dlopen("libibverbs.so.1", RTLD_LAZY);
    struct link_map *library;

    if (handle && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0 && realpath(library->l_name, path))
        fprintf(out, "  rdma-core: %s\n", basename(path));
}

static void print_system(FILE *out)
{
    struct utsname system;

    uname(&system);
    fprintf(out, "  name: %s\n", system.nodename);
    fprintf(out, "  Tagwire: " PACKAGE_VERSION " for UCX " TW_UCX_VERSION ", wire version %d\n",
            TW_WIRE_VERSION);
    print_verbs_library(out);
    fprintf(out, "  kernel: %s on %s, with pages of %d bytes and cache lines of %ld\n",
            system.release, system.machine, getpagesize(), sysconf(_SC_LEVEL1_DCACHE_LINESIZE));
    for (char **entry = environ; *entry; entry++) {
        if (tw_cli_starts_with(*entry, TW_REPORT_SETTINGS) ||
            tw_cli_starts_with(*entry, "TAGWIRE_EMU_"))
            fprintf(out, "  setting: %s\n", *entry);
    }
}

char *tw_report_describe_host(void)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    tw_cli_require_memory(out);
    print_system(out);
    tw_survey_print_all(out);
    tw_cli_require_memory(fclose(out) == 0);
    return text;
}

void tw_report_show_syndromes(void)
{
    ucs_global_opts.log_component.log_level =
        tw_max(ucs_global_opts.log_component.log_level, UCS_LOG_LEVEL_DIAG);
}

const char *tw_report_syndromes(void)
{
    return syndromes ?: "";
}

/* A ConnectX's errors have a syndrome, and a hip08's a status. UCX's lines start with a time. */
void tw_report_note_syndromes(const char *output)
{
    static const char start[] = "tagwire: ";

    for (const char *at = output; (at = strstr(at, start));) {
        at += strlen(start);

        char *line = tw_cli_format("  %.*s\n", (int)strcspn(at, "\n"), at);

        if ((strstr(line, "syndrome 0") || strstr(line, "status 0x")) &&
            !strstr(tw_report_syndromes(), line)) {
            char *all = tw_cli_format("%s%s", tw_report_syndromes(), line);

            free(syndromes);
            syndromes = all;
        }
        free(line);
    }
}
