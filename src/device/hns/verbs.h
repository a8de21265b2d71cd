/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hns family among verbs NICs.
 *
 * libhns shows no rings, and whether it asks for RQ inline depends on its version. So libibverbs
 * only finds and describes the port, and Tagwire opens a kernel context of its own beside it.
 */
#pragma once

#include "device/hns/hns.h"
#include "device/hns/uverbs.h"
#include "device/verbs.h"
#include "hw/hns/abi.h"

struct tw_hns_verbs_device {
    struct tw_hns_device base;
    int fd;
    int async_fd;
    bool is_watched;
    bool has_pd;
    uint32_t pd;
    char *doorbell_page;
};

struct tw_hns_verbs_context {
    struct tw_hns_context base;
    struct tw_hns_verbs_device *device;
    struct tw_verbs_nic *nic;
};

static inline struct tw_hns_verbs_context *tw_hns_verbs_context_of(struct tw_hns_context *context)
{
    return tw_container_of(context, struct tw_hns_verbs_context, base);
}

static inline volatile __le64 *tw_hns_verbs_doorbell(const struct tw_hns_verbs_device *device)
{
    return (__le64 *)(device->doorbell_page + TW_HNS_DOORBELL_OFFSET);
}

/* verbs_context.c */
struct tw_hns_context *tw_hns_verbs_open_context(struct tw_hns_device *device,
                                                 struct tw_error *error);
uint32_t tw_hns_verbs_cq_handle(const struct tw_hns_cq *cq);

/* verbs_qp.c */
int tw_hns_verbs_create_qp(struct tw_hns_context *base, const struct tw_hns_shape *shape,
                           struct tw_hns_cq *cq, struct tw_hns_qp *qp, struct tw_error *error);
int tw_hns_verbs_connect_qp(struct tw_hns_context *base, struct tw_hns_qp *qp,
                            const struct tw_hns_path *path, struct tw_error *error);
int tw_hns_verbs_flush_qp(struct tw_hns_context *base, struct tw_hns_qp *qp,
                          struct tw_error *error);
void tw_hns_verbs_destroy_qp(struct tw_hns_context *base, struct tw_hns_qp *qp);
