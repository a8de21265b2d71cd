/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The mlx5 family's port: one DC target, a pool of initiators, and the NIC's tag list.
 *
 * This folder implements src/port/port.h by writing WQEs and reading CQEs, in the same way on a
 * ConnectX and on the software NIC. It may use dct/, tm/, src/port, the mlx5 parts of src/device
 * and src/hw, and src/base.
 */
#pragma once

#include "dct/credits.h"
#include "dct/directory.h"
#include "tm/taglist.h"

/* One poll gives its CQEs back to the NIC only at its end, so the CQ needs this many spare. */
#define TW_MLX5_CQES_PER_POLL 64

struct tw_mlx5_peers;

struct tw_mlx5_port {
    struct tw_port base;
    struct tw_mlx5_context *context;
    bool must_poll;       /* the next progress may find work, even if the device's step does none */
    uint8_t fetches;      /* that ended within their calls; the device steps when this wraps */
    struct tw_mlx5_cq cq; /* of the SRQ and its list */
    struct tw_mlx5_srq srq;
    uint8_t *buffers;
    size_t buffer_size;
    bool keeps_few_buffers; /* see buffers.h */
    unsigned enough_buffers;
    struct tw_taglist list;
    struct tw_dc_pool pool;
    struct tw_dc_credits credits;

    struct tw_mlx5_peers *peers;
    struct tw_dc_directory directory;
    struct tw_device *device;
    struct tw_mr *buffers_mr;
    struct tw_mr *all_memory; /* a key for any address, for sends in place; or NULL */
    struct tw_dc_target target;
    struct tw_mlx5_sq commands;
    unsigned open_parts; /* see enum part in port.c */
};

static inline struct tw_mlx5_port *tw_mlx5_port_of(struct tw_port *port)
{
    return tw_container_of(port, struct tw_mlx5_port, base);
}

/* peers.c */
int tw_mlx5_peers_create(struct tw_mlx5_port *port, struct tw_error *error);
void tw_mlx5_peers_destroy(struct tw_mlx5_port *port);
struct tw_peer *tw_mlx5_get_peer(struct tw_port *base, const void *address, struct tw_error *error);
struct tw_peer *tw_mlx5_reply_peer(struct tw_port *base, void *source, const void *return_address,
                                   struct tw_error *error);
void tw_mlx5_put_peer(struct tw_peer *base);
bool tw_mlx5_peer_has_address(struct tw_peer *base, const void *address);

/* send.c */
ucs_status_t tw_mlx5_send_short(struct tw_peer *base, struct tw_header header, const void *payload,
                                size_t length);
ucs_status_t tw_mlx5_send_to_self(struct tw_peer *base, struct tw_header header,
                                  const void *payload, size_t length);
ucs_status_t tw_mlx5_reserve(struct tw_peer *base, enum tw_queueing queueing);
void tw_mlx5_send(struct tw_peer *base, const struct tw_data *data, const __be32 *immediate,
                  struct tw_op *op);
/* The same for a wary port. Where GIDs route it announces each rendezvous: see dct/directory.h. */
void tw_mlx5_send_warily(struct tw_peer *base, const struct tw_data *data, const __be32 *immediate,
                         struct tw_op *op);
void tw_mlx5_write(struct tw_peer *base, const struct tw_data *data, uint64_t address,
                   uint32_t rkey, struct tw_op *op);
void tw_mlx5_read(struct tw_peer *base, const struct tw_data *data, uint64_t address, uint32_t rkey,
                  struct tw_op *op);
unsigned tw_mlx5_atomic(struct tw_peer *base, const struct tw_atomic *atomic,
                        const struct ibv_sge *reply, struct tw_op *op);

/* receive.c */
unsigned tw_mlx5_poll_receives(struct tw_mlx5_port *port);
unsigned tw_mlx5_poll_receives_warily(struct tw_mlx5_port *port);
