/* SPDX-License-Identifier: BSD-3-Clause */
/* The files from which a program reads completion events and asynchronous events. */
#pragma once

#include "emu/object.h"

#include <infiniband/verbs.h>

struct tw_emu_channel {
    struct tw_emu_object object;
    int ends[2]; /* our own: the program may close its descriptor at any time */
};

/* Returns NULL with errno set. */
struct tw_emu_channel *tw_emu_channel_create(struct tw_emu_context *context);

/* The context's channel that the program knows as FD, or NULL. */
struct tw_emu_channel *tw_emu_channel_find(const struct tw_emu_context *context, int fd);

/* An event starts with the 64-bit name of its object. False if the channel is full. */
bool tw_emu_channel_send(struct tw_emu_channel *channel, const void *event, size_t size);

/* Takes back the unread events of an object that is going away, and returns their number. */
unsigned tw_emu_channel_recall(struct tw_emu_channel *channel, uint64_t name);

void tw_emu_event_raise(struct tw_emu_object *object, enum ibv_event_type type);
/* Tells every context that the device has failed. */
void tw_emu_event_raise_fatal(void);

/* Raises what --event asks for, the first time it is called for a context. */
void tw_emu_event_inject(struct tw_emu_context *context);

/* Destroys a CQ, SRQ, QP or WQ. EVENTS gets the number that the program has to acknowledge. */
int tw_emu_queue_destroy(struct tw_emu_object *queue, uint32_t *events);
