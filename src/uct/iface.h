/* SPDX-License-Identifier: BSD-3-Clause */
/* The uct_iface: UCX's base object with a transport behind it. */
#pragma once

#include "proto/transport.h"
#include "uct/md.h"

struct tw_iface {
    uct_base_iface_t base;
    struct tw_transport *transport;
    /* It gave out its address or made an endpoint. UCP opens others just for their attributes. */
    bool used;
    bool has_printed_counters;
};

static inline struct tw_iface *tw_iface_of(uct_iface_h iface)
{
    return (struct tw_iface *)iface;
}

static inline struct tw_md *tw_iface_md(uct_iface_h iface)
{
    return tw_md_of(tw_iface_of(iface)->base.md);
}

ucs_status_t tw_iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                           const uct_iface_config_t *config, uct_iface_h *result);
bool tw_iface_is_for_ucp(const uct_iface_params_t *params);
/* Also notes whether the memory domain serves UCP. */
struct tw_callbacks tw_iface_callbacks(struct tw_iface *iface, const uct_iface_params_t *params);
/* Does nothing without the setting STATS, or a second time. */
void tw_iface_print_counters(uct_iface_h handle, const char *end);
ucs_status_t tw_iface_query(uct_iface_h handle, uct_iface_attr_t *attr);
ucs_status_t tw_iface_estimate(uct_iface_h iface, struct tw_abi_perf_attr *attr);
