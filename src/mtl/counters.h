/* SPDX-License-Identifier: BSD-3-Clause */
/* The MTL's part of the line that --stats prints. */
#pragma once

#include "mtl/mtl.h"

void tw_mtl_counters_add_waiting(struct tw_mtl_selector selector);

/* After a receive has been posted or held. */
TW_INLINE void tw_mtl_count_waiting(struct tw_mtl_selector selector)
{
    if (tw_unlikely(tw_mtl.prints_counters))
        tw_mtl_counters_add_waiting(selector);
}

/* Prints the line, if --stats has asked for it. */
void tw_mtl_counters_print(void);
