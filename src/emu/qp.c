/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue pairs and their state machine, as far as all families have them in common. */
#include "emu/device.h"

#include <string.h>

#define TO_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define RC_LIVE (IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER)

/* The rules of the kernel's ib_modify_qp_is_ok, without alternate paths and SQD. */
static const struct tw_emu_transition rc_transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, TO_INIT | IBV_QP_ACCESS_FLAGS, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, TO_INIT | IBV_QP_ACCESS_FLAGS},
    {IBV_QPS_INIT, IBV_QPS_RTR,
     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
         IBV_QP_MIN_RNR_TIMER,
     IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    {IBV_QPS_RTR, IBV_QPS_RTS,
     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC,
     RC_LIVE | IBV_QP_PATH_MIG_STATE},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, RC_LIVE | IBV_QP_PATH_MIG_STATE},
    {IBV_QPS_UNKNOWN, IBV_QPS_RESET, 0, 0},
    {IBV_QPS_UNKNOWN, IBV_QPS_ERR, 0, 0},
    {.to = IBV_QPS_UNKNOWN},
};

static const struct tw_emu_transition ud_transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, TO_INIT | IBV_QP_QKEY, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, TO_INIT | IBV_QP_QKEY},
    {IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    {IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_CUR_STATE | IBV_QP_QKEY},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY},
    {IBV_QPS_UNKNOWN, IBV_QPS_RESET, 0, 0},
    {IBV_QPS_UNKNOWN, IBV_QPS_ERR, 0, 0},
    {.to = IBV_QPS_UNKNOWN},
};

static const struct tw_emu_transition raw_transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, IBV_QP_PORT, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, 0},
    {IBV_QPS_INIT, IBV_QPS_RTR, 0, 0},
    {IBV_QPS_RTR, IBV_QPS_RTS, 0, 0},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, 0},
    {IBV_QPS_UNKNOWN, IBV_QPS_RESET, 0, 0},
    {IBV_QPS_UNKNOWN, IBV_QPS_ERR, 0, 0},
    {.to = IBV_QPS_UNKNOWN},
};

/* A QP on an indirection table has no receive CQ, and may have no send CQ. */
static int qp_hold_parts(struct tw_emu_qp *qp, const struct ib_uverbs_ex_create_qp *request)
{
    const bool has_table = request->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE;
    const bool sends = !has_table || request->max_send_wr;

    qp->pd = tw_emu_object_hold(&qp->object, TW_EMU_PD, request->pd_handle);
    if (sends)
        qp->send_cq = tw_emu_object_hold(&qp->object, TW_EMU_CQ, request->send_cq_handle);
    if (!has_table)
        qp->recv_cq = tw_emu_object_hold(&qp->object, TW_EMU_CQ, request->recv_cq_handle);
    if (request->is_srq)
        qp->srq = tw_emu_object_hold(&qp->object, TW_EMU_SRQ, request->srq_handle);
    if (!qp->pd || (sends && !qp->send_cq) || (!has_table && !qp->recv_cq) ||
        (request->is_srq && !qp->srq))
        return tw_emu_refuse(EINVAL, "no such PD, CQ or SRQ");
    return 0;
}

static int qp_set_up(struct tw_emu_command *command, struct tw_emu_qp *qp,
                     const struct ib_uverbs_ex_create_qp *request)
{
    const int status = qp_hold_parts(qp, request);

    if (status)
        return status;
    qp->object.user_handle = request->user_handle;
    qp->transitions = request->qp_type == IBV_QPT_UD           ? ud_transitions
                      : request->qp_type == IBV_QPT_RAW_PACKET ? raw_transitions
                                                               : rc_transitions;
    qp->attributes.max_send_wr = request->max_send_wr;
    qp->attributes.max_recv_wr = request->max_recv_wr;
    qp->attributes.max_send_sge = request->max_send_sge;
    qp->attributes.max_recv_sge = request->max_recv_sge;
    qp->attributes.max_inline_data = request->max_inline_data;
    qp->attributes.sq_sig_all = request->sq_sig_all;
    return tw_emu.family->create_qp(command, qp, request);
}

