/* SPDX-License-Identifier: BSD-3-Clause */
/* `tagwire-helper`: the subcommands that open the transport. Only `tagwire` runs it. */
#include "base/compiler.h"
#include "cli/cli.h"

#include <string.h>

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*main)(int argc, char **argv);
    } commands[] = {
        {"info", tw_info_main},
        {"check", tw_check_main},
        {"bench-list", tw_bench_list_main},
        {"probe", tw_probe_main},
    };

    for (size_t i = 0; argc > 1 && i < TW_COUNT(commands); i++) {
        if (!strcmp(commands[i].name, argv[1]))
            return commands[i].main(argc - 1, argv + 1);
    }
    tw_cli_fail(TW_EXIT_USAGE, "this program is for `tagwire` to call");
}
