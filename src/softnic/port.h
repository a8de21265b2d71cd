/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The software NIC executes the hardware's WQEs between the processes of one host. This folder has
 * what the families share, and mlx5/, mlx4/ and hns/ have their models. It may use src/base and
 * src/hw. Only src/device, src/emu and the command may use it.
 *
 * A port is one end of the wire, for one thread at a time. A family's model embeds it, turns each
 * WQE into a request (request.h), and turns each arriving message into CQEs. A request leaves
 * through a link (link.h), and arrives in a lane (lane.h) of the peer's inbox (layout.h). Nothing
 * blocks: work that has to wait goes on in a later step.
 */
#pragma once

#include "base/clock.h"
#include "softnic/chooser.h"
#include "softnic/memory.h"
#include "softnic/node.h"
#include "softnic/peer.h"
#include "softnic/taglist.h"
#include "softnic/waker.h"

/* The shortest time between two looks for dead peers, and for what they hold. */
#define SN_AUDIT_INTERVAL (10 * TW_MILLISECOND)

#define SN_MAPPING_BUCKETS 64

struct sn_port;

/* The fast paths of a model's receive, for whole sends while no sender is assisting. */
struct sn_fast_path {
    /* Goes on with a short step, which has found PACKET at the lane's head: see step.h. */
    bool (*step_for_packet)(struct sn_port *port, struct sn_lane *lane, struct sn_packet *packet);
    /*
     * These take up to MOST messages from adjacent cells: small ones with no flags, or any. They
     * return how many, and leave the others to the general receive.
     */
    unsigned (*receive_batch)(struct sn_port *port, struct sn_packet *first, unsigned most);
    unsigned (*receive_long)(struct sn_port *port, struct sn_lane *lane, struct sn_packet *first,
                             unsigned most);
};

struct sn_model {
    uint32_t family; /* ports of different families refuse each other */
    /*
     * Receives a whole SN_OP_SEND, or an SN_OP_WRITE_NOTICE, which has a length and no data.
     * SN_AGAIN leaves the packet at the head of its lane. The sender learns the status only if it
     * set SN_ACKNOWLEDGE.
     */
    enum sn_status (*receive)(struct sn_port *port, const struct sn_packet *packet,
                              const void *data, uint32_t length);
    const struct sn_fast_path *fast_path; /* may be NULL */
    /* Reports an entry of the shared tag list that its sender has filled. */
    void (*report_filled)(struct sn_port *port, uint16_t slot);
};

enum sn_event {
    SN_EVENT_COMPLETION, /* on an armed CQ */
    SN_EVENT_CQ_OVERRUN,
    SN_EVENT_QUEUE_FAILED,
    SN_EVENT_OUT_OF_MEMORY, /* a message is lost, so the whole device has failed */
};

/* Work that has to wait, such as a QP's next WQE. It starts zeroed but for RESUME. */
struct sn_stall {
    struct sn_stall *next;
    bool is_listed;
    void (*resume)(struct sn_stall *stall);
};

struct sn_port_attr {
    struct sn_memory *memory;
    /* Gets the cause if the port fails. If NULL, a sender that finds no lane waits for one. */
    const char **fault;
    unsigned lanes;      /* 0 for the default */
    unsigned list_slots; /* of the tag list that peers may match against: 2^n, or 0 */
    uint16_t host;       /* 0, or that of an emulated host: see node.h */
    bool cross_memory;   /* it and its peers may reach into each other's memory */
    enum sn_copy_way copy_way;
    enum sn_stores stores;
};

/* The port's own state for one of its lanes. */
struct sn_inbound {
    uint8_t *message; /* a message that is being put together from fragments */
    uint32_t message_length;
    uint32_t received;
    struct sn_handover *handover;

    struct sn_pull_order order; /* that is being served */
    uint32_t asked;             /* its ASKED state, or 0 if there is none */
    uint32_t pushed;
    uint32_t ready; /* bytes that were in the staging area before it was asked */
    uint64_t stalled_since;
};

struct sn_staging {
    struct sn_pull *pull; /* its last user */
    uint32_t asked;
};

