/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A ConnectX behind libmlx5. Verbs make the CQs and the initiators. The receiving side comes from
 * DEVX where that gives tag matching on DC (devx.h), and from verbs where not.
 */
#pragma once

#include "device/mlx5/mlx5.h"
#include "device/verbs.h"
#include "hw/mlx5/doorbell.h"

/* The timers of every connection are UCX's, in the InfiniBand specification's codes. */
enum {
    TW_MLX5_ACK_TIMEOUT = 18, /* 1.07 s */
    TW_MLX5_RETRY_COUNT = 7,
    TW_MLX5_RNR_TIMER = 13, /* 0.96 ms */
    TW_MLX5_RNR_RETRY = 7,  /* for ever: a receiver may compute for as long as it likes */
};

struct tw_mlx5_verbs_device {
    struct tw_mlx5_device base;
    unsigned max_tags;
    char why_no_tags[96];
    bool has_atomics;
    bool may_reorder;
    bool has_compact_av;   /* only DEVX can tell */
    unsigned max_reads;    /* in flight on one initiator, atomics included; a power of two */
    size_t blueflame_half; /* of a register that DEVX allocates */
};

struct tw_mlx5_verbs_context {
    struct tw_mlx5_context base;
    struct tw_verbs_nic *nic;
    const struct tw_mlx5_verbs_device *device;
    struct ibv_td *thread_domain; /* NULL if the NIC has no register to spare */
    struct ibv_pd *domain;        /* the NIC's, with that thread domain and our own ring memory */
    struct ibv_comp_channel *channel;
    struct tw_mlx5_doorbell doorbell; /* the thread domain's */
};

/* What tw_mlx5_cq.handle points to. */
struct tw_mlx5_verbs_cq {
    struct ibv_cq *cq;
    uint32_t number;
    void *uar;
    unsigned events_taken;
};

/* What tw_mlx5_sq.handle points to. Initiators and command queues extend it. */
struct tw_mlx5_verbs_sq {
    struct tw_mlx5_doorbell *doorbell;
    void (*destroy)(struct tw_mlx5_verbs_sq *sq);
};

static inline struct tw_mlx5_verbs_context *tw_mlx5_verbs_context_of(struct tw_mlx5_context *base)
{
    return tw_container_of(base, struct tw_mlx5_verbs_context, base);
}

static inline struct tw_mlx5_verbs_cq *tw_mlx5_verbs_cq_of(const struct tw_mlx5_cq *cq)
{
    return cq->handle;
}

struct tw_mlx5_context *tw_mlx5_verbs_open_context(struct tw_mlx5_device *device, unsigned tags,
                                                   struct tw_error *error);

/* For tw_mlx5_sq.doorbell. */
void tw_mlx5_verbs_ring(void *handle, const void *wqe, unsigned blocks);

/* The rest are tw_mlx5_context_ops. */

int tw_mlx5_verbs_route(struct tw_mlx5_context *base, const struct tw_mlx5_location *to,
                        uint32_t target, struct mlx5_wqe_av *av, struct tw_error *error);

bool tw_mlx5_verbs_arm(struct tw_mlx5_context *base, struct tw_mlx5_cq *const *cqs, unsigned count);
int tw_mlx5_verbs_create_cq(struct tw_mlx5_context *base, unsigned depth, struct tw_mlx5_cq *cq,
                            struct tw_error *error);
void tw_mlx5_verbs_destroy_cq(struct tw_mlx5_context *base, struct tw_mlx5_cq *cq);

int tw_mlx5_verbs_create_initiator(struct tw_mlx5_context *base, unsigned depth,
                                   struct tw_mlx5_cq *cq, struct tw_mlx5_sq *sq,
                                   struct tw_error *error);
int tw_mlx5_verbs_reset_initiator(struct tw_mlx5_context *base, struct tw_mlx5_sq *sq,
                                  struct tw_error *error);

int tw_mlx5_verbs_create_srq(struct tw_mlx5_context *base, unsigned depth, unsigned tags,
                             struct tw_mlx5_cq *cq, struct tw_mlx5_srq *srq,
                             struct tw_error *error);
void tw_mlx5_verbs_destroy_srq(struct tw_mlx5_context *base, struct tw_mlx5_srq *srq);
void *tw_mlx5_verbs_create_target(struct tw_mlx5_context *base,
                                  const struct tw_mlx5_target_attr *attr, struct tw_error *error);
int tw_mlx5_verbs_modify_target(struct tw_mlx5_context *base, void *target, enum ibv_qp_state state,
                                uint32_t *number, struct tw_error *error);
void tw_mlx5_verbs_destroy_target(struct tw_mlx5_context *base, void *target);
