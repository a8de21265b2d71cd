/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A process's neighbours are the processes of its user, host and namespaces: those that shared
 * memory reaches. Through a real NIC their messages would cross PCIe twice.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Ends the second line of counters, which the MTL prints for their software NIC. A rank follows. */
#define TW_NEIGHBOURS_COUNTERS " neighbours_of="

/* Whether the user has chosen the device, and not left that to "auto". */
static inline bool tw_device_is_named(void)
{
    char word[8];

    return sscanf(getenv("UCX_TAGWIRE_DEVICE") ?: "", "%7s", word) == 1 &&
           strcasecmp(word, "auto") != 0;
}

/*
 * Whether a process on a real NIC should reach its neighbours through shared memory. One that is
 * alone does not, so that the NIC matches its wildcards too. Nor does a job on one host that has
 * named the NIC, which would leave that nothing to carry.
 */
static inline bool tw_neighbours_need_shared_memory(bool is_alone, bool has_one_host)
{
    return !is_alone && !(has_one_host && tw_device_is_named());
}