/*
 * The first chunk of a rendezvous, copied to the first staging area while its
 * request is on its way.
 */
struct sn_head_start {
    uint64_t address;
    uint32_t rkey;
    uint32_t length; /* of the whole; 0 if there is none */
    unsigned made;   /* since the last staged read */
};

struct sn_port {
    struct sn_inbox inbox;
    struct sn_memory *memory;
    const struct sn_model *model;
    uint32_t node;
    bool worked;       /* something was done since the last step ended */
    bool cannot_sleep; /* this step found work that waits for the clock, not for a peer */
    bool has_received; /* the latest step took a packet, unless it was idle */
    bool is_streaming; /* so did the step before this one: more packets may lie behind the first */

    unsigned active_pushes;
    struct sn_backoff read_backoff;
    struct sn_stall *stalled;
    struct sn_queued_fin *fins;
    struct sn_queued_fin *spare_fin;
    unsigned locked_visits; /* visits to lanes under their locks, since a sender began to assist */
    unsigned steps;
    /* Short steps poll the lanes up to POLLED_END, for as long as the inbox counts so many. */
    uint64_t polled_lanes;
    struct sn_lane *polled_end;
    unsigned idle_steps;

    uint64_t identity;
    const char **fault;
    /* The caller may set this. It gets the owner of the CQ or queue, and must not use the port. */
    void (*notify)(enum sn_event event, void *owner);

    struct sn_inbound *inbound;
    struct sn_link *links;
    struct sn_taglist shared_list; /* the tag list in the inbox; it has 0 slots if there is none */
    struct sn_staging staging[SN_STAGING_AREAS];
    struct sn_head_start head_start;
    uint32_t scans;
    uint32_t armings;
    struct sn_backoff linger_backoff;
    uint64_t idle_since;
    uint64_t next_scan;
    uint64_t next_audit;
    struct sn_entrance entrance;
    struct sn_mapping *mappings[SN_MAPPING_BUCKETS];
    struct sn_waker waker;
    enum sn_stores stores;
    struct sn_chooser read_chooser;
    struct sn_chooser write_chooser;
    struct sn_peers peers;
};

int sn_port_open(struct sn_port *port, const struct sn_model *model,
                 const struct sn_port_attr *attr, struct tw_error *error);
void sn_port_close(struct sn_port *port);

/* Receives, and resumes stalled work. True if it, or a doorbell since the last step, did any. */
bool sn_port_step(struct sn_port *port);

/*
 * Before sn_port_arm: steps for a moment, in case an answer is on its way, which spares both ends
 * their system calls. True if it did any work. While that does not happen, it seldom tries.
 */
bool sn_port_linger(struct sn_port *port);

/* True if the port may sleep until sn_port_wake_fd is readable. Either way it may have stepped. */
bool sn_port_arm(struct sn_port *port);

/* For work that has to wait, which only a full step resumes. */
static inline void sn_port_ask_for_full_step(struct sn_port *port)
{
    port->polled_lanes = UINT64_MAX; /* no inbox's count can equal it */
}

/* Has the next step call STALL's resume, once. */
void sn_port_stall(struct sn_port *port, struct sn_stall *stall);
void sn_port_unstall(struct sn_port *port, struct sn_stall *stall);

/* The port can carry no more. Its next step counts as work, so that the caller looks. */
void sn_port_fail(struct sn_port *port, const char *cause);
void sn_port_report(struct sn_port *port, enum sn_event event, void *owner);
/* As on hardware, a CQ that has overrun takes no more entries, and keeps those that it has. */
void sn_port_report_overrun(struct sn_port *port, bool *has_overrun, void *owner);

/* Runs a full memory fence on every core that runs a process with a port. */
void sn_fence_all_ports(void);

static inline int sn_port_wake_fd(const struct sn_port *port)
{
    return port->waker.fd;
}

static inline struct sn_target *sn_port_target(const struct sn_port *port, uint16_t qp_index)
{
    return sn_header_target(port->inbox.header, qp_index);
}
