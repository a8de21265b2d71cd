/* SPDX-License-Identifier: BSD-3-Clause */
/* Completion queues and their channels, as far as all families have them in common. */
#include "emu/device.h"

static int create_channel(struct tw_emu_command *command)
{
    struct ib_uverbs_create_comp_channel_resp *response = command->out;
    const struct tw_emu_channel *channel = tw_emu_channel_create(command->context);

    if (!channel)
        return errno;
    response->fd = channel->object.fd;
    return 0;
}

static int cq_set_up(struct tw_emu_command *command, struct tw_emu_cq *cq,
                     struct ib_uverbs_ex_create_cq *request)
{
    if (request->comp_mask || request->comp_vector != 0 || (int32_t)request->cqe < 0)
        return tw_emu_refuse(EINVAL, "%u entries on vector %u", request->cqe, request->comp_vector);
    if (request->flags & ~IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN)
        return tw_emu_refuse(EOPNOTSUPP, "time stamps in CQEs are not modelled");
    if (request->comp_channel >= 0) {
        cq->channel = tw_emu_channel_find(command->context, request->comp_channel);
        if (!cq->channel)
            return tw_emu_refuse(EBADF, "%d is no completion channel", request->comp_channel);
        tw_emu_object_hold(&cq->object, TW_EMU_CHANNEL, cq->channel->object.handle);
    }
    cq->object.user_handle = request->user_handle;
    return tw_emu.family->create_cq(command, cq, request);
}

static int cq_create(struct tw_emu_command *command, struct ib_uverbs_ex_create_cq request)
{
    struct ib_uverbs_ex_create_cq_resp *response = command->out;
    struct tw_emu_cq *cq =
        tw_emu_object_create(command->context, TW_EMU_CQ, tw_emu.family->cq_size);

    if (!cq)
        return ENOMEM;

    const int status = cq_set_up(command, cq, &request);

    response->base.cq_handle = cq->object.handle;
    response->base.cqe = request.cqe;
    response->response_length = sizeof(*response);
    return tw_emu_object_commit(&cq->object, status);
}

static int create_cq(struct tw_emu_command *command)
{
    const struct ib_uverbs_create_cq *request = command->in;

    return cq_create(command, (struct ib_uverbs_ex_create_cq){
                                  .user_handle = request->user_handle,
                                  .cqe = request->cqe,
                                  .comp_vector = request->comp_vector,
                                  .comp_channel = request->comp_channel,
                              });
}

static int create_cq_ex(struct tw_emu_command *command)
{
    return cq_create(command, *(const struct ib_uverbs_ex_create_cq *)command->in);
}

static int destroy_cq(struct tw_emu_command *command)
{
    const struct ib_uverbs_destroy_cq *request = command->in;
    struct ib_uverbs_destroy_cq_resp *response = command->out;
    struct tw_emu_cq *cq = tw_emu_object_find(command->context, TW_EMU_CQ, request->cq_handle);

    if (!cq)
        return tw_emu_refuse(EINVAL, "no such CQ");
    if (cq->completion_events && !cq->object.holders)
        response->comp_events_reported =
            cq->completion_events - tw_emu_channel_recall(cq->channel, cq->object.user_handle);
    return tw_emu_queue_destroy(&cq->object, &response->async_events_reported);
}

void tw_emu_cq_notify(struct tw_emu_cq *cq)
{
    const struct ib_uverbs_comp_event_desc event = {cq->object.user_handle};

    if (cq->channel)
        cq->completion_events += tw_emu_channel_send(cq->channel, &event, sizeof(event));
}

const struct tw_emu_verb tw_emu_cq_verbs[] = {
    {TW_EMU_VERB(CREATE_COMP_CHANNEL), sizeof(struct ib_uverbs_create_comp_channel),
     sizeof(struct ib_uverbs_create_comp_channel_resp), create_channel, false},
    {TW_EMU_VERB(CREATE_CQ), sizeof(struct ib_uverbs_create_cq),
     sizeof(struct ib_uverbs_create_cq_resp), create_cq, false},
    {TW_EMU_EX_VERB(CREATE_CQ), offsetof(struct ib_uverbs_ex_create_cq, flags),
     sizeof(struct ib_uverbs_ex_create_cq_resp), create_cq_ex, false},
    {TW_EMU_VERB(DESTROY_CQ), sizeof(struct ib_uverbs_destroy_cq),
     sizeof(struct ib_uverbs_destroy_cq_resp), destroy_cq, true},
    {0},
};
