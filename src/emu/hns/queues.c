/* SPDX-License-Identifier: BSD-3-Clause */
/* The hns driver's part in making CQs and QPs: it sizes them as the kernel's does. */
#include "emu/hns/hns.h"

static uint32_t depth(uint32_t entries)
{
    return tw_power_of_two_at_least(tw_max(entries, TW_HNS_MIN_DEPTH));
}

static int pin_ring(struct tw_emu_object *object, uint64_t address, size_t size)
{
    if (address % TW_HNS_PAGE)
        return tw_emu_refuse(EINVAL, "the ring at %#" PRIx64 " does not start at a page", address);
    return tw_emu_object_pin(object, address, size, true);
}

int tw_emu_hns_create_cq(struct tw_emu_command *command, struct tw_emu_cq *base,
                         struct ib_uverbs_ex_create_cq *request)
{
    struct tw_emu_hns_cq *cq = (struct tw_emu_hns_cq *)base;
    struct hns_roce_ib_create_cq driver;
    struct tw_error error;

    tw_emu_driver_read(command, &driver, sizeof(driver));
    if (request->cqe == 0 || request->flags || driver.cqe_size != sizeof(struct tw_hns_cqe))
        return tw_emu_refuse(EINVAL, "%u entries of %u bytes with flags %#x", request->cqe,
                             driver.cqe_size, request->flags);

    const struct sn_hns_cq_attr attr = {
        .ring = tw_emu_pointer(driver.buf_addr),
        .depth = depth(request->cqe),
        .record = tw_emu_pointer(driver.db_addr),
        .owner = cq,
    };
    const struct hns_roce_ib_create_cq_resp response = {base->object.handle,
                                                        HNS_ROCE_CQ_FLAG_RECORD_DB};

    if (sn_hns_cq_init(&cq->model, &tw_emu_hns_nic, &attr, &error))
        return tw_emu_refuse_for(&error);
    request->cqe = attr.depth - 1;
    tw_emu_driver_reply(command, &response, sizeof(response));
    return pin_ring(&base->object, driver.buf_addr, attr.depth * sizeof(*attr.ring))
               ?: tw_emu_memory_check(driver.db_addr, sizeof(*attr.record), false);
}

static void qp_release(struct tw_emu_object *object)
{
    sn_hns_qp_destroy(&((struct tw_emu_hns_qp *)object)->model);
}

static int qp_size(struct tw_emu_qp *qp, const struct hns_roce_ib_create_qp *driver,
                   struct tw_hns_shape *shape)
{
    struct ib_uverbs_query_qp_resp *capacity = &qp->attributes;

    if (driver->log_sq_stride != TW_HNS_LOG_WQE_SIZE ||
        driver->log_sq_bb_count > __builtin_ctz(TW_HNS_MAX_DEPTH) ||
        capacity->max_recv_wr > TW_HNS_MAX_DEPTH || capacity->max_recv_sge > 2 * TW_HNS_MAX_SGES)
        return tw_emu_refuse(EINVAL, "2^%u send WQEs of 2^%u bytes, %u receive WQEs of %u entries",
                             driver->log_sq_bb_count, driver->log_sq_stride, capacity->max_recv_wr,
                             capacity->max_recv_sge);
    *shape = (struct tw_hns_shape){.sq_depth = 1u << driver->log_sq_bb_count,
                                   .send_sges = tw_max(capacity->max_send_sge, 1)};
    if (capacity->max_recv_wr) {
        shape->rq_depth = depth(capacity->max_recv_wr);
        shape->rq_segments = tw_power_of_two_at_least(capacity->max_recv_sge);
    }
    capacity->max_send_sge = shape->send_sges;
    capacity->max_recv_wr = shape->rq_depth;
    capacity->max_recv_sge = shape->rq_segments;
    if (capacity->max_inline_data)
        capacity->max_inline_data =
            tw_min(tw_power_of_two_at_least(capacity->max_inline_data), TW_HNS_WQE_BYTES);
    return 0;
}

int tw_emu_hns_create_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                         const struct ib_uverbs_ex_create_qp *request)
{
    struct tw_emu_hns_qp *qp = (struct tw_emu_hns_qp *)base;
    struct hns_roce_ib_create_qp driver;
    struct tw_error error;

    if (request->comp_mask || request->create_flags)
        return tw_emu_refuse(EOPNOTSUPP, "hns has no extended QP attributes");
    tw_emu_driver_read(command, &driver, sizeof(driver));

    struct sn_hns_qp_attr attr = {
        .type = request->qp_type,
        .pd = base->pd->handle,
        .buffer = tw_emu_pointer(driver.buf_addr),
        .sq_record = tw_emu_pointer(driver.sdb_addr),
        .rq_record = tw_emu_pointer(driver.db_addr),
        .send_cq = &((struct tw_emu_hns_cq *)base->send_cq)->model,
        .recv_cq = &((struct tw_emu_hns_cq *)base->recv_cq)->model,
        .signals_all = request->sq_sig_all,
        .rq_inline = tw_emu_hns_context_of(&base->object)->rq_inline,
        .owner = qp,
    };
    const int status = qp_size(base, &driver, &attr.shape);

    if (status)
        return status;
    if (sn_hns_qp_init(&qp->model, &tw_emu_hns_nic, &attr, &error))
        return tw_emu_refuse_for(&error);
    base->number = qp->model.qpn;
    base->object.release = qp_release;

    const struct hns_roce_ib_create_qp_resp response = {
        .cap_flags =
            HNS_ROCE_QP_CAP_SQ_RECORD_DB | (attr.shape.rq_depth ? HNS_ROCE_QP_CAP_RQ_RECORD_DB : 0),
    };

    tw_emu_driver_reply(command, &response, sizeof(response));
    if (tw_emu_memory_check(driver.sdb_addr, sizeof(*attr.sq_record), false) ||
        (attr.shape.rq_depth &&
         tw_emu_memory_check(driver.db_addr, sizeof(*attr.rq_record), false)))
        return EFAULT;
    return pin_ring(&base->object, driver.buf_addr, tw_hns_buffer_size(&attr.shape));
}

int tw_emu_hns_modify_qp(TW_UNUSED struct tw_emu_command *command, struct tw_emu_qp *base,
                         const struct ib_uverbs_modify_qp *request)
{
    struct sn_hns_qp *model = &((struct tw_emu_hns_qp *)base)->model;
    struct tw_error error;

    model->attr.access = base->attributes.qp_access_flags;
    model->attr.remote_lid = sn_gid_lid(base->attributes.dest.dgid);
    model->attr.remote_qpn = base->attributes.dest_qp_num;
    if (sn_hns_qp_modify(model, request->qp_state, &error))
        return tw_emu_refuse_for(&error);
    if (request->qp_state == IBV_QPS_RESET) {
        *(volatile uint32_t *)model->attr.sq_record = 0;
        if (model->attr.shape.rq_depth)
            *(volatile uint32_t *)model->attr.rq_record = 0;
    }
    return 0;
}
