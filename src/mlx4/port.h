/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/mlx4 is the port of the mlx4 family: it turns the requests of src/proto into transfers on a
 * channel of rss/. It may use rss/, src/port and the folders below those.
 */
#pragma once

#include "port/port.h"
#include "rss/channel.h"

struct tw_mlx4_port {
    struct tw_port base;
    struct tw_rss_channel channel;
};

/*
 * A refused request fails the peer but not its flow, and the next endpoint gets a new peer on it.
 */
struct tw_mlx4_peer {
    struct tw_peer base;
    struct tw_rss_flow *flow;
};

static inline struct tw_rss_channel *tw_mlx4_channel_of(struct tw_port *port)
{
    return &tw_container_of(port, struct tw_mlx4_port, base)->channel;
}

static inline struct tw_rss_flow *tw_mlx4_flow_of(struct tw_peer *peer)
{
    return tw_container_of(peer, struct tw_mlx4_peer, base)->flow;
}

/* peers.c */
struct tw_peer *tw_mlx4_get_peer(struct tw_port *port, const void *address, struct tw_error *error);
struct tw_peer *tw_mlx4_reply_peer(struct tw_port *port, void *source, const void *return_address,
                                   struct tw_error *error);
void tw_mlx4_put_peer(struct tw_peer *peer);
bool tw_mlx4_peer_has_address(struct tw_peer *peer, const void *address);
void tw_mlx4_fail_peer(struct tw_port *port, struct tw_rss_flow *flow, ucs_status_t status);

/* send.c: these are the port's ops of the same names. */
ucs_status_t tw_mlx4_send_short(struct tw_peer *peer, struct tw_header header, const void *payload,
                                size_t length);
ucs_status_t tw_mlx4_reserve(struct tw_peer *peer, enum tw_queueing queueing);
ucs_status_t tw_mlx4_flush(struct tw_peer *peer, struct tw_op *op);
ucs_status_t tw_mlx4_check(struct tw_peer *peer);
void tw_mlx4_send(struct tw_peer *peer, const struct tw_data *data, const __be32 *immediate,
                  struct tw_op *op);
void tw_mlx4_write(struct tw_peer *peer, const struct tw_data *data, uint64_t address,
                   uint32_t rkey, struct tw_op *op);
void tw_mlx4_read(struct tw_peer *peer, const struct tw_data *data, uint64_t address, uint32_t rkey,
                  struct tw_op *op);
unsigned tw_mlx4_atomic(struct tw_peer *peer, const struct tw_atomic *atomic,
                        const struct ibv_sge *reply, struct tw_op *op);
