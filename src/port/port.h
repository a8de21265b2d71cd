/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/port is the interface between src/proto and the families: what a family gives the protocols,
 * and what it tells them. It may use src/device and src/base, and UCS's and UCT's public types.
 *
 * A port carries messages to each peer reliably and in order, and reads and writes the peers'
 * registered memory. It knows nothing of eager, rendezvous or pending requests. tw_op.done and the
 * upcalls below come only from its progress and close, and from send_to_self.
 */
#pragma once

#include "device/device.h"
#include "port/atomic.h"
#include "port/op.h"
#include "port/settings.h"
#include "port/wire.h"

#include <infiniband/verbs.h>
#include <ucs/type/status.h>

#define TW_MAX_IOV          4
#define TW_PORT_ADDRESS_MAX 60 /* with the 4 bytes that the transport adds */

struct tw_transport;
struct tw_taglist;
struct tw_receive;

/* A remote port. Each family extends it; all endpoints to one address may share one. */
struct tw_peer {
    struct tw_port *port;
    unsigned references; /* the port's put_peer is called when the last one goes */
    ucs_status_t status; /* not UCS_OK once the peer has failed, which is for good */
};

/* Bytes to send: first those that are copied before the call returns, then the registered ones. */
struct tw_data {
    const void *copied;
    size_t copied_length; /* at most max_inline + TW_HEADER_SIZE, unless it sends in place */
    /* None is empty. With any, copied_length is at most max_zcopy_header + TW_HEADER_SIZE. */
    const struct ibv_sge *sges;
    unsigned sge_count;
    bool is_pooled; /* its op only frees a buffer, so the completion may be put off */
    bool may_wait;  /* a write: it need not land until its target polls, or this port does */
    size_t length;  /* in all */
    /* If not NULL, a read may end within its call. The port then sets this, and drops the op. */
    bool *has_ended;
};

/* An lvalue, for bytes that all go by copy. */
#define tw_data_copied(bytes, count)                                                               \
    ((struct tw_data){.copied = (bytes), .copied_length = (count), .length = (count)})

struct tw_message {
    void *data; /* from the header on; valid during the upcall */
    uint32_t length;
    bool has_immediate;
    __be32 immediate;
    void *source; /* what the port needs in reply_peer to find the sender */
};

/* How the NIC's list disposed of a message. */
enum tw_landing {
    TW_LANDED,          /* the payload is in the buffer */
    TW_LANDED_TOO_LONG, /* an eager payload did not fit */
    TW_LANDED_HEADERS,  /* the NIC left a rendezvous to software: the request is in the buffer */
    TW_LANDED_BROKEN,   /* the transfer failed */
};

/* Where a device goes on only when it is polled: what a new request may be queued behind. */
enum tw_queueing {
    TW_BEHIND_NOTHING, /* it will be reported done, and so must need no later call */
    /*
     * A put that may wait. When one is reported done, MPICH takes all earlier accesses for locally
     * complete, so none may have its completion still to come.
     */
    TW_BEHIND_REPORTED,
    TW_BEHIND_ANYTHING, /* a get, which ends in a later call anyway */
};

struct tw_port {
    const struct tw_port_ops *ops;
    struct tw_transport *transport;
    struct tw_taglist *taglist; /* NULL where the host does all the matching */
    size_t max_inline;          /* payload bytes that send_short and write take by copy */
    bool sends_in_place;        /* they and send take any eager size in that way */
    size_t max_zcopy_header;    /* bytes that may be copied ahead of registered ones */
    size_t max_rma;             /* bytes in one read or write */
    size_t max_rq_inline;       /* payload bytes that arrive inside a receive WQE, or 0 */
    unsigned max_iov;           /* 1 to TW_MAX_IOV */
    uint64_t atomics32;         /* a bit for each uct_atomic_op_t that it has */
    uint64_t atomics64;
    size_t address_length;
    uint8_t address[TW_PORT_ADDRESS_MAX];
    /* What a rendezvous request carries after its RVH so that the receiver can answer it. */
    size_t return_address_length; /* at most TW_RETURN_ADDRESS_MAX */
    uint8_t return_address[TW_RETURN_ADDRESS_MAX];
    int event_fd;
};

struct tw_port_ops {
    /* Completes what is outstanding with UCS_ERR_CANCELED. Only those ops still hold peers. */
    void (*close)(struct tw_port *port);
    /* Ends with tw_transport_polled, and returns its count. 0 lets the caller yield or sleep. */
    unsigned (*progress)(struct tw_port *port);
    /* Asks for event_fd to become readable when progress has work. False: it has some now. */
    bool (*arm)(struct tw_port *port);
    /* True once everything posted has completed; otherwise it sees to it that this will happen. */
    bool (*drain)(struct tw_port *port);
    /* Requests posted from now on start after the earlier ones to the same peer have finished. */
    void (*fence)(struct tw_port *port);
    /* Prints " name=value" for each counter of the family's own. */
    void (*print_counters)(struct tw_port *port, FILE *out);

    /* Both return a peer with one more reference, or NULL. */
    struct tw_peer *(*get_peer)(struct tw_port *port, const void *address, struct tw_error *error);
    /* RETURN_ADDRESS is a tw_rndv_request.rest. After ENOMEM, SOURCE serves for a later try. */
    struct tw_peer *(*reply_peer)(struct tw_port *port, void *source, const void *return_address,
                                  struct tw_error *error);
    void (*put_peer)(struct tw_peer *peer);
    bool (*has_address)(struct tw_peer *peer, const void *address);

