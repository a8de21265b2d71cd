/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * DC with tag matching, which verbs cannot express. DEVX passes commands to the firmware: for the
 * matching SRQ (an XRQ), its command queue, and the DC target.
 */
#pragma once

#include "device/mlx5/verbs.h"
#include "hw/mlx5/command.h"

struct tw_mlx5_devx_object {
    struct mlx5dv_devx_obj *handle;
    struct ibv_qp *qp; /* in place of the handle, for a QP that verbs has created */
    uint32_t number;
};

/* A ring that the NIC can reach, with its doorbell record right behind it. */
struct tw_mlx5_devx_memory {
    uint8_t *ring;
    size_t ring_size;
    struct mlx5dv_devx_umem *umem;
};

/* What tw_mlx5_srq.handle points to. */
struct tw_mlx5_devx_xrq {
    struct tw_mlx5_devx_object object;
    struct tw_mlx5_devx_memory memory;
    struct tw_verbs_nic *nic;
    struct mlx5dv_devx_event_channel *failures; /* NULL unless watched */
};

/* Whether CODE is what an old kernel, old firmware or a missing permission answers. */
bool tw_mlx5_devx_is_missing(int code);

/* ANSWER may hold the firmware's reason; errno holds the kernel's. */
int tw_mlx5_devx_fail(const struct tw_verbs_nic *nic, enum tw_mlx5_command command,
                      const __be32 *answer, struct tw_error *error);

/* Both write the opcode into MAILBOX. Modify also writes the object's number. */
int tw_mlx5_devx_create(const struct tw_verbs_nic *nic, struct tw_mlx5_devx_object *object,
                        enum tw_mlx5_command command, __be32 *mailbox, size_t size,
                        struct tw_error *error);
int tw_mlx5_devx_modify(const struct tw_verbs_nic *nic, const struct tw_mlx5_devx_object *object,
                        enum tw_mlx5_command command, __be32 *mailbox, size_t size,
                        struct tw_error *error);

int tw_mlx5_devx_memory_init(const struct tw_verbs_nic *nic, struct tw_mlx5_devx_memory *memory,
                             size_t ring_size, struct tw_error *error);

/* Both are safe on a zeroed structure, and after a failed creation. */
void tw_mlx5_devx_destroy(struct tw_mlx5_devx_object *object);
void tw_mlx5_devx_memory_cleanup(struct tw_mlx5_devx_memory *memory);

uint32_t tw_mlx5_devx_pd_number(const struct tw_verbs_nic *nic);

static inline __be32 *tw_mlx5_devx_record(const struct tw_mlx5_devx_memory *memory)
{
    return (__be32 *)(memory->ring + memory->ring_size);
}

static inline struct tw_mlx5_devx_xrq *tw_mlx5_devx_xrq_of(const struct tw_mlx5_srq *srq)
{
    return srq->handle;
}

/* devx_moves.c. Takes a command queue, or an initiator of verbs, from RESET to RTS. */
int tw_mlx5_devx_make_ready(struct tw_mlx5_verbs_context *context,
                            const struct tw_mlx5_devx_object *qp, struct tw_error *error);

/* The rest are tw_mlx5_context_ops. */

int tw_mlx5_devx_create_srq(struct tw_mlx5_context *base, unsigned depth, unsigned tags,
                            struct tw_mlx5_cq *cq, struct tw_mlx5_srq *srq, struct tw_error *error);
void tw_mlx5_devx_destroy_srq(struct tw_mlx5_context *base, struct tw_mlx5_srq *srq);

int tw_mlx5_devx_create_command_queue(struct tw_mlx5_context *base, unsigned depth,
                                      struct tw_mlx5_srq *srq, struct tw_mlx5_cq *cq,
                                      struct tw_mlx5_sq *sq, struct tw_error *error);

void *tw_mlx5_devx_create_target(struct tw_mlx5_context *base,
                                 const struct tw_mlx5_target_attr *attr, struct tw_error *error);
int tw_mlx5_devx_modify_target(struct tw_mlx5_context *base, void *handle, enum ibv_qp_state state,
                               uint32_t *number, struct tw_error *error);
void tw_mlx5_devx_destroy_target(struct tw_mlx5_context *base, void *handle);