static int qp_create(struct tw_emu_command *command, const struct ib_uverbs_ex_create_qp *request)
{
    struct ib_uverbs_ex_create_qp_resp *response = command->out;
    struct tw_emu_qp *qp =
        tw_emu_object_create(command->context, TW_EMU_QP, tw_emu.family->qp_size);

    if (!qp)
        return ENOMEM;

    const int status = qp_set_up(command, qp, request);

    response->base.qp_handle = qp->object.handle;
    response->base.qpn = qp->number;
    response->base.max_send_wr = qp->attributes.max_send_wr;
    response->base.max_recv_wr = qp->attributes.max_recv_wr;
    response->base.max_send_sge = qp->attributes.max_send_sge;
    response->base.max_recv_sge = qp->attributes.max_recv_sge;
    response->base.max_inline_data = qp->attributes.max_inline_data;
    response->response_length = sizeof(*response);
    return tw_emu_object_commit(&qp->object, status);
}

static int create_qp(struct tw_emu_command *command)
{
    const struct ib_uverbs_create_qp *request = command->in;
    struct ib_uverbs_ex_create_qp extended = {0};

    /* The extended request starts with the same fields. */
    memcpy(&extended, (const char *)request + sizeof(request->response),
           sizeof(*request) - sizeof(request->response));
    return qp_create(command, &extended);
}

static int create_qp_ex(struct tw_emu_command *command)
{
    return qp_create(command, command->in);
}

static int qp_check_transition(const struct tw_emu_qp *qp, enum ibv_qp_state to, uint32_t mask)
{
    for (const struct tw_emu_transition *rule = qp->transitions; rule->to != IBV_QPS_UNKNOWN;
         rule++) {
        if (rule->to != to || (rule->from != qp->state && rule->from != IBV_QPS_UNKNOWN))
            continue;

        const uint32_t missing = rule->required & ~mask;
        const uint32_t surplus = mask & ~(rule->required | rule->optional | IBV_QP_STATE);

        if (missing || surplus)
            return tw_emu_refuse(EINVAL, "state %u to %u: attributes %#x missing, %#x not allowed",
                                 qp->state, to, missing, surplus);
        return 0;
    }
    return tw_emu_refuse(EINVAL, "this QP cannot go from state %u to %u", qp->state, to);
}

static int qp_check_values(const struct ib_uverbs_modify_qp *request)
{
    const uint32_t mask = request->attr_mask;

    if (mask & IBV_QP_PORT && request->port_num != TW_EMU_PORT)
        return tw_emu_refuse(EINVAL, "there is no port %u", request->port_num);
    if (mask & IBV_QP_PKEY_INDEX && tw_emu_pkey_objection(request->pkey_index))
        return tw_emu_refuse(EINVAL, "%s", tw_emu_pkey_objection(request->pkey_index));
    if (mask & IBV_QP_PATH_MTU && !tw_emu_is_mtu(request->path_mtu))
        return tw_emu_refuse(EINVAL, "%u is no MTU", request->path_mtu);
    if ((mask & IBV_QP_MAX_QP_RD_ATOMIC && request->max_rd_atomic > TW_EMU_MAX_READS) ||
        (mask & IBV_QP_MAX_DEST_RD_ATOMIC && request->max_dest_rd_atomic > TW_EMU_MAX_READS))
        return tw_emu_refuse(EINVAL, "more than %u outstanding reads", TW_EMU_MAX_READS);
    if (!(mask & IBV_QP_AV))
        return 0;
    return tw_emu_address_check(request->dest.port_num, request->dest.is_global,
                                request->dest.sgid_index);
}

