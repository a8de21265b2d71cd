/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues, as far as all families have them in common. */
#include "emu/device.h"

static int srq_set_up(struct tw_emu_command *command, struct tw_emu_srq *srq,
                      const struct ib_uverbs_create_xsrq *request)
{
    const bool matches = request->srq_type == IBV_SRQT_TM;

    if (!matches && request->srq_type != IBV_SRQT_BASIC)
        return tw_emu_refuse(EOPNOTSUPP, "XRC is not modelled");
    srq->pd = tw_emu_object_hold(&srq->object, TW_EMU_PD, request->pd_handle);
    if (matches)
        srq->cq = tw_emu_object_hold(&srq->object, TW_EMU_CQ, request->cq_handle);
    if (!srq->pd || (matches && !srq->cq))
        return tw_emu_refuse(EINVAL, "no such PD or CQ");
    srq->object.user_handle = request->user_handle;
    srq->max_wr = request->max_wr;
    srq->max_sge = request->max_sge;
    return tw_emu.family->create_srq(command, srq, request);
}

static int srq_create(struct tw_emu_command *command, const struct ib_uverbs_create_xsrq *request)
{
    struct ib_uverbs_create_srq_resp *response = command->out;

    if (!tw_emu.family->create_srq)
        return tw_emu_refuse(EOPNOTSUPP, "this family's SRQs are not modelled");

    struct tw_emu_srq *srq =
        tw_emu_object_create(command->context, TW_EMU_SRQ, tw_emu.family->srq_size);

    if (!srq)
        return ENOMEM;

    const int status = srq_set_up(command, srq, request);

    response->srq_handle = srq->object.handle;
    response->srqn = srq->object.handle;
    response->max_wr = srq->max_wr;
    response->max_sge = srq->max_sge;
    return tw_emu_object_commit(&srq->object, status);
}

static int create_srq(struct tw_emu_command *command)
{
    const struct ib_uverbs_create_srq *request = command->in;
    const struct ib_uverbs_create_xsrq extended = {
        .user_handle = request->user_handle,
        .srq_type = IBV_SRQT_BASIC,
        .pd_handle = request->pd_handle,
        .max_wr = request->max_wr,
        .max_sge = request->max_sge,
    };

    return srq_create(command, &extended);
}

static int create_xsrq(struct tw_emu_command *command)
{
    return srq_create(command, command->in);
}

static int modify_srq(struct tw_emu_command *command)
{
    const struct ib_uverbs_modify_srq *request = command->in;
    struct tw_emu_srq *srq = tw_emu_object_find(command->context, TW_EMU_SRQ, request->srq_handle);

    if (!srq || request->attr_mask & ~IBV_SRQ_LIMIT)
        return tw_emu_refuse(EINVAL, "only the limit of an SRQ can change");
    if (!request->attr_mask)
        return 0;
    if (request->srq_limit > srq->max_wr)
        return tw_emu_refuse(EINVAL, "a limit of %u in %u entries", request->srq_limit,
                             srq->max_wr);
    srq->limit = request->srq_limit;
    return 0;
}

static int query_srq(struct tw_emu_command *command)
{
    const struct ib_uverbs_query_srq *request = command->in;
    struct ib_uverbs_query_srq_resp *response = command->out;
    struct tw_emu_srq *srq = tw_emu_object_find(command->context, TW_EMU_SRQ, request->srq_handle);

    if (!srq)
        return tw_emu_refuse(EINVAL, "no such SRQ");
    *response = (struct ib_uverbs_query_srq_resp){srq->max_wr, srq->max_sge, srq->limit, 0};
    return 0;
}

static int destroy_srq(struct tw_emu_command *command)
{
    const struct ib_uverbs_destroy_srq *request = command->in;
    struct ib_uverbs_destroy_srq_resp *response = command->out;

    return tw_emu_queue_destroy(
        tw_emu_object_find(command->context, TW_EMU_SRQ, request->srq_handle),
        &response->events_reported);
}

const struct tw_emu_verb tw_emu_srq_verbs[] = {
    {TW_EMU_VERB(CREATE_SRQ), sizeof(struct ib_uverbs_create_srq),
     sizeof(struct ib_uverbs_create_srq_resp), create_srq, false},
    {TW_EMU_VERB(CREATE_XSRQ), sizeof(struct ib_uverbs_create_xsrq),
     sizeof(struct ib_uverbs_create_srq_resp), create_xsrq, false},
    {TW_EMU_VERB(MODIFY_SRQ), sizeof(struct ib_uverbs_modify_srq), 0, modify_srq, false},
    {TW_EMU_VERB(QUERY_SRQ), sizeof(struct ib_uverbs_query_srq),
     sizeof(struct ib_uverbs_query_srq_resp), query_srq, false},
    {TW_EMU_VERB(DESTROY_SRQ), sizeof(struct ib_uverbs_destroy_srq),
     sizeof(struct ib_uverbs_destroy_srq_resp), destroy_srq, true},
    {0},
};
