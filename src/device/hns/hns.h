/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The calls that create hns queues. soft.c implements them on the software NIC, and the other
 * files of this folder on a real one. Only this header is for the layers above.
 */
#pragma once

#include "device/device.h"
#include "hw/hns/cq.h"
#include "hw/hns/qp.h"

#include <infiniband/verbs.h>

/* One iface's share of a device. */
struct tw_hns_context {
    const struct tw_hns_context_ops *ops;
    union ibv_gid gid; /* on a verbs device, also the port's IP address */
    enum ibv_mtu mtu;
    unsigned interface; /* the index of the port's network interface */
    bool rq_inline;
    bool has_atomics;
    uint32_t max_cq_depth;
    /*
     * 0 for a NIC that works by itself. One that works only during calls holds this much for a peer
     * that makes none; a WQE beyond that, or behind one that awaits an answer, waits for a call.
     */
    uint32_t path_bytes;
    uint32_t path_messages;
    int event_fd;      /* readable after an event that arm asked for */
    int fault_fd;      /* readable once the device has failed, or -1 */
    const char *fault; /* set once the device has failed for good, by step */
};

struct tw_hns_path {
    union ibv_gid gid;
    uint32_t qpn;
    enum ibv_mtu mtu;
};

/*
 * Creating calls return 0, or -1 with the cause and nothing to undo. Depths are powers of two.
 * Calls from create_cq on must not overlap one another, but while one thread uses the queues,
 * another may create new ones and connect them.
 */
struct tw_hns_context_ops {
    void (*close)(struct tw_hns_context *context);

    /* Comes before each poll of the CQs. True if the device did work on this core. */
    bool (*step)(struct tw_hns_context *context);
    /* Asks for an event at the next CQE in any of the CQs. False: do not sleep yet. */
    bool (*arm)(struct tw_hns_context *context, struct tw_hns_cq *cqs, unsigned count);
    /* May be NULL. Says why a connected QP would get no answer, where the device can tell. */
    int (*reach)(struct tw_hns_context *context, const struct tw_hns_qp *qp,
                 struct tw_error *error);
    /* Moves the QP to ERR, which flushes what has been posted so far and nothing later. */
    int (*flush_qp)(struct tw_hns_context *context, struct tw_hns_qp *qp, struct tw_error *error);

    int (*create_cq)(struct tw_hns_context *context, uint32_t depth, struct tw_hns_cq *cq,
                     struct tw_error *error);
    void (*destroy_cq)(struct tw_hns_context *context, struct tw_hns_cq *cq);

    /* An RC QP in INIT, which takes receives. */
    int (*create_qp)(struct tw_hns_context *context, const struct tw_hns_shape *shape,
                     struct tw_hns_cq *cq, struct tw_hns_qp *qp, struct tw_error *error);
    /* Takes it to RTS. After a failure it can only be destroyed. */
    int (*connect_qp)(struct tw_hns_context *context, struct tw_hns_qp *qp,
                      const struct tw_hns_path *path, struct tw_error *error);
    /* Its CQEs stay in the CQ. */
    void (*destroy_qp)(struct tw_hns_context *context, struct tw_hns_qp *qp);
};

struct tw_hns_device {
    struct tw_device base;
    bool asks_rq_inline;
    bool rq_inline; /* asked for, and granted */
    struct tw_hns_context *(*open_context)(struct tw_hns_device *device, struct tw_error *error);
};

static inline void tw_hns_describe(struct tw_device *base, FILE *out)
{
    const struct tw_hns_device *device = tw_container_of(base, struct tw_hns_device, base);

    fprintf(out, "  tag matching: by the host\n  RQ inline: %s\n",
            device->rq_inline        ? "on"
            : device->asks_rq_inline ? "off, because the device does not grant it"
                                     : "off, by UCX_TAGWIRE_RQ_INLINE");
}
