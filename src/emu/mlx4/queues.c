/* SPDX-License-Identifier: BSD-3-Clause */
/* The mlx4 driver's part of creating CQs and raw packet QPs. */
#include "emu/mlx4/mlx4.h"

#include <rdma/mlx4-abi.h>

static void cq_release(struct tw_emu_object *object)
{
    tw_emu_mlx4_bell_close(&((struct tw_emu_mlx4_cq *)object)->bell);
}

int tw_emu_mlx4_create_cq(struct tw_emu_command *command, struct tw_emu_cq *base,
                          struct ib_uverbs_ex_create_cq *request)
{
    struct tw_emu_mlx4_cq *cq = (struct tw_emu_mlx4_cq *)base;
    const struct mlx4_ib_create_cq_resp response = {.cqn = base->object.handle};
    struct mlx4_ib_create_cq driver;
    struct tw_error error;

    tw_emu_driver_read(command, &driver, sizeof(driver));

    const struct sn_mlx4_cq_attr attr = {
        .ring = tw_emu_pointer(driver.buf_addr),
        .depth = tw_power_of_two_at_least((size_t)request->cqe + 1),
        .entry_size = ((struct tw_emu_mlx4_context *)command->context)->cqe_size,
        .record = tw_emu_pointer(driver.db_addr),
        .owner = cq,
    };
    int status;

    if (request->cqe < 1)
        return tw_emu_refuse(EINVAL, "a CQ without entries");
    if ((status = tw_emu_memory_check(driver.db_addr, 2 * sizeof(__be32), false)) ||
        (status = tw_emu_object_pin(&base->object, driver.buf_addr,
                                    (uint64_t)attr.depth * attr.entry_size, true)))
        return status;
    if (sn_mlx4_cq_init(&cq->model, tw_emu_mlx4_nic(), &attr, &error))
        return tw_emu_refuse_for(&error);
    if ((status = tw_emu_mlx4_bell_open(&cq->bell, command->context)))
        return status;
    cq->sequence = 1;
    request->cqe = attr.depth - 1;
    tw_emu_driver_reply(command, &response, sizeof(response));
    base->object.release = cq_release;
    return 0;
}

int tw_emu_mlx4_buffer_take(struct tw_emu_object *object, const struct tw_emu_mlx4_buffer *buffer,
                            struct sn_mlx4_wq_attr *rq, const uint8_t **sq_ring)
{
    if (*buffer->max_recv_wr - 1 >= TW_EMU_MLX4_MAX_WR ||
        *buffer->max_recv_sge - 1 >= SN_MLX4_MAX_SGE)
        return tw_emu_refuse(EINVAL, "%u receives of %u entries", *buffer->max_recv_wr,
                             *buffer->max_recv_sge);
    rq->depth = *buffer->max_recv_wr = tw_power_of_two_at_least(*buffer->max_recv_wr);
    *buffer->max_recv_sge = tw_power_of_two_at_least(*buffer->max_recv_sge);
    rq->stride = *buffer->max_recv_sge * TW_MLX4_SEGMENT;

    const size_t rq_size = (size_t)rq->depth * rq->stride;
    const size_t sq_size = (size_t)1 << buffer->log_sq_count << buffer->log_sq_stride;
    const bool is_rq_first = rq->stride > 1u << buffer->log_sq_stride;
    const int status = tw_emu_memory_check(buffer->record, sizeof(__be32), false);

    rq->ring = tw_emu_pointer(buffer->address + (is_rq_first ? 0 : sq_size));
    rq->record = tw_emu_pointer(buffer->record);
    rq->owner = object;
    *sq_ring = tw_emu_pointer(buffer->address + (is_rq_first ? rq_size : 0));
    return status ? status : tw_emu_object_pin(object, buffer->address, rq_size + sq_size, false);
}

static void qp_release(struct tw_emu_object *object)
{
    struct tw_emu_mlx4_qp *qp = (struct tw_emu_mlx4_qp *)object;

    sn_mlx4_sq_destroy(&qp->sq);
    tw_emu_mlx4_bell_close(&qp->bell);
}

