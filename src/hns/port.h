/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/hns is the port of the hns family: an RC QP for each peer, and all matching on the host.
 * It may use src/hns/rc, which makes the connections, src/port and the folders below those.
 */
#pragma once

#include "device/hns/hns.h"
#include "hns/rc/credits.h"
#include "hns/rc/manager.h"
#include "port/port.h"

/* A WQE holds 32 bytes inline. Longer copies go into the copy ring, which has this much per WQE. */
#define TW_HNS_MAX_COPIED (1024 + TW_CACHE_LINE)

/* Segments in a receive WQE. RQ inline takes messages up to the WQE's size, here 128 bytes. */
#define TW_HNS_INLINE_SEGMENTS 8
#define TW_HNS_PLAIN_SEGMENTS  4

/* WQEs that the user cannot have: one for credits or a flush, and one to end a drain. */
#define TW_HNS_RESERVED_WQES 2

/*
 * Connections after the first have the smallest queues that hip08 allows, and start narrow (see
 * rc/credits.h): most carry little at a time.
 */
#define TW_HNS_WIDE_STARTS 1

/* What a narrow connection posts of its buffers, where further messages can wait on the path. */
#define TW_HNS_FEWEST_POSTED 2

/*
 * A narrow connection receives the start of each message into a small head, and only the rest into
 * its buffer. The heads lie side by side, so messages of up to 1 KiB touch only a few pages.
 */
#define TW_HNS_HEAD_SIZE (1024 + TW_CACHE_LINE)

struct tw_hns_head {
    struct tw_hns_segment shadow[TW_HNS_PLAIN_SEGMENTS];
    uint8_t bytes[TW_HNS_HEAD_SIZE];
};

/* The heads count down from the copy ring, so that the first ones share a page with its start. */
#define TW_HNS_HEADS_SIZE (4 * TW_HNS_PAGE + TW_HNS_FEWEST_POSTED * sizeof(struct tw_hns_head))
_Static_assert(TW_HNS_HEADS_SIZE >= TW_RC_NARROW_BUFFERS * sizeof(struct tw_hns_head), "heads fit");

#define TW_HNS_MAX_CQS     32
#define TW_HNS_QPN_BUCKETS 1024

/* How far the port's own thread has come with a peer. The connection's state may be ahead. */
enum tw_hns_peer_state {
    TW_HNS_UNUSED,
    TW_HNS_CONNECTING,
    TW_HNS_OPEN,
    TW_HNS_DRAINING, /* the QP is in ERR, and what it had received is still delivered */
    TW_HNS_CLOSED,   /* the QP is gone */
};

struct tw_hns_peer {
    struct tw_peer base;
    struct tw_rc_credits credits; /* none are held unless it is open */
    enum tw_hns_peer_state state;
    bool awaits_answer;    /* to a read, write or atomic, which a send must not wait behind */
    uint32_t fences;       /* port->fences as of the last request */
    uint32_t user_end;     /* the running number after the last WQE of the user's */
    uint32_t signaled_end; /* the one after the last WQE that yields a CQE */
    struct tw_op_queue ops;
    struct tw_hns_peer *next_by_qpn;

    /* Made under the manager's lock, perhaps by the async thread. */
    uint8_t *memory;      /* the heads, the copy ring, the receive buffers, then their shadows */
    uint32_t copy_offset; /* of the copy ring's next free byte */
    uint32_t copy_lkey;
    uint32_t buffer_count; /* how many are in use, from the first on */
    uint32_t window;       /* what this end grants, once it is not narrow */
    struct tw_hns_qp qp;
    struct tw_mr *mrs[2]; /* the second has the buffers that a narrow connection has gained */
    struct tw_hns_cq *cq; /* NULL without a QP */
    bool is_joined;       /* the QP is connected to the peer's */

    bool has_lost;      /* a request of the user's is lost, so the connection's end is a failure */
    ucs_status_t error; /* of the first error CQE */
    ucs_list_link_t link;
    struct tw_rc_connection connection;
};

struct tw_hns_port {
    struct tw_port base;
    struct tw_hns_context *context;
    unsigned polled_cqs; /* how many of cqs[] this thread knows of */
    uint32_t fences;
    size_t buffer_size;
    uint64_t rq_inline;   /* counts messages that arrived in their WQE */
    uint64_t connections; /* counts those ever made */
    struct tw_op_queue done;
    ucs_list_link_t peers; /* those whose QP this thread knows of */
    struct tw_hns_cq cqs[TW_HNS_MAX_CQS];
    struct tw_hns_peer *by_qpn[TW_HNS_QPN_BUCKETS];

