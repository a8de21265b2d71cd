/* SPDX-License-Identifier: BSD-3-Clause */
/* The mlx5 driver's share of the verbs that make and change queues. */
#include "emu/mlx5/mlx5.h"

#include <rdma/mlx5-abi.h>

#define QP_FLAGS                                                                                   \
    (MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_TYPE_DCT |           \
     MLX5_QP_FLAG_TYPE_DCI | MLX5_QP_FLAG_UAR_PAGE_INDEX)

/* The rules of the kernel's modify_dci_qp_is_ok and mlx5_ib_modify_dct. */
static const struct tw_emu_transition dci_transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT},
    {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_PATH_MTU, IBV_QP_PKEY_INDEX | IBV_QP_AV},
    {IBV_QPS_RTR, IBV_QPS_RTS,
     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_SQ_PSN,
     IBV_QP_MIN_RNR_TIMER},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_MIN_RNR_TIMER},
    {IBV_QPS_UNKNOWN, IBV_QPS_RESET, 0, 0},
    {IBV_QPS_UNKNOWN, IBV_QPS_ERR, 0, 0},
    {.to = IBV_QPS_UNKNOWN},
};

static const struct tw_emu_transition dct_transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0},
    {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_MIN_RNR_TIMER | IBV_QP_AV | IBV_QP_PATH_MTU, 0},
    {.to = IBV_QPS_UNKNOWN},
};

static int queue_pin(struct tw_emu_object *queue, uint64_t ring, size_t size, uint64_t record)
{
    const int status = size ? tw_emu_object_pin(queue, ring, size, true) : 0;

    return status ? status : tw_emu_memory_check(record, TW_EMU_RECORD_SIZE, true);
}

int tw_emu_mlx5_create_cq(struct tw_emu_command *command, struct tw_emu_cq *base,
                          struct ib_uverbs_ex_create_cq *request)
{
    struct tw_emu_mlx5_cq *cq = (struct tw_emu_mlx5_cq *)base;
    const struct mlx5_ib_create_cq_resp response = {.cqn = base->object.handle};
    struct mlx5_ib_create_cq driver;

    tw_emu_driver_read(command, &driver, sizeof(driver));
    if (driver.cqe_comp_en || driver.flags != MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX)
        return tw_emu_refuse(EOPNOTSUPP, "CQE compression and padding are not modelled");
    if (request->cqe >= 1 << TW_EMU_MLX5_LOG_MAX_CQES)
        return tw_emu_refuse(EINVAL, "%u entries are too many", request->cqe);
    cq->uar = tw_emu_object_hold(&base->object, TW_EMU_UAR, driver.uar_page_index);
    if (!cq->uar)
        return tw_emu_refuse(EINVAL, "no such UAR");

    struct sn_mlx5_cq_attr attr = {
        .ring = tw_emu_pointer(driver.buf_addr),
        .depth = tw_power_of_two_at_least(request->cqe + 1),
        .entry_size = driver.cqe_size,
        .ignores_overrun = request->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
    };
    const int status = queue_pin(&base->object, driver.buf_addr,
                                 (size_t)attr.depth * attr.entry_size, driver.db_addr);

    request->cqe = attr.depth - 1;
    cq->record = tw_emu_pointer(driver.db_addr);
    tw_emu_driver_reply(command, &response, sizeof(response));
    return status ? status : tw_emu_mlx5_cq_start(cq, &attr);
}

int tw_emu_mlx5_create_srq(struct tw_emu_command *command, struct tw_emu_srq *base,
                           const struct ib_uverbs_create_xsrq *request)
{
    struct tw_emu_mlx5_srq *srq = (struct tw_emu_mlx5_srq *)base;
    const struct mlx5_ib_create_srq_resp response = {.srqn = base->object.handle};
    struct mlx5_ib_create_srq driver;

    tw_emu_driver_read(command, &driver, sizeof(driver));
    if (driver.flags)
        return tw_emu_refuse(EOPNOTSUPP, "WQE signatures are not modelled");
    if (request->max_wr >= TW_EMU_MLX5_MAX_WQES || request->max_sge > TW_EMU_MLX5_MAX_SGE + 1 ||
        (base->cq && request->max_num_tags >= 1 << TW_EMU_MLX5_LOG_LIST))
        return tw_emu_refuse(EINVAL, "%u WQEs of %u entries, or %u tags, are too many",
                             request->max_wr, request->max_sge, request->max_num_tags);

    struct sn_mlx5_rq_attr attr = {
        .ring = tw_emu_pointer(driver.buf_addr),
        .depth = tw_power_of_two_at_least(request->max_wr + 1),
        .stride = tw_power_of_two_at_least((1 + tw_max(request->max_sge, 1)) * TW_MLX5_SEGMENT),
        .record = tw_emu_pointer(driver.db_addr),
        .list_slots = base->cq ? tw_power_of_two_at_least(request->max_num_tags + 1) : 0,
    };
    const int status =
        queue_pin(&base->object, driver.buf_addr, (size_t)attr.depth * attr.stride, driver.db_addr);

    base->max_wr = attr.depth - 1;
    srq->offloads_rndv = base->cq;
    tw_emu_driver_reply(command, &response, sizeof(response));
    return status ? status : tw_emu_mlx5_srq_start(srq, &attr);
}

