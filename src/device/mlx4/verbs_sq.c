/* SPDX-License-Identifier: BSD-3-Clause */
/* A ConnectX-3's raw packet QP for sending, and its doorbell. */

#include "device/mlx4/verbs.h"

#include <stdlib.h>

struct sq {
    struct ibv_qp *qp;
    volatile __be32 *doorbell;
    __be32 doorbell_qpn;
};

static void ring_doorbell(void *handle)
{
    const struct sq *sq = handle;

    tw_barrier_to_device(); /* the NIC answers by reading the owner bit */
    *sq->doorbell = sq->doorbell_qpn;
}

int tw_mlx4_verbs_reset_sq(struct tw_mlx4_context *context, struct tw_mlx4_sq *sq,
                           struct tw_error *error)
{
    const struct tw_verbs_nic *nic = tw_mlx4_verbs_of(context)->nic;
    struct ibv_qp *qp = ((struct sq *)sq->handle)->qp;

    if (tw_verbs_failed(
            ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, IBV_QP_STATE)))
        return tw_fail_errno(error, "cannot reset QP %#x of %s", qp->qp_num, nic->device.name);
    tw_mlx4_sq_format(sq);
    return tw_mlx4_verbs_raise(nic, qp, IBV_QPS_RTS, error);
}

/* libmlx4 has told the kernel the sizes, and Tagwire must write the ring by the same ones. */
static int expose(struct tw_mlx4_sq *sq, struct sq *handle, const struct ibv_qp_cap *wanted,
                  struct tw_error *error)
{
    const struct tw_mlx4_sq_size size = tw_mlx4_sq_size_for(IBV_QPT_RAW_PACKET, wanted);
    struct mlx4dv_qp exposed = {0};

    mlx4dv_init_obj(&(struct mlx4dv_obj){.qp = {handle->qp, &exposed}}, MLX4DV_OBJ_QP);
    handle->doorbell = exposed.sdb;
    handle->doorbell_qpn = exposed.doorbell_qpn;
    *sq = (struct tw_mlx4_sq){.ring = (uint8_t *)exposed.buf.buf + exposed.sq.offset,
                              .size = size,
                              .qpn = handle->qp->qp_num,
                              .forces_loopback = true,
                              .doorbell = ring_doorbell,
                              .handle = handle};
    if (exposed.sq.wqe_cnt != 1u << size.log_bb_count || exposed.sq.wqe_shift != size.log_stride)
        return tw_fail(error, EPROTO,
                       "libmlx4 made a send queue of %u WQEs of %u bytes, not %u of %u",
                       exposed.sq.wqe_cnt, 1u << exposed.sq.wqe_shift, 1u << size.log_bb_count,
                       1u << size.log_stride);
    return 0;
}

int tw_mlx4_verbs_create_sq(struct tw_mlx4_context *context, const struct ibv_qp_cap *wanted,
                            struct tw_mlx4_cq *cq, struct tw_mlx4_sq *sq, struct tw_error *error)
{
    const struct tw_verbs_nic *nic = tw_mlx4_verbs_of(context)->nic;
    struct ibv_qp_init_attr attr = {.send_cq = tw_mlx4_verbs_cq(cq),
                                    .recv_cq = tw_mlx4_verbs_cq(cq),
                                    .cap = *wanted,
                                    .qp_type = IBV_QPT_RAW_PACKET};
    struct sq *handle = malloc(sizeof(*handle));

    attr.cap.max_recv_wr = attr.cap.max_recv_sge = 1; /* the least that the hardware takes */
    if (!handle || !(handle->qp = ibv_create_qp(nic->pd, &attr))) {
        tw_mlx4_verbs_fail(nic, "a raw packet QP", error);
        free(handle);
        return -1;
    }
    if (expose(sq, handle, wanted, error) || tw_mlx4_verbs_reset_sq(context, sq, error)) {
        tw_mlx4_verbs_destroy_sq(context, sq);
        return -1;
    }
    return 0;
}

void tw_mlx4_verbs_destroy_sq(TW_UNUSED struct tw_mlx4_context *context, struct tw_mlx4_sq *sq)
{
    ibv_destroy_qp(((struct sq *)sq->handle)->qp);
    free(sq->handle);
    sq->handle = NULL;
}