    struct tw_device *device;
    struct tw_hns_shape shape;
    uint32_t window;
    uint32_t window_bytes; /* what a window of messages may take on the path to a peer */
    uint32_t max_message;

    /* Under the manager's lock. */
    unsigned qp_count;
    unsigned cq_count;
    uint32_t cq_promised[TW_HNS_MAX_CQS]; /* entries, to its QPs */
    struct tw_rc_manager manager;
};

static inline struct tw_hns_port *tw_hns_port_of(struct tw_port *port)
{
    return tw_container_of(port, struct tw_hns_port, base);
}

static inline struct tw_hns_peer *tw_hns_peer_of(struct tw_peer *peer)
{
    return tw_container_of(peer, struct tw_hns_peer, base);
}

static inline struct tw_hns_peer *tw_hns_peer_of_connection(struct tw_rc_connection *connection)
{
    return tw_container_of(connection, struct tw_hns_peer, connection);
}

static inline size_t tw_hns_copy_ring_size(const struct tw_hns_shape *shape)
{
    return (size_t)shape->sq_depth * TW_HNS_MAX_COPIED;
}

static inline uint8_t *tw_hns_copy_ring(const struct tw_hns_peer *peer)
{
    return peer->memory + TW_HNS_HEADS_SIZE;
}

static inline size_t tw_hns_buffer_offset(const struct tw_hns_peer *peer, uint32_t index)
{
    return TW_HNS_HEADS_SIZE + tw_hns_copy_ring_size(&peer->qp.shape) +
           index * tw_hns_port_of(peer->base.port)->buffer_size;
}

/* queues.c */
extern const struct tw_rc_ops tw_hns_connection_ops;
/* Posts every buffer that a narrow connection's credits stand for. Needs no lock. */
void tw_hns_queues_fill(struct tw_hns_peer *peer);
/* Gives a narrow connection its other buffers. Needs no lock. */
int tw_hns_queues_widen(struct tw_hns_peer *peer, struct tw_error *error);
/* Destroys the peer's QP with its CQEs and buffers, if it has any. Needs the manager's lock. */
void tw_hns_queues_destroy(struct tw_hns_peer *peer);

/* peers.c */
struct tw_peer *tw_hns_get_peer(struct tw_port *base, const void *address, struct tw_error *error);
struct tw_peer *tw_hns_reply_peer(struct tw_port *base, void *source, const void *return_address,
                                  struct tw_error *error);
void tw_hns_put_peer(struct tw_peer *base);
bool tw_hns_peer_has_address(struct tw_peer *base, const void *address);
/* Why a request cannot be posted now. It starts the connection of an unused peer. */
ucs_status_t tw_hns_peer_refusal(struct tw_hns_peer *peer);
unsigned tw_hns_peers_take_news(struct tw_hns_port *port);
/* Each may free the peer. */
void tw_hns_peer_drain(struct tw_hns_peer *peer);
void tw_hns_peer_close(struct tw_hns_peer *peer);

/* send.c */
ucs_status_t tw_hns_send_short(struct tw_peer *base, struct tw_header header, const void *payload,
                               size_t length);
ucs_status_t tw_hns_reserve(struct tw_peer *base, enum tw_queueing queueing);
ucs_status_t tw_hns_flush(struct tw_peer *base, struct tw_op *op);
ucs_status_t tw_hns_check(struct tw_peer *base);
void tw_hns_send(struct tw_peer *base, const struct tw_data *data, const __be32 *immediate,
                 struct tw_op *op);
void tw_hns_write(struct tw_peer *base, const struct tw_data *data, uint64_t address, uint32_t rkey,
                  struct tw_op *op);
void tw_hns_read(struct tw_peer *base, const struct tw_data *data, uint64_t address, uint32_t rkey,
                 struct tw_op *op);
unsigned tw_hns_atomic(struct tw_peer *base, const struct tw_atomic *atomic,
                       const struct ibv_sge *reply, struct tw_op *op);
/* These two do nothing while the queue is full. A later completion or send tries again. */
void tw_hns_send_credits(struct tw_hns_peer *peer);
void tw_hns_ask_for_window(struct tw_hns_peer *peer);
/* Posts a WQE only for the sake of its CQE. The caller knows that the queue has room. */
void tw_hns_send_marker(struct tw_hns_peer *peer);

/* poll.c */
unsigned tw_hns_poll(struct tw_hns_port *port, struct tw_hns_cq *cq);