static int qp_choose_type(struct tw_emu_qp *qp, uint8_t type, uint32_t flags,
                          struct sn_mlx5_qp_attr *attr)
{
    const uint32_t dc = flags & (MLX5_QP_FLAG_TYPE_DCT | MLX5_QP_FLAG_TYPE_DCI);

    if (type == IBV_QPT_RC || type == IBV_QPT_UD) {
        attr->type = type == IBV_QPT_RC ? SN_MLX5_RC : SN_MLX5_UD;
    } else if (type == IBV_QPT_DRIVER && dc == MLX5_QP_FLAG_TYPE_DCI) {
        attr->type = SN_MLX5_DCI;
        qp->transitions = dci_transitions;
    } else if (type == IBV_QPT_DRIVER && dc == MLX5_QP_FLAG_TYPE_DCT) {
        attr->type = SN_MLX5_DCT;
        qp->transitions = dct_transitions;
    } else {
        return tw_emu_refuse(EOPNOTSUPP, "%s", tw_emu_qp_objection(type));
    }
    /* The kernel makes a tag-matching SRQ for RC only: it sets neither DC's flag nor its keys. */
    if (qp->srq && qp->srq->cq && attr->type != SN_MLX5_RC && attr->type != SN_MLX5_DCI)
        return tw_emu_refuse(EINVAL, "through verbs only an RC QP can use a tag-matching SRQ");
    return 0;
}

/* A DC target scatters only into the first half of a 128-byte entry. */
static uint32_t qp_inline_scatter(const struct tw_emu_qp *qp, enum sn_mlx5_qp_type type)
{
    if (((struct tw_emu_mlx5_cq *)qp->recv_cq)->model.attr.entry_size == 128)
        return 64;
    return type == SN_MLX5_DCT ? 0 : 32;
}

int tw_emu_mlx5_create_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                          const struct ib_uverbs_ex_create_qp *request)
{
    struct tw_emu_mlx5_qp *qp = (struct tw_emu_mlx5_qp *)base;
    struct mlx5_ib_create_qp driver;
    struct sn_mlx5_qp_attr attr = {0};

    tw_emu_driver_read(command, &driver, sizeof(driver));
    if (request->comp_mask || request->create_flags || driver.flags & ~QP_FLAGS)
        return tw_emu_refuse(EOPNOTSUPP, "QP flags %#x and %#x are not modelled",
                             request->create_flags, driver.flags & ~QP_FLAGS);

    int status = qp_choose_type(base, request->qp_type, driver.flags, &attr);

    if (status)
        return status;
    attr.user_index = driver.uidx;
    attr.offloads_rndv = base->srq && base->srq->cq;
    if (driver.flags & MLX5_QP_FLAG_SCATTER_CQE)
        attr.inline_scatter = qp_inline_scatter(base, attr.type);
    if (attr.type == SN_MLX5_DCT) {
        attr.key = driver.access_key;
        return tw_emu_mlx5_qp_start(qp, &attr, NULL, 0, 0);
    }

    if (driver.rq_wqe_count > TW_EMU_MLX5_MAX_WQES || driver.rq_wqe_shift > 9)
        return tw_emu_refuse(EINVAL, "%u receive WQEs of 2^%u bytes", driver.rq_wqe_count,
                             driver.rq_wqe_shift);
    qp->uar = tw_emu_object_hold(&base->object, TW_EMU_UAR, driver.bfreg_index);
    if (!qp->uar)
        return tw_emu_refuse(EINVAL, "no such UAR");
    qp->record = tw_emu_pointer(driver.db_addr);
    attr.sq_depth = driver.sq_wqe_count;
    base->attributes.max_recv_wr = driver.rq_wqe_count;
    status = queue_pin(&base->object, driver.buf_addr,
                       ((size_t)driver.rq_wqe_count << driver.rq_wqe_shift) +
                           (size_t)driver.sq_wqe_count * MLX5_SEND_WQE_BB,
                       driver.db_addr);
    return status ? status
                  : tw_emu_mlx5_qp_start(qp, &attr, tw_emu_pointer(driver.buf_addr),
                                         driver.rq_wqe_count, 1u << driver.rq_wqe_shift);
}

int tw_emu_mlx5_modify_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                          const struct ib_uverbs_modify_qp *request)
{
    struct tw_emu_mlx5_qp *qp = (struct tw_emu_mlx5_qp *)base;
    struct sn_mlx5_qp_attr *attr = &qp->model.attr;
    const struct ib_uverbs_query_qp_resp *now = &base->attributes;

    if (request->attr_mask & IBV_QP_ACCESS_FLAGS)
        attr->access = now->qp_access_flags;
    if (request->attr_mask & IBV_QP_QKEY)
        attr->key = now->qkey;
    if (request->attr_mask & IBV_QP_DEST_QPN)
        tw_emu_mlx5_qp_connect(qp);

    const int status = tw_emu_mlx5_qp_move(qp, request->qp_state);
    const struct mlx5_ib_modify_qp_resp response = {
        .response_length = tw_min(sizeof(response), command->driver_out_size),
        .dctn = attr->type == SN_MLX5_DCT ? base->number : 0,
    };

    tw_emu_driver_reply(command, &response, sizeof(response));
    return status;
}
