/* SPDX-License-Identifier: BSD-3-Clause */
/* What Tagwire tells UCP of its speed. UCP picks lanes and protocol thresholds by it. */
#pragma once

#include "device/device.h"

#include <ucs/datastruct/linear_func.h>

/* In seconds and bytes. */
struct tw_costs {
    double latency;
    double overhead;
    double bandwidth;
    double zcopy_start; /* what a zero-copy call costs beyond the overhead */
    ucs_linear_func_t registration;
};

const struct tw_costs *tw_costs_of(const struct tw_device *device);
