/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire emulate`: runs a command with the stand-in for the kernel preloaded. */
#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/paths.h"
#include "emu/settings.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_OPTIONS 32

static void print_help(void)
{
    printf("Usage: tagwire emulate FAMILY [OPTION]... COMMAND [ARGUMENT]...\n"
           "Runs COMMAND and its children with a verbs device, FAMILY_0, on the software NIC.\n"
           "The families: %s.\n\n",
           tw_emu_words_join(tw_emu_family_names));
    for (const struct tw_emu_setting *setting = tw_emu_setting_table; setting->option; setting++) {
        printf("  --%s %-*s%s\n", setting->option, 14 - (int)strlen(setting->option),
               setting->argument ? setting->argument : "", setting->help);
        if (setting->argument && setting->words)
            printf("%19s(%s)\n", "", tw_emu_words_join(setting->words));
    }
    puts("  --help           print this text");
}

/* A list given twice is both lists. */
static void set_variable(const struct tw_emu_setting *setting, const char *value)
{
    const char *before = getenv(setting->variable);
    const bool adds = before && setting->argument && strcmp(setting->argument, "LIST") == 0;
    char *text = tw_cli_format("%s%s%s", adds ? before : "", adds ? "," : "", value);

    tw_environment_set(setting->variable, text);
    free(text);
}

/* Turns options into variables, up to the next other word. */
static void parse_options(int argc, char **argv)
{
    struct option options[MAX_OPTIONS] = {{"help", no_argument, NULL, 'h'}};
    int index;

    for (int i = 0; tw_emu_setting_table[i].option; i++) {
        options[i + 1].name = tw_emu_setting_table[i].option;
        options[i + 1].has_arg = tw_emu_setting_table[i].argument ? required_argument : no_argument;
    }
    for (int option; (option = getopt_long(argc, argv, "+:h", options, &index)) != -1;) {
        if (option == 'h') {
            print_help();
            exit(EXIT_SUCCESS);
        }
        if (option != 0)
            tw_cli_fail_option(option, argv, "the options that its --help lists");
        set_variable(&tw_emu_setting_table[index - 1], optarg ? optarg : "y");
    }
}

static const char *find_family(const char *word)
{
    for (const char *const *name = tw_emu_family_names; word && *name; name++) {
        if (strcasecmp(*name, word) == 0)
            return *name;
    }
    tw_cli_fail(TW_EXIT_USAGE, "`tagwire emulate` needs a family (%s), not '%s'",
                tw_emu_words_join(tw_emu_family_names), word ? word : "");
}

/*
 * UCX turns relaxed ordering on for some CPUs. A put behind a fence then adds an offset to its
 * address, for an indirect key to take away. It does so even if the NIC, like this one, has none.
 */
static void keep_ucx_in_order(const char *family)
{
    if (strcmp(family, "mlx5") == 0)
        tw_environment_set_default("UCX_IB_PCI_RELAXED_ORDERING", "no");
}

static void preload_emulator(const char *family)
{
    char *library = tw_paths_library("libtagwire_emu.so");
    char *trees = tw_paths_library("sysfs");
    char *tree = tw_cli_format("%s/%s", trees, family);
    const char *others = getenv("LD_PRELOAD");
    char *preload = others && *others ? tw_cli_format("%s:%s", others, library) : NULL;
    const char *options = getenv("ASAN_OPTIONS");
    char *sanitizer = tw_cli_format("verify_asan_link_order=0:%s", options ? options : "");

    tw_environment_set("LD_PRELOAD", preload ? preload : library);
    /* The library replaces no allocator, so AddressSanitizer need not come before it. */
    tw_environment_set("ASAN_OPTIONS", sanitizer);
    tw_environment_set("SYSFS_PATH", tree);
    tw_environment_set(TW_EMU_FAMILY_VARIABLE, family);
    free(sanitizer);
    free(preload);
    free(tree);
    free(trees);
    free(library);
}

int tw_emulate_main(int argc, char **argv)
{
    struct tw_emu_settings settings;
    struct tw_error error;

    parse_options(argc, argv);

    const char *family = find_family(argv[optind++]);

    parse_options(argc, argv);
    if (tw_emu_settings_load(&settings, &error))
        tw_cli_fail(TW_EXIT_USAGE, "%s", error.text);
    if (optind == argc)
        tw_cli_fail(TW_EXIT_USAGE,
                    "`tagwire emulate` needs a command, as in: tagwire emulate %s ibv_devinfo",
                    family);
    keep_ucx_in_order(family);
    preload_emulator(family);
    tw_cli_execute(argv + optind);
}
