/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates and connects RC QPs on an hns NIC, over rings that Tagwire owns. */

#include "device/hns/verbs.h"

#include <stdlib.h>
#include <string.h>

#define ACK_TIMEOUT     18 /* 4.096 us << 18, about a second */
#define RETRIES         7
#define RNR_RETRY_EVER  7
#define RNR_TIMER       12 /* 0.64 ms; with credits a receiver always has a buffer */
#define READS_IN_FLIGHT 16

#define RECORDS (HNS_ROCE_QP_CAP_RQ_RECORD_DB | HNS_ROCE_QP_CAP_SQ_RECORD_DB)

struct kernel_qp {
    volatile __le64 *doorbell;
    uint32_t handle;
};

static void ring_doorbell(void *handle, __le64 value)
{
    *((struct kernel_qp *)handle)->doorbell = value;
}

static int modify(struct tw_hns_context *base, struct tw_hns_qp *qp,
                  struct ib_uverbs_modify_qp change, struct tw_error *error)
{
    const struct tw_hns_verbs_context *context = tw_hns_verbs_context_of(base);
    struct ib_uverbs_ex_modify_qp request = {.base = change};
    struct ib_uverbs_ex_modify_qp_resp response;
    struct tw_hns_modify_qp_response mapping;

    request.base.qp_handle = ((struct kernel_qp *)qp->sq.handle)->handle;
    request.base.attr_mask |= IBV_QP_STATE;
    if (tw_uverbs_execute(context->device->fd,
                          (struct tw_uverbs_command){
                              IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_QP,
                              TW_UVERBS_PART(request), TW_UVERBS_PART(response),
                              .driver_response = TW_UVERBS_PART(mapping)}))
        return tw_fail_errno(error, "cannot move QP %#x of %s to state %u", qp->sq.qpn,
                             context->nic->device.name, change.qp_state);
    if (change.qp_state == IBV_QPS_RTR)
        qp->sq.service_level = mapping.maps_dscp ? mapping.priority : change.dest.sl;
    return 0;
}

static size_t qp_size(const struct tw_hns_shape *shape)
{
    return tw_hns_buffer_size(shape) + tw_hns_qp_tail_size(shape);
}

static void free_qp(struct tw_hns_qp *qp)
{
    tw_verbs_ring_free(qp->sq.ring, qp_size(&qp->shape));
    free(qp->sq.handle);
}

void tw_hns_verbs_destroy_qp(struct tw_hns_context *base, struct tw_hns_qp *qp)
{
    struct tw_hns_verbs_context *context = tw_hns_verbs_context_of(base);
    struct ib_uverbs_destroy_qp request = {.qp_handle =
                                               ((struct kernel_qp *)qp->sq.handle)->handle};
    struct ib_uverbs_destroy_qp_resp response;

    tw_uverbs_execute(context->device->fd,
                      (struct tw_uverbs_command){IB_USER_VERBS_CMD_DESTROY_QP,
                                                 .request = TW_UVERBS_PART(request),
                                                 .response = TW_UVERBS_PART(response)});
    free_qp(qp);
}

/* The kernel works out the buffer's layout from the request. AGREES says if it matches ours. */
static int create_kernel_qp(struct tw_hns_verbs_context *context, const struct tw_hns_cq *cq,
                            struct tw_hns_qp *qp, bool *agrees)
{
    const struct tw_hns_shape *shape = &qp->shape;
    struct ib_uverbs_create_qp request = {
        .user_handle = (uintptr_t)qp,
        .pd_handle = context->device->pd,
        .send_cq_handle = tw_hns_verbs_cq_handle(cq),
        .recv_cq_handle = tw_hns_verbs_cq_handle(cq),
        .max_send_wr = shape->sq_depth,
        .max_recv_wr = shape->rq_depth,
        .max_send_sge = shape->send_sges,
        .max_recv_sge = shape->rq_segments,
        .max_inline_data = TW_HNS_WQE_BYTES,
        .qp_type = IBV_QPT_RC,
    };
    struct ib_uverbs_create_qp_resp response;
    struct hns_roce_ib_create_qp rings = {
        .buf_addr = (uintptr_t)qp->sq.ring,
        .db_addr = (uintptr_t)qp->rq.record,
        .log_sq_bb_count = __builtin_ctz(shape->sq_depth),
        .log_sq_stride = TW_HNS_LOG_WQE_SIZE,
        .sdb_addr = (uintptr_t)qp->sq.record,
    };
    struct hns_roce_ib_create_qp_resp grant;

