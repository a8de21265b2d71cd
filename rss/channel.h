/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reliable, ordered messages and remote memory access over UDP frames, for any number of peers.
 *
 * A channel never calls its owner: messages and finished transfers wait to be fetched. So a timer
 * can run it while the owner is away. Between open and close, the owner makes every call inside
 * channel->guard.
 */
#pragma once

#include "base/guard.h"
#include "base/oversubscription.h"
#include "rss/flow.h"
#include "rss/queues.h"

struct tw_rss_message {
    struct tw_rss_flow *flow;
    void *data; /* valid until the next tw_rss_channel_receive, also outside the guard */
    uint32_t length;
    bool has_immediate;
    __be32 immediate;
};

/* A message that could not be handed over in its receive buffer. */
struct tw_rss_parcel {
    struct tw_rss_parcel *next;
    struct tw_rss_message message;
    _Alignas(16) uint8_t bytes[];
};

struct tw_rss_counters {
    uint64_t retransmits;
    uint64_t probes;
    uint64_t duplicates;
    uint64_t out_of_order;
    uint64_t dropped[TW_RSS_VALID];
    uint64_t refused; /* requests that failed their key check */
};

struct tw_rss_timer {
    int fd;
    bool dozes;             /* changed inside the guard, */
    bool is_oversubscribed; /* and this outside it, both under the lock */
    pthread_mutex_t lock;
    struct tw_core_use core_use;
};

struct tw_rss_channel {
    struct tw_guard guard;
    struct tw_mlx4_context *context;
    struct tw_rss_address address;
    uint32_t frame_payload;
    uint32_t fences;
    unsigned requests; /* of all flows */
    unsigned polls;
    unsigned budget; /* frames left to this poll */

    struct tw_rss_flow *attention; /* flows with something to send now */
    struct tw_rss_flow *watched;   /* flows that may have something to send later */
    struct tw_rss_parcel *inbox;
    struct tw_rss_parcel *inbox_last;
    struct tw_rss_parcel *lent;
    struct tw_rss_transfers finished;
    struct tw_rss_transfer *free_transfers;
    struct tw_rss_transfer *reserved; /* for the owner */

    struct tw_rss_queues queues;
    struct tw_rss_sender sender;
    struct tw_rss_options options;
    struct tw_rss_counters counters;
    struct tw_mlx4_device *device;
    void *flows;
    uint64_t next_sweep;
    uint64_t patience; /* how long a flow waits before its first probe */
    const char *fault; /* set once the device has failed, and every flow with it */

    atomic_bool is_attended; /* the owner has polled since the timer last looked */
    bool has_news; /* a request has finished since the last step, so others may be admitted */
    bool is_armed;
    bool is_closing;
    struct tw_rss_timer timer;
    int wake_fd;  /* the timer's way to wake the owner */
    int event_fd; /* readable after tw_rss_channel_arm, once there is work */

    struct tw_rss_flow *recent[256]; /* by the peer's id; quicker than the table */
};

int tw_rss_channel_open(struct tw_rss_channel *channel, struct tw_mlx4_device *device,
                        const struct tw_settings *settings, struct tw_error *error);
/*
 * Stops the timer, waits up to the time-out until all that was sent is acknowledged, and tells the
 * peers. What is still unfinished then finishes with UCS_ERR_CANCELED. False if the time ran out.
 */
bool tw_rss_channel_shut_down(struct tw_rss_channel *channel);
void tw_rss_channel_close(struct tw_rss_channel *channel);

/* A poll is one step, any number of receives, and one settle. True if the step did any work. */
bool tw_rss_channel_step(struct tw_rss_channel *channel);
bool tw_rss_channel_receive(struct tw_rss_channel *channel, struct tw_rss_message *message);
/* Sends what the frames received call for. True if there were any. */
bool tw_rss_channel_settle(struct tw_rss_channel *channel);

/* False if a poll has work now. */
bool tw_rss_channel_arm(struct tw_rss_channel *channel);
/* Asks for all that is unacknowledged to be acknowledged at once. */
void tw_rss_channel_hurry(struct tw_rss_channel *channel);

/* Flows last as long as their channel, because the peer may keep its end. */
struct tw_rss_flow *tw_rss_flow_get(struct tw_rss_channel *channel,
                                    const struct tw_rss_address *address, struct tw_error *error);
bool tw_rss_flow_leads_to(const struct tw_rss_flow *flow, const struct tw_rss_address *address);
void tw_rss_flow_hurry(struct tw_rss_flow *flow);
/* Whether the caller may add a transfer now. */
bool tw_rss_flow_admits(struct tw_rss_flow *flow);

/* Sets one aside for the next tw_rss_transfer_take, which may come after leaving the guard. */
bool tw_rss_transfer_reserve(struct tw_rss_channel *channel);
/* The caller fills in the copied bytes, the entries and the length. */
struct tw_rss_transfer *tw_rss_transfer_take(struct tw_rss_flow *flow, uint8_t kind, void *context);
void tw_rss_transfer_submit(struct tw_rss_transfer *transfer);
/* For those taken from channel->finished. */
void tw_rss_transfer_free(struct tw_rss_channel *channel, struct tw_rss_transfer *transfer);
