/* SPDX-License-Identifier: BSD-3-Clause */
/* The files from which a program reads completion events and asynchronous events. */
#include "emu/events.h"

#include "emu/device.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TW_EMU_READ_END,
    TW_EMU_WRITE_END
};

static void channel_release(struct tw_emu_object *object)
{
    struct tw_emu_channel *channel = (struct tw_emu_channel *)object;

    close(channel->ends[TW_EMU_READ_END]);
    close(channel->ends[TW_EMU_WRITE_END]);
}

/* Packets, as the kernel gives one event for each read. */
static int channel_open(struct tw_emu_channel *channel)
{
    const int room = 1 << 20;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel->ends))
        return errno;
    channel->object.release = channel_release;
    setsockopt(channel->ends[TW_EMU_WRITE_END], SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
    return tw_emu_file_adopt(&channel->object,
                             fcntl(channel->ends[TW_EMU_READ_END], F_DUPFD_CLOEXEC, 0));
}

struct tw_emu_channel *tw_emu_channel_create(struct tw_emu_context *context)
{
    struct tw_emu_channel *channel =
        tw_emu_object_create(context, TW_EMU_CHANNEL, sizeof(*channel));

    if (!channel)
        return NULL;
    errno = tw_emu_object_commit(&channel->object, channel_open(channel));
    return errno ? NULL : channel;
}

struct tw_emu_channel *tw_emu_channel_find(const struct tw_emu_context *context, int fd)
{
    const struct tw_emu_object *file = tw_emu_file_find(fd);

    return file ? tw_emu_object_find(context, TW_EMU_CHANNEL, file->handle) : NULL;
}

bool tw_emu_channel_send(struct tw_emu_channel *channel, const void *event, size_t size)
{
    return send(channel->ends[TW_EMU_WRITE_END], event, size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

/* Takes each waiting event off the front, and puts those of other objects on at the back. */
unsigned tw_emu_channel_recall(struct tw_emu_channel *channel, uint64_t name)
{
    const int fd = channel->ends[TW_EMU_READ_END];
    unsigned recalled = 0;
    int waiting = 0;

    ioctl(fd, FIONREAD, &waiting);
    while (waiting > 0) {
        uint64_t event[16];
        const ssize_t size = recv(fd, event, sizeof(event), MSG_DONTWAIT);

        if (size <= 0)
            break;
        waiting -= size;
        if (event[0] == name)
            recalled++;
        else
            tw_emu_channel_send(channel, event, size);
    }
    return recalled;
}

static bool event_send(struct tw_emu_context *context, uint64_t element, enum ibv_event_type type)
{
    const struct ib_uverbs_async_event_desc event = {.element = element, .event_type = type};

    tw_emu.counters.events++;
    return tw_emu_channel_send(context->async, &event, sizeof(event));
}

void tw_emu_event_raise(struct tw_emu_object *object, enum ibv_event_type type)
{
    object->events += event_send(object->context, object->user_handle, type);
}

void tw_emu_event_raise_fatal(void)
{
    for (struct tw_emu_context *context = tw_emu_object_first(TW_EMU_CONTEXT); context;
         context = tw_emu_object_next(context)) {
        if (context->async)
            event_send(context, 0, IBV_EVENT_DEVICE_FATAL);
    }
}

void tw_emu_event_inject(struct tw_emu_context *context)
{
    if (context->injected)
        return;
    context->injected = true;
    if (tw_emu.settings.event == TW_EMU_EVENT_PORT_DOWN)
        event_send(context, TW_EMU_PORT, IBV_EVENT_PORT_ERR);
    else if (tw_emu.settings.event == TW_EMU_EVENT_LID_CHANGE)
        event_send(context, TW_EMU_PORT, IBV_EVENT_LID_CHANGE);
    else if (tw_emu.settings.event == TW_EMU_EVENT_FATAL)
        tw_emu_event_raise_fatal();
}

int tw_emu_queue_destroy(struct tw_emu_object *queue, uint32_t *events)
{
    if (!queue)
        return tw_emu_refuse(EINVAL, "no such object");
    if (queue->events && !queue->holders)
        *events = queue->events - tw_emu_channel_recall(queue->context->async, queue->user_handle);
    return tw_emu_object_destroy(queue);
}
