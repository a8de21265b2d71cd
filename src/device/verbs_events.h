/* SPDX-License-Identifier: BSD-3-Clause */
/* A NIC's asynchronous events, which UCX's async thread takes. */
#pragma once

#include "base/error.h"

#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <ucs/async/async_fwd.h>

struct tw_verbs_events {
    struct ibv_context *context; /* NULL unless started */
    unsigned port;
    int fault_fd; /* readable from the first fault on, to wake whoever sleeps */
    _Atomic(const char *) fault;
    char fault_text[128];
};

/* The async thread calls TAKE whenever FD, a source of events on the device NAME, is readable. */
int tw_verbs_watch(int fd, ucs_async_event_cb_t take, void *argument, const char *name,
                   struct tw_error *error);
void tw_verbs_unwatch(int fd);
/* TAKE calls this after a failed read. If the NIC was unplugged, it ends the watch and is true. */
bool tw_verbs_watch_ends(int fd);

int tw_verbs_events_start(struct tw_verbs_events *events, struct ibv_context *context,
                          unsigned port, struct tw_error *error);
void tw_verbs_events_stop(struct tw_verbs_events *events);

/* Logs an event, and keeps the first fatal one as the fault. Only the async thread may call it. */
void tw_verbs_events_note(struct tw_verbs_events *events, enum ibv_event_type type, unsigned port);

/* NULL while all is well. Cheap enough for every poll. */
static inline const char *tw_verbs_events_fault(struct tw_verbs_events *events)
{
    return atomic_load_explicit(&events->fault, memory_order_acquire);
}