    /* These five return UCS_OK, UCS_ERR_NO_RESOURCE or the status of a failed peer. */
    ucs_status_t (*send_short)(struct tw_peer *peer, struct tw_header header, const void *payload,
                               size_t length);
    /*
     * Optional: send_short to this port's own address. It may make that message's upcalls at once,
     * and those that they cause.
     */
    ucs_status_t (*send_to_self)(struct tw_peer *peer, struct tw_header header, const void *payload,
                                 size_t length);
    /* After UCS_OK, one send, write, read or atomic may follow, at once. */
    ucs_status_t (*reserve)(struct tw_peer *peer, enum tw_queueing queueing);
    /* UCS_OK: nothing is outstanding. Also UCS_INPROGRESS: OP, if any, is done when that is so. */
    ucs_status_t (*flush)(struct tw_peer *peer, struct tw_op *op);
    /* Finds out whether the peer lives: a dead one leads to tw_transport_peer_failed. */
    ucs_status_t (*check)(struct tw_peer *peer);

    /* OP may be NULL. IMMEDIATE is NULL for a send without. */
    void (*send)(struct tw_peer *peer, const struct tw_data *data, const __be32 *immediate,
                 struct tw_op *op);
    void (*write)(struct tw_peer *peer, const struct tw_data *data, uint64_t address, uint32_t rkey,
                  struct tw_op *op);
    void (*read)(struct tw_peer *peer, const struct tw_data *data, uint64_t address, uint32_t rkey,
                 struct tw_op *op);
    /* The old value goes to REPLY. Returns TW_REPLY_* flags. */
    unsigned (*atomic)(struct tw_peer *peer, const struct tw_atomic *atomic,
                       const struct ibv_sge *reply, struct tw_op *op);
};

/* A family's table: six static functions of its port.c, and the rest with its prefix. */
#define TW_PORT_OPS(family)                                                                        \
    {                                                                                              \
        .close = close_port, .progress = progress, .arm = arm, .drain = drain, .fence = fence,     \
        .print_counters = print_counters, .get_peer = family##_get_peer,                           \
        .reply_peer = family##_reply_peer, .put_peer = family##_put_peer,                          \
        .has_address = family##_peer_has_address, .send_short = family##_send_short,               \
        .reserve = family##_reserve, .flush = family##_flush, .check = family##_check,             \
        .send = family##_send, .write = family##_write, .read = family##_read,                     \
        .atomic = family##_atomic                                                                  \
    }

typedef struct tw_port *tw_port_opener(struct tw_transport *transport, struct tw_device *device,
                                       const struct tw_settings *settings, struct tw_error *error);
tw_port_opener tw_mlx5_port_open, tw_mlx4_port_open, tw_hns_port_open;

static inline struct tw_peer *tw_peer_hold(struct tw_peer *peer)
{
    peer->references++;
    return peer;
}

static inline void tw_peer_release(struct tw_peer *peer)
{
    if (--peer->references == 0)
        peer->port->ops->put_peer(peer);
}

/* Upcalls. Each may call back into the port, though only the first into its progress. */

/*
 * The end of a port's progress, which has done COUNT things. Returns how many were done in all. It
 * may call that progress again, so the port must hold no lock.
 */
unsigned tw_transport_polled(struct tw_transport *transport, unsigned count);

/* A message that no NIC list took. */
void tw_transport_deliver(struct tw_transport *transport, const struct tw_message *message);
/*
 * Its fast path, on a port with a list, for an eager or active message with no immediate value.
 * False: it did nothing.
 */
bool tw_transport_pass_up(struct tw_transport *transport, void *data, uint32_t length);

/* Whether a rendezvous send still waits for this peer. It calls nothing back. */
bool tw_transport_awaits_peer(const struct tw_transport *transport, const struct tw_peer *peer);

/* The port has set peer->status, and a request of the user's is lost. */
void tw_transport_peer_failed(struct tw_transport *transport, struct tw_peer *peer);

/* The port has lost a message, or can carry no more: all endpoints fail. It may be repeated. */
void tw_transport_fault(struct tw_transport *transport, const char *cause);

/* The NIC's list gave BASE to the message with this header; tw_transport_landed follows. */
void tw_transport_matched(struct tw_transport *transport, struct tw_receive *base,
                          const struct ibv_tmh *header);

/* MESSAGE has no data. Its length is the payload's, or with TW_LANDED_HEADERS the request's. */
void tw_transport_landed(struct tw_transport *transport, struct tw_receive *base,
                         const struct tw_message *message, enum tw_landing landing);

/* Both of the above, for an eager message with no immediate value that has landed. */
void tw_transport_received(struct tw_transport *transport, struct tw_receive *base,
                           const struct ibv_tmh *header, uint32_t length);

/* Starts to load what the completions of RECEIVES will touch. Any may be NULL. */
void tw_transport_prefetch(struct tw_receive *const *receives, unsigned count);

/* A DEL took RECEIVE out of the NIC's list before any message did. */
void tw_transport_removed(struct tw_transport *transport, struct tw_receive *receive);