static int qp_start(struct tw_emu_command *command, struct tw_emu_mlx4_qp *qp,
                    const struct mlx4_ib_create_qp *driver)
{
    struct tw_emu_qp *base = &qp->base;
    const struct tw_emu_mlx4_buffer buffer = {
        driver->buf_addr,
        driver->db_addr,
        driver->log_sq_bb_count,
        driver->log_sq_stride,
        &base->attributes.max_recv_wr,
        &base->attributes.max_recv_sge,
    };
    struct sn_mlx4_wq *table = &qp->rq;

    qp->rq = (struct sn_mlx4_wq){
        .attr = {.pd = base->pd->handle, .cq = &((struct tw_emu_mlx4_cq *)base->recv_cq)->model},
        .number = qp->sq.qpn,
        .nic = tw_emu_mlx4_nic(),
    };
    base->number = qp->sq.qpn;
    sn_mlx4_rss_init(&qp->rss, &table, 1, NULL, 0, &(struct tw_error){0});

    const int status =
        tw_emu_mlx4_buffer_take(&base->object, &buffer, &qp->rq.attr, &qp->sq.attr.ring);
    return status ? status : tw_emu_mlx4_bell_open(&qp->bell, command->context);
}

int tw_emu_mlx4_create_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                          const struct ib_uverbs_ex_create_qp *request)
{
    struct tw_emu_mlx4_qp *qp = (struct tw_emu_mlx4_qp *)base;
    struct mlx4_ib_create_qp driver;
    struct tw_error error;

    if (request->qp_type != IBV_QPT_RAW_PACKET)
        return tw_emu_refuse(EOPNOTSUPP, "%s", tw_emu_qp_objection(request->qp_type));
    if (request->create_flags)
        return tw_emu_refuse(EOPNOTSUPP, "QP flags %#x are not modelled", request->create_flags);
    if (tw_emu_mlx4_check_privilege())
        return EPERM;
    if (request->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE)
        return tw_emu_mlx4_create_rss_qp(command, qp, request);

    tw_emu_driver_read(command, &driver, sizeof(driver));
    if (driver.inl_recv_sz || driver.sq_no_prefetch)
        return tw_emu_refuse(EOPNOTSUPP, "inline receives and sq_no_prefetch are not modelled");

    const struct sn_mlx4_sq_attr attr = {
        .log_bb_count = driver.log_sq_bb_count,
        .log_stride = driver.log_sq_stride,
        .promised = {.max_send_wr = request->max_send_wr,
                     .max_send_sge = request->max_send_sge,
                     .max_inline_data = request->max_inline_data},
        .pd = base->pd->handle,
        .cq = &((struct tw_emu_mlx4_cq *)base->send_cq)->model,
        .owner = qp,
    };
    if (sn_mlx4_sq_init(&qp->sq, tw_emu_mlx4_nic(), &attr, &error))
        return tw_emu_refuse_for(&error);
    base->object.release = qp_release;
    return qp_start(command, qp, &driver);
}

int tw_emu_mlx4_modify_qp(TW_UNUSED struct tw_emu_command *command, struct tw_emu_qp *base,
                          const struct ib_uverbs_modify_qp *request)
{
    struct tw_emu_mlx4_qp *qp = (struct tw_emu_mlx4_qp *)base;
    const enum ibv_qp_state state = request->qp_state;

    if (!qp->sq.nic && state > IBV_QPS_RTR)
        return tw_emu_refuse(EOPNOTSUPP, "an RSS QP goes no further than RTR");
    qp->rss.is_ready = state == IBV_QPS_RTR || state == IBV_QPS_RTS;
    if (qp->sq.nic) {
        sn_mlx4_sq_modify(&qp->sq, state);
        qp->rq.state = state == IBV_QPS_ERR ? IBV_WQS_ERR
                       : qp->rss.is_ready   ? IBV_WQS_RDY
                                            : IBV_WQS_RESET;
        if (state == IBV_QPS_RESET)
            qp->rq.head = 0;
    }
    return 0;
}
