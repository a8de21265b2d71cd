/* SPDX-License-Identifier: BSD-3-Clause */
/* DEVX event channels: a program subscribes to events of an object, and reads back its cookie. */
#include "emu/mlx5/firmware.h"

#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#define MAX_EVENT_TYPES 16

struct tw_emu_subscription {
    struct tw_emu_object object;
    const struct tw_emu_object *source; /* NULL for the device's own events, none of which occur */
    struct tw_emu_channel *channel;
    uint64_t types; /* a bit for each */
    uint64_t cookie;
};

int tw_emu_mlx5_create_event_channel(struct tw_emu_call *call)
{
    const int status = tw_emu_devx_check(call);

    if (status)
        return status;
    if (tw_emu_call_value(call, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_FLAGS) !=
        MLX5_IB_UAPI_DEVX_CR_EV_CH_FLAGS_OMIT_DATA)
        return tw_emu_refuse(EOPNOTSUPP, "only channels that omit the event's data are modelled");

    const struct tw_emu_channel *channel = tw_emu_channel_create(call->context);

    if (!channel)
        return errno;
    tw_emu_call_reply_handle(call, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE,
                             channel->object.fd);
    return 0;
}

int tw_emu_mlx5_subscribe(struct tw_emu_call *call)
{
    const uint16_t source_id = MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE;
    const struct tw_emu_object *source = tw_emu_devx_find(call, source_id);
    const struct tw_emu_channel *channel = tw_emu_channel_find(
        call->context, (int)tw_emu_call_value(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_HANDLE));
    size_t size;
    const uint16_t *types =
        tw_emu_call_input(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST, &size);

    if (tw_emu_call_has(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_NUM))
        return tw_emu_refuse(EOPNOTSUPP, "events into an eventfd are not modelled");
    if (!channel || (!source && tw_emu_call_has(call, source_id)) || size == 0 ||
        size > MAX_EVENT_TYPES * sizeof(*types))
        return tw_emu_refuse(EINVAL, "no such channel or object, or a bad list of events");

    struct tw_emu_subscription *subscription =
        tw_emu_object_create(call->context, TW_EMU_SUBSCRIPTION, sizeof(*subscription));

    if (!subscription)
        return ENOMEM;
    subscription->source = source;
    subscription->channel =
        tw_emu_object_hold(&subscription->object, TW_EMU_CHANNEL, channel->object.handle);
    subscription->cookie = tw_emu_call_value(call, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE);
    for (size_t i = 0; i < size / sizeof(*types); i++)
        subscription->types |= types[i] < 64 ? UINT64_C(1) << types[i] : 0;
    return 0;
}

void tw_emu_mlx5_publish(const struct tw_emu_object *source, uint16_t type)
{
    for (struct tw_emu_subscription *at = tw_emu_object_first(TW_EMU_SUBSCRIPTION); at;
         at = tw_emu_object_next(at)) {
        if (at->source != source || !(at->types >> type & 1))
            continue;
        tw_emu_channel_recall(at->channel, at->cookie); /* an unread one is replaced */
        tw_emu_channel_send(at->channel, &at->cookie, sizeof(at->cookie));
    }
}

void tw_emu_mlx5_unsubscribe(struct tw_emu_object *source)
{
    for (struct tw_emu_subscription *next = tw_emu_object_first(TW_EMU_SUBSCRIPTION); next;) {
        struct tw_emu_subscription *at = next;

        next = tw_emu_object_next(at);
        if (at->source == source)
            tw_emu_object_destroy(&at->object);
    }
}
