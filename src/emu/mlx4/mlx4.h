/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulated ConnectX-3 Pro: its objects, and what its files call in one another. */
#pragma once

#include "emu/device.h"
#include "softnic/mlx4/mlx4.h"

#define TW_EMU_MLX4_CQE_SIZE 64
/* The driver keeps the most headroom that any queue needs out of what it reports. */
#define TW_EMU_MLX4_MAX_WR                                                                         \
    ((1 << SN_MLX4_LOG_MAX_WQES) - tw_mlx4_sq_headroom(TW_MLX4_MIN_LOG_STRIDE))

struct tw_emu_mlx4_context {
    struct tw_emu_context base;
    struct sn_mlx4_numbering numbering;
    uint32_t cqe_size;
};

/* For --strict. A context's queues share their registers, so any write there counts for all. */
struct tw_emu_mlx4_bell {
    uint8_t *uar;
    bool is_rung;
    struct tw_emu_patience patience;
};

struct tw_emu_mlx4_cq {
    struct tw_emu_cq base;
    struct sn_mlx4_cq model;
    unsigned sequence; /* of the arming that the NIC has not answered yet */
    struct tw_emu_mlx4_bell bell;
};

struct tw_emu_mlx4_wq {
    struct tw_emu_object object;
    struct sn_mlx4_wq model;
};

struct tw_emu_mlx4_table {
    struct tw_emu_object object;
    unsigned size;
    struct sn_mlx4_wq *wqs[SN_MLX4_MAX_TABLE];
};

/* An RSS QP has no queues of its own. */
struct tw_emu_mlx4_qp {
    struct tw_emu_qp base;
    struct sn_mlx4_sq sq;
    struct sn_mlx4_wq rq;
    struct sn_mlx4_rss rss;
    struct tw_emu_mlx4_bell bell;
};

static inline struct sn_mlx4 *tw_emu_mlx4_nic(void)
{
    return tw_container_of(tw_emu.port, struct sn_mlx4, port);
}

static inline uint64_t tw_emu_mlx4_hash_fields(void)
{
    return SN_MLX4_HASH_FIELDS & ~(tw_emu_has(TW_EMU_UDP_RSS) ? 0 : SN_MLX4_HASH_UDP);
}

static inline int tw_emu_mlx4_check_privilege(void)
{
    return tw_emu_has(TW_EMU_NET_RAW) ? 0 : tw_emu_refuse(EPERM, "CAP_NET_RAW has been taken away");
}

/* A QP's or a WQ's buffer, as the driver lays it out: the queue with the larger stride is first. */
struct tw_emu_mlx4_buffer {
    uint64_t address;
    uint64_t record;
    uint8_t log_sq_count;
    uint8_t log_sq_stride;
    uint32_t *max_recv_wr; /* both are rounded up */
    uint32_t *max_recv_sge;
};

/* queues.c: pins the buffer, and fills in the ring, depth, stride and record of RQ. */
int tw_emu_mlx4_buffer_take(struct tw_emu_object *object, const struct tw_emu_mlx4_buffer *buffer,
                            struct sn_mlx4_wq_attr *rq, const uint8_t **sq_ring);
int tw_emu_mlx4_create_cq(struct tw_emu_command *command, struct tw_emu_cq *base,
                          struct ib_uverbs_ex_create_cq *request);
int tw_emu_mlx4_create_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                          const struct ib_uverbs_ex_create_qp *request);
int tw_emu_mlx4_modify_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                          const struct ib_uverbs_modify_qp *request);

/* rss.c */
int tw_emu_mlx4_create_rss_qp(struct tw_emu_command *command, struct tw_emu_mlx4_qp *qp,
                              const struct ib_uverbs_ex_create_qp *request);
extern const struct tw_emu_verb tw_emu_mlx4_verbs[];

/* flow.c */
int tw_emu_mlx4_create_flow(struct tw_emu_command *command);
int tw_emu_mlx4_destroy_flow(struct tw_emu_command *command);

/* poll.c */
int tw_emu_mlx4_bell_open(struct tw_emu_mlx4_bell *bell, const struct tw_emu_context *context);
void tw_emu_mlx4_bell_close(struct tw_emu_mlx4_bell *bell);
void tw_emu_mlx4_notify(enum sn_event event, void *owner);
bool tw_emu_mlx4_poll(void);

/* host.c. Returns a descriptor, which advertises the rule until it is closed, or -1. */
int tw_emu_mlx4_rule_advertise(const struct sn_mlx4_rule *rule);
/* For sn_mlx4_wire_attr. */
uint32_t tw_emu_mlx4_locate(const struct sn_mlx4_frame *frame);
