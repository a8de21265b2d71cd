/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports errors through UCX's log. */
#pragma once

#include <stdint.h>
#include <ucs/debug/log_def.h>

#define tw_log_error(format, ...) ucs_error("tagwire: " format, ##__VA_ARGS__)

/* For a CQE with an error, which is reported in other ways too. Repeats are left out. */
static inline void tw_log_syndrome(const char *what, uint8_t syndrome, uint8_t vendor_syndrome)
{
    static _Thread_local uint8_t last[2];

    if (last[0] != syndrome || last[1] != vendor_syndrome)
        ucs_diag("tagwire: %s has failed with syndrome %#x, vendor syndrome %#x", what, syndrome,
                 vendor_syndrome);
    last[0] = syndrome;
    last[1] = vendor_syndrome;
}
