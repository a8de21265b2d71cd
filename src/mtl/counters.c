/* SPDX-License-Identifier: BSD-3-Clause */
/* The MTL's part of the line that --stats prints. */
#include "mtl/counters.h"

#include "uct/neighbours.h"

#include <stdio.h>

TW_NOINLINE void tw_mtl_counters_add_waiting(struct tw_mtl_selector selector)
{
    struct tw_front_counters *counters = &tw_mtl.counters;
    size_t posted = tw_mtl.plugin->activity_of(tw_mtl.main.uct.iface).posted;

    if (tw_mtl_has_two_paths())
        posted += tw_mtl.plugin->activity_of(tw_mtl.neighbours.uct.iface).posted;
    counters->receives++;
    counters->wildcards += selector.pattern != 0;
    counters->posted_max = tw_max(counters->posted_max, posted + tw_mtl.held.count);
}

void tw_mtl_counters_print(void)
{
    char text[TW_COUNTERS_TEXT_MAX];
    struct tw_front_counters counters = tw_mtl.counters;
    char rank[16];

    counters.receives += counters.late + counters.probed;
    counters.unexpected_max = tw_mtl.unexpected.messages.max_count;
    snprintf(rank, sizeof(rank), "%u", OMPI_PROC_MY_NAME->vpid);
    tw_front_counters_format(&counters, rank, "mtl", "openmpi", text);
    tw_mtl.plugin->print_counters(tw_mtl.main.uct.iface, text);
    if (tw_mtl_has_two_paths()) {
        snprintf(text, sizeof(text), TW_NEIGHBOURS_COUNTERS "%s", rank);
        tw_mtl.plugin->print_counters(tw_mtl.neighbours.uct.iface, text);
    }
}
