/* SPDX-License-Identifier: BSD-3-Clause */
/* A ConnectX-3's receive WQs, indirection table, RSS QP and steering rule. */

#include "device/mlx4/verbs.h"

#include <stdlib.h>

struct rss {
    struct ibv_rwq_ind_table *table;
    struct ibv_qp *qp;
};

int tw_mlx4_verbs_create_wq(struct tw_mlx4_context *context, unsigned depth, unsigned log_range,
                            struct tw_mlx4_cq *cq, struct tw_mlx4_wq *wq, struct tw_error *error)
{
    const struct tw_verbs_nic *nic = tw_mlx4_verbs_of(context)->nic;
    struct ibv_wq_init_attr attr = {.wq_type = IBV_WQT_RQ,
                                    .max_wr = depth,
                                    .max_sge = 1,
                                    .pd = nic->pd,
                                    .cq = tw_mlx4_verbs_cq(cq)};
    struct mlx4dv_rwq exposed;

    /* Set for every WQ, because libmlx4 keeps the last value when a creation fails. */
    mlx4dv_set_context_attr(nic->context, MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ,
                            &(uint8_t){log_range});
    struct ibv_wq *verbs = ibv_create_wq(nic->context, &attr);
    if (!verbs)
        return tw_mlx4_verbs_fail(nic, "a receive WQ", error);

    mlx4dv_init_obj(&(struct mlx4dv_obj){.rwq = {verbs, &exposed}}, MLX4DV_OBJ_RWQ);
    if (exposed.rq.wqe_cnt != depth || 1u << exposed.rq.wqe_shift != sizeof(*wq->ring)) {
        ibv_destroy_wq(verbs);
        return tw_fail(error, EPROTO, "%s gave a WQ of %u WQEs of %u bytes, not %u of %zu",
                       nic->device.name, exposed.rq.wqe_cnt, 1u << exposed.rq.wqe_shift, depth,
                       sizeof(*wq->ring));
    }
    *wq = (struct tw_mlx4_wq){.ring = (void *)((uint8_t *)exposed.buf.buf + exposed.rq.offset),
                              .depth = depth,
                              .number = verbs->wq_num,
                              .record = exposed.rdb,
                              .handle = verbs};
    return 0;
}

int tw_mlx4_verbs_modify_wq(struct tw_mlx4_context *context, struct tw_mlx4_wq *wq,
                            enum ibv_wq_state state, struct tw_error *error)
{
    struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state};

    if (tw_verbs_failed(ibv_modify_wq(wq->handle, &attr)))
        return tw_fail_errno(error, "cannot move WQ %#x of %s to state %d", wq->number,
                             tw_mlx4_verbs_of(context)->nic->device.name, state);
    return 0;
}

void tw_mlx4_verbs_destroy_wq(TW_UNUSED struct tw_mlx4_context *context, struct tw_mlx4_wq *wq)
{
    ibv_destroy_wq(wq->handle);
}

static int rss_init(struct rss *rss, const struct tw_verbs_nic *nic, const struct tw_mlx4_wq *wqs,
                    unsigned count, const struct ibv_rx_hash_conf *hash, struct tw_error *error)
{
    struct ibv_wq *entries[count];

    for (unsigned i = 0; i < count; i++)
        entries[i] = wqs[i].handle;
    rss->table = ibv_create_rwq_ind_table(
        nic->context, &(struct ibv_rwq_ind_table_init_attr){
                          .log_ind_tbl_size = __builtin_ctz(count), .ind_tbl = entries});
    if (!rss->table)
        return tw_mlx4_verbs_fail(nic, "an indirection table", error);

    rss->qp = ibv_create_qp_ex(nic->context,
                               &(struct ibv_qp_init_attr_ex){
                                   .qp_type = IBV_QPT_RAW_PACKET,
                                   .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
                                                IBV_QP_INIT_ATTR_RX_HASH,
                                   .pd = nic->pd,
                                   .rwq_ind_tbl = rss->table,
                                   .rx_hash_conf = *hash,
                               });
    if (!rss->qp)
        return tw_mlx4_verbs_fail(nic, "an RSS QP", error);
    return tw_mlx4_verbs_raise(nic, rss->qp, IBV_QPS_RTR, error);
}

void *tw_mlx4_verbs_create_rss(struct tw_mlx4_context *context, const struct tw_mlx4_wq *wqs,
                               unsigned count, const uint8_t key[TW_MLX4_RSS_KEY_SIZE],
                               uint64_t fields, struct tw_error *error)
{
    const struct ibv_rx_hash_conf hash = {IBV_RX_HASH_FUNC_TOEPLITZ, TW_MLX4_RSS_KEY_SIZE,
                                          (uint8_t *)key, fields};
    struct rss *rss = tw_allocate(sizeof(*rss), error);

    if (!rss)
        return NULL;
    if (rss_init(rss, tw_mlx4_verbs_of(context)->nic, wqs, count, &hash, error)) {
        tw_mlx4_verbs_destroy_rss(context, rss);
        return NULL;
    }
    return rss;
}

void tw_mlx4_verbs_destroy_rss(TW_UNUSED struct tw_mlx4_context *context, void *handle)
{
    struct rss *rss = handle;

    if (rss->qp)
        ibv_destroy_qp(rss->qp);
    if (rss->table)
        ibv_destroy_rwq_ind_table(rss->table);
    free(rss);
}

void *tw_mlx4_verbs_create_rule(struct tw_mlx4_context *context, void *handle,
                                struct tw_error *error)
{
    const struct tw_verbs_nic *nic = tw_mlx4_verbs_of(context)->nic;
    struct {
        struct ibv_flow_attr attr;
        struct ibv_flow_spec_eth ethernet;
        struct ibv_flow_spec_ipv4 ip;
        struct ibv_flow_spec_tcp_udp udp;
    } rule = {
        {.type = IBV_FLOW_ATTR_NORMAL,
         .size = sizeof(rule),
         .num_of_specs = 3,
         .port = nic->port.number},
        {.type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.ethernet)},
        {IBV_FLOW_SPEC_IPV4,
         sizeof(rule.ip),
         {.dst_ip = context->station.ip},
         {.dst_ip = UINT32_MAX}},
        {IBV_FLOW_SPEC_UDP,
         sizeof(rule.udp),
         {.dst_port = context->station.udp_port},
         {.dst_port = UINT16_MAX}},
    };

    memcpy(rule.ethernet.val.dst_mac, context->station.mac, ETH_ALEN);
    memset(rule.ethernet.mask.dst_mac, UINT8_MAX, ETH_ALEN);
    struct ibv_flow *flow = ibv_create_flow(((struct rss *)handle)->qp, &rule.attr);
    if (!flow)
        tw_mlx4_verbs_fail(nic, "a flow steering rule", error);
    return flow;
}

void tw_mlx4_verbs_destroy_rule(TW_UNUSED struct tw_mlx4_context *context, void *rule)
{
    ibv_destroy_flow(rule);
}
