/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts asynchronous events into faults, warnings and noise. */

#include "device/verbs_events.h"

#include "base/compiler.h"
#include "device/async.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <ucs/debug/log_def.h>
#include <unistd.h>

static void set_fault(struct tw_verbs_events *events, const char *what)
{
    if (tw_verbs_events_fault(events))
        return;
    snprintf(events->fault_text, sizeof(events->fault_text), "%s reported \"%s\"",
             events->context->device->name, what);
    atomic_store_explicit(&events->fault, events->fault_text, memory_order_release);
    eventfd_write(events->fault_fd, 1);
}

void tw_verbs_events_note(struct tw_verbs_events *events, enum ibv_event_type type, unsigned port)
{
    const char *name = events->context->device->name;
    const char *what = ibv_event_type_str(type);

    switch (type) {
    case IBV_EVENT_DEVICE_FATAL:
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_WQ_FATAL:
        set_fault(events, what);
        break;
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_LID_CHANGE:
        /* The link may come back before the retries run out; if not, the sends fail. */
        if (port == events->port)
            ucs_log(UCS_LOG_LEVEL_WARN, "tagwire: %s:%u reported \"%s\"", name, port, what);
        break;
    default:
        /* A QP's error also ends in a CQE, which names the peer. */
        ucs_log(UCS_LOG_LEVEL_DIAG, "tagwire: %s reported \"%s\"", name, what);
    }
}

static void take_event(int fd, ucs_event_set_types_t types TW_UNUSED, void *argument)
{
    struct tw_verbs_events *events = argument;
    struct ibv_async_event event;

    if (ibv_get_async_event(events->context, &event) == 0) {
        tw_verbs_events_note(events, event.event_type, event.element.port_num);
        ibv_ack_async_event(&event);
    } else if (tw_verbs_watch_ends(fd)) {
        set_fault(events, "device removed");
    }
}

int tw_verbs_watch(int fd, ucs_async_event_cb_t take, void *argument, const char *name,
                   struct tw_error *error)
{
    if (fcntl(fd, F_SETFL, O_NONBLOCK))
        return tw_fail_errno(error, "cannot watch the events of %s", name);
    return tw_async_watch(fd, take, argument, name, error);
}

void tw_verbs_unwatch(int fd)
{
    ucs_async_remove_handler(fd, true);
}

bool tw_verbs_watch_ends(int fd)
{
    if (errno == EAGAIN || errno == EINTR)
        return false;
    ucs_async_modify_handler(fd, 0);
    return true;
}

int tw_verbs_events_start(struct tw_verbs_events *events, struct ibv_context *context,
                          unsigned port, struct tw_error *error)
{
    const char *name = context->device->name;

    events->fault_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (events->fault_fd < 0)
        return tw_fail_errno(error, "cannot watch the events of %s", name);
    events->context = context;
    events->port = port;
    if (tw_verbs_watch(context->async_fd, take_event, events, name, error) == 0)
        return 0;
    events->context = NULL;
    close(events->fault_fd);
    return -1;
}

void tw_verbs_events_stop(struct tw_verbs_events *events)
{
    if (!events->context)
        return;
    tw_verbs_unwatch(events->context->async_fd);
    close(events->fault_fd);
}
