/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/hns/rc makes reliable connections, one to each peer, on first use. It knows nothing of a
 * NIC's formats, and may use src/port and the folders below that. src/hns is its owner.
 *
 * Peers exchange QP numbers over a socket, which then stays open so that each learns when the
 * other has gone. UCX's async thread serves the sockets: a process accepts connections while it
 * computes. That thread only brings QPs up and leaves news. The owner's thread, which makes every
 * call below, picks the news up when it likes, and needs no lock to use a QP that it has news of.
 */
#pragma once

#include "base/compiler.h"
#include "hns/rc/socket.h"

#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <ucs/datastruct/list.h>

#define TW_RC_BUCKETS 256

/* What each end tells the other. */
struct tw_rc_terms {
    union ibv_gid gid;
    __be32 qpn;
    __be32 credits;
    uint8_t is_narrow; /* only a part of the credits is granted at first */
    uint8_t mtu;       /* enum ibv_mtu */
} __attribute__((packed));

enum tw_rc_state {
    TW_RC_IDLE,    /* no QP */
    TW_RC_OFFERED, /* the QP does not know its peer yet */
    TW_RC_JOINED,  /* the QP receives, but its peer may not yet */
    TW_RC_READY,
    TW_RC_ENDED, /* final; tw_rc_find then gives a new connection */
};

struct tw_rc_call;

/* The owner embeds it. A field may be read once news has told of the state that sets it. */
struct tw_rc_connection {
    struct tw_rc_address address;
    struct tw_rc_terms own;
    struct tw_rc_terms remote;
    struct tw_error error; /* why it ended; the code is 0 if the peer just hung up */

    enum tw_rc_state state;
    struct tw_rc_call *outgoing;
    struct tw_rc_call *incoming;
    bool has_news;
    ucs_list_link_t news_link;
    ucs_list_link_t link;
};

struct tw_rc_manager;

/* These run under the lock, on either thread. */
struct tw_rc_ops {
    /* Returns a zeroed connection, or NULL. */
    struct tw_rc_connection *(*allocate)(struct tw_rc_manager *manager);
    /* Makes a QP with all its receives posted, and fills in connection->own. */
    int (*create_qp)(struct tw_rc_connection *connection, struct tw_error *error);
    /* Takes it to RTS by connection->remote. */
    int (*connect_qp)(struct tw_rc_connection *connection, struct tw_error *error);
    /* Frees the connection and whatever create_qp made, failed or not. On the owner's thread. */
    void (*destroy)(struct tw_rc_connection *connection);
};

struct tw_rc_manager {
    atomic_bool has_news;
    int news_fd; /* readable while has_news is set */
    struct tw_rc_address address;

    const struct tw_rc_ops *ops;
    pthread_mutex_t lock;
    unsigned interface;
    int listener;
    int sockets;               /* an epoll set, which is what the async thread waits for */
    int spare_fd;              /* given up to turn a caller away when descriptors have run out */
    ucs_list_link_t strangers; /* calls that have not shown the token yet */
    ucs_list_link_t news;
    ucs_list_link_t ended;
    ucs_list_link_t buckets[TW_RC_BUCKETS];
};

/* HOST and INTERFACE are those of tw_rc_socket_listen. The ops may be called before it returns. */
int tw_rc_manager_open(struct tw_rc_manager *manager, const struct tw_rc_ops *ops,
                       const uint8_t *host, unsigned interface, struct tw_error *error);
/* Destroys every connection. */
void tw_rc_manager_close(struct tw_rc_manager *manager);

/* The connection to ADDRESS that has not ended, which may be a new and idle one. */
struct tw_rc_connection *tw_rc_find(struct tw_rc_manager *manager,
                                    const struct tw_rc_address *address, struct tw_error *error);

/* Starts to connect, unless the peer has. The outcome comes as news. */
void tw_rc_connect(struct tw_rc_manager *manager, struct tw_rc_connection *connection);

/* Ends it and tells the peer. No more news of it comes. */
void tw_rc_hang_up(struct tw_rc_manager *manager, struct tw_rc_connection *connection);

/* Destroys a connection that is idle, or whose end the owner knows of. Any other stays. */
void tw_rc_release(struct tw_rc_manager *manager, struct tw_rc_connection *connection);

/* The next connection whose state has changed, with that state, or NULL. */
struct tw_rc_connection *tw_rc_take_news(struct tw_rc_manager *manager, enum tw_rc_state *state);

TW_INLINE bool tw_rc_has_news(const struct tw_rc_manager *manager)
{
    return atomic_load_explicit(&manager->has_news, memory_order_relaxed);
}