    if (tw_uverbs_execute(context->device->fd,
                          (struct tw_uverbs_command){IB_USER_VERBS_CMD_CREATE_QP,
                                                     TW_UVERBS_PART(request),
                                                     TW_UVERBS_PART(response),
                                                     TW_UVERBS_PART(rings), TW_UVERBS_PART(grant)}))
        return -1;
    ((struct kernel_qp *)qp->sq.handle)->handle = response.qp_handle;
    qp->sq.qpn = response.qpn;
    *agrees = (grant.cap_flags & RECORDS) == RECORDS && response.max_recv_wr == shape->rq_depth &&
              response.max_recv_sge == shape->rq_segments &&
              response.max_send_sge == shape->send_sges &&
              response.max_inline_data >= TW_HNS_WQE_BYTES;
    return 0;
}

static int initialize(struct tw_hns_context *base, struct tw_hns_qp *qp, bool agrees,
                      struct tw_error *error)
{
    const struct tw_verbs_nic *nic = tw_hns_verbs_context_of(base)->nic;
    const struct ib_uverbs_modify_qp change = {
        .qp_state = IBV_QPS_INIT,
        .attr_mask = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        .port_num = nic->port.number,
        .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                           (base->has_atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0),
    };

    if (!agrees)
        return tw_fail(error, EOPNOTSUPP,
                       "the kernel driver of %s sizes a QP in a way that Tagwire does not know, or "
                       "grants it no doorbell records",
                       nic->device.name);
    return modify(base, qp, change, error);
}

int tw_hns_verbs_create_qp(struct tw_hns_context *base, const struct tw_hns_shape *shape,
                           struct tw_hns_cq *cq, struct tw_hns_qp *qp, struct tw_error *error)
{
    struct tw_hns_verbs_context *context = tw_hns_verbs_context_of(base);
    struct kernel_qp *kernel = malloc(sizeof(*kernel));
    void *ring = kernel ? tw_verbs_ring_alloc(&context->nic->locality, qp_size(shape)) : NULL;
    bool agrees = false;

    if (!ring) {
        free(kernel);
        return tw_fail_errno(error, "cannot allocate a QP");
    }
    tw_hns_qp_init(qp, shape, ring, (char *)ring + tw_hns_buffer_size(shape));
    kernel->doorbell = tw_hns_verbs_doorbell(context->device);
    qp->sq.doorbell = ring_doorbell;
    qp->sq.handle = kernel;
    if (create_kernel_qp(context, cq, qp, &agrees)) {
        tw_error_set_pinning(error, "cannot create a QP on %s", context->nic->device.name);
        free_qp(qp);
        return -1;
    }
    if (initialize(base, qp, agrees, error)) {
        tw_hns_verbs_destroy_qp(base, qp);
        return -1;
    }
    return 0;
}

static struct ib_uverbs_qp_dest destination(struct ibv_ah_attr path)
{
    struct ib_uverbs_qp_dest dest = {
        .flow_label = path.grh.flow_label,
        .sgid_index = path.grh.sgid_index,
        .hop_limit = path.grh.hop_limit,
        .traffic_class = path.grh.traffic_class,
        .sl = path.sl,
        .is_global = path.is_global,
        .port_num = path.port_num,
    };

    memcpy(dest.dgid, &path.grh.dgid, sizeof(dest.dgid));
    return dest;
}

int tw_hns_verbs_connect_qp(struct tw_hns_context *base, struct tw_hns_qp *qp,
                            const struct tw_hns_path *path, struct tw_error *error)
{
    const struct tw_verbs_nic *nic = tw_hns_verbs_context_of(base)->nic;
    /* Without a flow label the kernel derives one from the two QP numbers. */
    const struct ib_uverbs_modify_qp to_receive = {
        .qp_state = IBV_QPS_RTR,
        .attr_mask = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
        .dest = destination(tw_verbs_port_path(&nic->port, 0, &path->gid, 0)),
        .path_mtu = path->mtu,
        .dest_qp_num = path->qpn,
        .max_dest_rd_atomic = tw_min(nic->attr.max_qp_rd_atom, READS_IN_FLIGHT),
        .min_rnr_timer = RNR_TIMER,
    };
    const struct ib_uverbs_modify_qp to_send = {
        .qp_state = IBV_QPS_RTS,
        .attr_mask = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                     IBV_QP_MAX_QP_RD_ATOMIC,
        .timeout = ACK_TIMEOUT,
        .retry_cnt = RETRIES,
        .rnr_retry = RNR_RETRY_EVER,
        .max_rd_atomic = tw_min(nic->attr.max_qp_init_rd_atom, READS_IN_FLIGHT),
    };

    return modify(base, qp, to_receive, error) || modify(base, qp, to_send, error) ? -1 : 0;
}

int tw_hns_verbs_flush_qp(struct tw_hns_context *base, struct tw_hns_qp *qp, struct tw_error *error)
{
    return modify(base, qp, (struct ib_uverbs_modify_qp){.qp_state = IBV_QPS_ERR}, error);
}
