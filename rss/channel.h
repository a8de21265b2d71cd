/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * rss/ gives the mlx4 family what a ConnectX-3 lacks: reliable, ordered messages and remote memory
 * access over UDP frames. It may use src/port and the folders below that. src/mlx4 is its user.
 *
 * A channel is one end of that traffic. It has a flow for each peer, and a flow carries transfers.
 * The thread that opened a channel is its owner, and makes every call between open and close inside
 * channel->guard. The channel never calls back: messages and finished transfers wait until the
 * owner fetches them. So a timer in another thread can poll the channel while the owner computes.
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

/* A copy of a message that spans several frames, came out of order, or was taken by the timer. */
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
    uint32_t frame_payload; /* the most bytes after a frame's header */
    uint32_t fences;        /* how many the owner has asked for */
    unsigned requests;      /* of all flows */
    unsigned polls;
    unsigned budget; /* frames that this poll may still take */

    struct tw_rss_flow *attention;     /* flows with something to send now */
    struct tw_rss_flow *watched;       /* flows that may have something to send later */
    struct tw_rss_parcel *undelivered; /* messages that wait for the owner, oldest first */
    struct tw_rss_parcel *last_undelivered;
    struct tw_rss_parcel *lent;       /* the message that the owner was given last */
    struct tw_rss_transfers finished; /* for the owner to report and free */
    struct tw_rss_transfer *free_transfers;
    struct tw_rss_transfer *reserved; /* by tw_rss_transfer_reserve */

    struct tw_rss_queues queues;
    struct tw_rss_sender sender;
    struct tw_rss_options options;
    struct tw_rss_counters counters;
    struct tw_mlx4_device *device;
    void *flows; /* a hash table by address, private to flow.c */
    uint64_t next_sweep;
    uint64_t patience; /* how long a flow waits before its first probe */
    const char *fault; /* set once the device has failed, and every flow with it */

    atomic_bool is_attended; /* the owner has polled since the timer last looked */
    bool has_news; /* a request has finished since the last poll, which makes room for another */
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

/* The owner polls by one begin, any number of receives, and one end. Each says if it found work. */
bool tw_rss_channel_begin_poll(struct tw_rss_channel *channel);
bool tw_rss_channel_receive(struct tw_rss_channel *channel, struct tw_rss_message *message);
/* Sends the acknowledgements, replies and frames that the received frames made due. */
bool tw_rss_channel_end_poll(struct tw_rss_channel *channel);

/*
 * Has event_fd signal the next work. False if there is some already, so the owner must not sleep.
 */
bool tw_rss_channel_arm(struct tw_rss_channel *channel);
/* Asks every peer to acknowledge now, instead of waiting for a frame of its own to do it. */
void tw_rss_channel_hurry(struct tw_rss_channel *channel);

/* Flows last as long as their channel, because the peer may keep its end. */
struct tw_rss_flow *tw_rss_flow_get(struct tw_rss_channel *channel,
                                    const struct tw_rss_address *address, struct tw_error *error);
bool tw_rss_flow_leads_to(const struct tw_rss_flow *flow, const struct tw_rss_address *address);
void tw_rss_flow_hurry(struct tw_rss_flow *flow);
/* Whether the caller may add a transfer now. */
bool tw_rss_flow_admits(struct tw_rss_flow *flow);

/* Sets a transfer aside, so that the next tw_rss_transfer_take cannot fail. False: no memory. */
bool tw_rss_transfer_reserve(struct tw_rss_channel *channel);
/* The caller fills in the copied bytes, the entries and the length. */
struct tw_rss_transfer *tw_rss_transfer_take(struct tw_rss_flow *flow, uint8_t kind, void *context);
void tw_rss_transfer_submit(struct tw_rss_transfer *transfer);
/* For those taken from channel->finished. */
void tw_rss_transfer_free(struct tw_rss_channel *channel, struct tw_rss_transfer *transfer);
