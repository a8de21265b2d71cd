/* SPDX-License-Identifier: BSD-3-Clause */
/* A ConnectX-3 through libmlx4: what the files that create its queues share. */
#pragma once

#include "device/mlx4/mlx4.h"
#include "device/verbs.h"

struct tw_mlx4_verbs_device {
    struct tw_mlx4_device base;
    uint8_t mac[ETH_ALEN];
    __be32 ip; /* 0 if the port's interface has none */
};

struct tw_mlx4_verbs_context {
    struct tw_mlx4_context base;
    struct tw_verbs_nic *nic;
    struct ibv_comp_channel *channel;
    int socket; /* keeps the UDP port from every other user on the host */
};

static inline struct tw_mlx4_verbs_context *tw_mlx4_verbs_of(struct tw_mlx4_context *context)
{
    return tw_container_of(context, struct tw_mlx4_verbs_context, base);
}

/* verbs.c: as tw_error_set_pinning, and names a missing CAP_NET_RAW. Returns -1. */
int tw_mlx4_verbs_fail(const struct tw_verbs_nic *nic, const char *object, struct tw_error *error);
/* Moves a raw packet QP from RESET up to LAST. */
int tw_mlx4_verbs_raise(const struct tw_verbs_nic *nic, struct ibv_qp *qp, enum ibv_qp_state last,
                        struct tw_error *error);

/* verbs_context.c */
struct tw_mlx4_context *tw_mlx4_verbs_open_context(struct tw_mlx4_device *base,
                                                   struct tw_error *error);
struct ibv_cq *tw_mlx4_verbs_cq(const struct tw_mlx4_cq *cq);

/* verbs_rss.c and verbs_sq.c: the context's ops of the same names. */
int tw_mlx4_verbs_create_wq(struct tw_mlx4_context *context, unsigned depth, unsigned log_range,
                            struct tw_mlx4_cq *cq, struct tw_mlx4_wq *wq, struct tw_error *error);
int tw_mlx4_verbs_modify_wq(struct tw_mlx4_context *context, struct tw_mlx4_wq *wq,
                            enum ibv_wq_state state, struct tw_error *error);
void tw_mlx4_verbs_destroy_wq(struct tw_mlx4_context *context, struct tw_mlx4_wq *wq);
void *tw_mlx4_verbs_create_rss(struct tw_mlx4_context *context, const struct tw_mlx4_wq *wqs,
                               unsigned count, const uint8_t key[TW_MLX4_RSS_KEY_SIZE],
                               uint64_t fields, struct tw_error *error);
void tw_mlx4_verbs_destroy_rss(struct tw_mlx4_context *context, void *handle);
void *tw_mlx4_verbs_create_rule(struct tw_mlx4_context *context, void *handle,
                                struct tw_error *error);
void tw_mlx4_verbs_destroy_rule(struct tw_mlx4_context *context, void *rule);
int tw_mlx4_verbs_create_sq(struct tw_mlx4_context *context, const struct ibv_qp_cap *wanted,
                            struct tw_mlx4_cq *cq, struct tw_mlx4_sq *sq, struct tw_error *error);
int tw_mlx4_verbs_reset_sq(struct tw_mlx4_context *context, struct tw_mlx4_sq *sq,
                           struct tw_error *error);
void tw_mlx4_verbs_destroy_sq(struct tw_mlx4_context *context, struct tw_mlx4_sq *sq);
