/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A port of the software NIC: what all families share.
 *
 * A port is a step function that never blocks. One thread at a time may use it. A family's model
 * embeds it, turns WQEs into struct sn_request, and turns arriving messages into CQEs.
 */
#pragma once

#include "base/clock.h"
#include "softnic/memory.h"
#include "softnic/node.h"
#include "softnic/peer.h"
#include "softnic/taglist.h"
#include "softnic/waker.h"

/* The shortest time between two looks for dead peers, and for what they hold. */
#define SN_AUDIT_INTERVAL (10 * TW_MILLISECOND)

#define SN_MAPPING_BUCKETS 64

struct sn_port;

/*
 * A model's receive, specialised for sends with no flags while no sender can take an entry of the
 * tag list. Each call returns how many packets it took, and leaves the others to receive.
 */
struct sn_fast_path {
    bool (*receive_small)(struct sn_port *port, const struct sn_packet *packet);
    /* Up to MOST small ones in adjacent cells. */
    unsigned (*receive_batch)(struct sn_port *port, const struct sn_packet *first, unsigned most);
    bool (*receive_long)(struct sn_port *port, const struct sn_packet *packet, const void *data);
};

struct sn_model {
    uint32_t family; /* ports of different families refuse each other */
    /*
     * A whole SN_OP_SEND, or an SN_OP_WRITE_NOTICE, which has a length and no data. SN_AGAIN leaves
     * it at the head of its lane. The sender learns the status only if it set SN_ACKNOWLEDGE.
     */
    enum sn_status (*receive)(struct sn_port *port, const struct sn_packet *packet,
                              const void *data, uint32_t length);
    const struct sn_fast_path *fast_path; /* may be NULL */
    /* Goes on with stalled work. Each step calls it while port->has_stalled_work is set. */
    void (*resume)(struct sn_port *port);
    /* Reports an entry of the shared tag list that its sender has filled. */
    void (*report_filled)(struct sn_port *port, uint16_t slot);
    /* The port had no memory to queue a FIN. */
    void (*report_lost_fin)(struct sn_port *port);
};

struct sn_port_attr {
    struct sn_memory *memory;
    const char *
        *fault;     /* told why a peer cannot be given a lane; if NULL, the port waits for one */
    unsigned lanes; /* 0 for the default */
    unsigned list_slots; /* room for a tag list that peers may match against: 2^n, or 0 */
    bool cross_memory;   /* it and its peers may reach into each other's memory */
};

/* The port's own state for one of its lanes. */
struct sn_inbound {
    uint8_t *message; /* a fragmented one, as far as it has come */
    uint32_t message_length;
    uint32_t received;

    struct sn_pull_order order; /* the pull being served, */
    uint32_t asked;             /* which has this state, or none: 0 */
    uint32_t pushed;
    uint32_t ready; /* bytes that were in the staging area before it was asked */
    uint64_t stalled_since;
};

struct sn_staging {
    struct sn_pull *pull; /* its last user */
    uint32_t asked;
};

/* The first chunk of a rendezvous, copied to the first staging area while its request is on its
 * way. */
struct sn_head_start {
    uint64_t address;
    uint32_t rkey;
    uint32_t length; /* of the whole; 0 if there is none */
};

struct sn_port {
    struct sn_inbox inbox;
    struct sn_memory *memory;
    const struct sn_model *model;
    uint32_t node;
    bool worked;           /* since the last step ended */
    bool has_stalled_work; /* the model's to keep */
    bool cannot_sleep;     /* found in this step: something waits on the clock, not on a peer */

    unsigned active_pushes;
    unsigned unasked_pulls; /* reads still to be made directly, */
    unsigned next_unasked;  /* and how many follow the next silence */
    struct sn_queued_fin *fins;
    struct sn_queued_fin *spare_fin;
    unsigned locked_visits; /* to lanes, since assistance began */
    unsigned steps;
    unsigned idle_steps;

    uint64_t identity;
    const char **fault;

    struct sn_inbound *inbound;
    struct sn_link *links;
    struct sn_taglist shared_list; /* slots is 0 without one */
    struct sn_staging staging[SN_STAGING_AREAS];
    struct sn_head_start head_start;
    uint32_t scans;
    uint32_t armings;
    uint64_t idle_since;
    uint64_t next_scan;
    uint64_t next_audit;
    struct sn_entrance entrance;
    struct sn_handover *handovers;
    struct sn_mapping *mappings[SN_MAPPING_BUCKETS];
    struct sn_waker waker;
    struct sn_peers peers;
};

int sn_port_open(struct sn_port *port, const struct sn_model *model,
                 const struct sn_port_attr *attr, struct tw_error *error);
void sn_port_close(struct sn_port *port);

/* True if it, or a doorbell since the last step, did any work. */
bool sn_port_step(struct sn_port *port);

/* True if the port may sleep until sn_port_wake_fd is readable. Either way it may have stepped. */
bool sn_port_arm(struct sn_port *port);

/* Runs a full memory fence on every core that runs a process with a port. */
void sn_fence_all_ports(void);

static inline int sn_port_wake_fd(const struct sn_port *port)
{
    return port->waker.fd;
}

static inline struct sn_target *sn_port_target(const struct sn_port *port, uint16_t qp_index)
{
    return &port->inbox.header->targets[qp_index % SN_MAX_QPS];
}
