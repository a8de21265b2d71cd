/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The cost figures for a device within a host and for one on a network.
 * They steer UCP, and are not measurements.
 */

#include "uct/costs.h"

/* UCP drops the tag lane if another transport is quicker: its sm claims 80 ns and 10 ns. */
static const struct tw_costs host_local = {
    .latency = 70e-9,
    .overhead = 10e-9,
    .bandwidth = 16e9,
    /*
     * Zero-copy costs a completion and often a system call: at eager sizes, copies are faster.
     * Registering is nearly free, but before 1.16 UCP places that threshold by this figure alone.
     */
    .zcopy_start = 1.5e-6,
    .registration = {.c = 1.1e-6, .m = 0},
};

/* Estimates for a 100 Gb/s port, with registrations that mostly come from a cache. */
static const struct tw_costs network = {
    .latency = 600e-9,
    .overhead = 40e-9,
    .bandwidth = 11.5e9,
    .registration = {.c = 180e-9, .m = 0},
};

const struct tw_costs *tw_costs_of(const struct tw_device *device)
{
    return device->capabilities.is_host_local ? &host_local : &network;
}