static void qp_remember(struct tw_emu_qp *qp, const struct ib_uverbs_modify_qp *request)
{
#define REMEMBER(bit, field)                                                                       \
    if (request->attr_mask & (bit))                                                                \
    qp->attributes.field = request->field

    REMEMBER(IBV_QP_AV, dest);
    REMEMBER(IBV_QP_QKEY, qkey);
    REMEMBER(IBV_QP_RQ_PSN, rq_psn);
    REMEMBER(IBV_QP_SQ_PSN, sq_psn);
    REMEMBER(IBV_QP_DEST_QPN, dest_qp_num);
    REMEMBER(IBV_QP_ACCESS_FLAGS, qp_access_flags);
    REMEMBER(IBV_QP_PATH_MTU, path_mtu);
    REMEMBER(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
    REMEMBER(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
    REMEMBER(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
    REMEMBER(IBV_QP_PKEY_INDEX, pkey_index);
    REMEMBER(IBV_QP_PORT, port_num);
    REMEMBER(IBV_QP_TIMEOUT, timeout);
    REMEMBER(IBV_QP_RETRY_CNT, retry_cnt);
    REMEMBER(IBV_QP_RNR_RETRY, rnr_retry);
}

static int modify_qp(struct tw_emu_command *command)
{
    struct ib_uverbs_modify_qp request = *(const struct ib_uverbs_modify_qp *)command->in;
    struct ib_uverbs_ex_modify_qp_resp *response = command->out;
    struct tw_emu_qp *qp = tw_emu_object_find(command->context, TW_EMU_QP, request.qp_handle);

    if (!qp || !qp->transitions)
        return tw_emu_refuse(EINVAL, "no such QP");
    if (!(request.attr_mask & IBV_QP_STATE))
        request.qp_state = qp->state;

    int status = qp_check_transition(qp, request.qp_state, request.attr_mask);

    if (!status)
        status = qp_check_values(&request);
    if (status)
        return status;

    const struct ib_uverbs_query_qp_resp before = qp->attributes;

    qp_remember(qp, &request);
    status = tw_emu.family->modify_qp(command, qp, &request);
    if (status) {
        qp->attributes = before;
        return status;
    }
    qp->state = request.qp_state;
    if (qp->state == IBV_QPS_RTS)
        tw_emu_event_inject(command->context);
    response->response_length = sizeof(*response);
    return 0;
}

static int query_qp(struct tw_emu_command *command)
{
    const struct ib_uverbs_query_qp *request = command->in;
    struct ib_uverbs_query_qp_resp *response = command->out;
    struct tw_emu_qp *qp = tw_emu_object_find(command->context, TW_EMU_QP, request->qp_handle);

    if (!qp)
        return tw_emu_refuse(EINVAL, "no such QP");
    *response = qp->attributes;
    response->qp_state = qp->state;
    response->cur_qp_state = qp->state;
    return 0;
}

static int destroy_qp(struct tw_emu_command *command)
{
    const struct ib_uverbs_destroy_qp *request = command->in;
    struct ib_uverbs_destroy_qp_resp *response = command->out;

    return tw_emu_queue_destroy(tw_emu_object_find(command->context, TW_EMU_QP, request->qp_handle),
                                &response->events_reported);
}

const struct tw_emu_verb tw_emu_qp_verbs[] = {
    {TW_EMU_VERB(CREATE_QP), sizeof(struct ib_uverbs_create_qp),
     sizeof(struct ib_uverbs_create_qp_resp), create_qp, false},
    {TW_EMU_EX_VERB(CREATE_QP), offsetof(struct ib_uverbs_ex_create_qp, create_flags),
     sizeof(struct ib_uverbs_ex_create_qp_resp), create_qp_ex, false},
    {TW_EMU_VERB(MODIFY_QP), sizeof(struct ib_uverbs_modify_qp), 0, modify_qp, false},
    {TW_EMU_EX_VERB(MODIFY_QP), sizeof(struct ib_uverbs_modify_qp), 0, modify_qp, false},
    {TW_EMU_VERB(QUERY_QP), sizeof(struct ib_uverbs_query_qp),
     sizeof(struct ib_uverbs_query_qp_resp), query_qp, false},
    {TW_EMU_VERB(DESTROY_QP), sizeof(struct ib_uverbs_destroy_qp),
     sizeof(struct ib_uverbs_destroy_qp_resp), destroy_qp, true},
    {0},
};
