/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulated ConnectX-5. Verbs and DEVX commands are two ways to make the same objects. */
#pragma once

#include "emu/device.h"
#include "softnic/mlx5/mlx5.h"

#define TW_EMU_MLX5_LOG_MAX_WQES 15
#define TW_EMU_MLX5_MAX_WQES     (1 << TW_EMU_MLX5_LOG_MAX_WQES)
#define TW_EMU_MLX5_LOG_MAX_CQES 22
#define TW_EMU_MLX5_LOG_LIST     7 /* 127 tags */
#define TW_EMU_MLX5_MAX_SGE      30

#define TW_EMU_RECORD_SIZE (2 * sizeof(__be32))

/*
 * A CQ's arming record: a sequence number, this bit, and the consumer's counter. A first request is
 * all zeros, so the record is marked once it has been read, with a value that no request has.
 */
#define TW_EMU_ARM_SOLICITED (1u << 24)
#define TW_EMU_ARM_READ      UINT32_MAX

/* A UAR page has two registers for sends, each with two buffers that are used in turn. */
#define TW_EMU_MLX5_LOG_REGISTER_SIZE 9
#define TW_EMU_MLX5_BUFFERS           4

struct tw_emu_mlx5_context {
    struct tw_emu_context base;
    bool has_devx;
    uint32_t uar_count;
};

struct tw_emu_mlx5_uar {
    struct tw_emu_object object;
    uint8_t *page;
    unsigned rung_registers; /* a bit for each that was written since the last look */
    unsigned cq_doorbells;
    struct tw_emu_patience patience;
};

struct tw_emu_mlx5_cq {
    struct tw_emu_cq base;
    struct sn_mlx5_cq model;
    struct tw_emu_mlx5_uar *uar;
    __be32 *record;
    uint8_t *program_ring; /* NULL unless the CQ is intercepted */
    uint32_t forwarded;
    uint64_t held_since; /* for --with remove-first */
    uint32_t notified;   /* the count of CQEs at the last event */
    bool has_event;
    uint16_t last_reported; /* the count in the latest list WQE that --strict has seen */
    unsigned cq_doorbells;  /* the UAR's count when the CQ was last seen with no request to arm */
    struct tw_emu_patience patience;
};

struct tw_emu_mlx5_srq {
    struct tw_emu_srq base;
    struct sn_mlx5_rq model;
    bool offloads_rndv;
    bool is_for_dc;
    bool has_dc_parameters;
    uint64_t rndv_key; /* for the attributes of its DC targets */
    bool has_failed;   /* by --event */
    uint16_t recorded; /* the count of posted WQEs when --record last looked */
};

struct tw_emu_mlx5_qp {
    struct tw_emu_qp base;
    struct sn_mlx5_qp model;
    struct sn_mlx5_rq own_rq;
    struct tw_emu_mlx5_uar *uar;
    __be32 *record;
    __be32 admitted; /* the record as the NIC sees it: it covers only WQEs that have been checked */
    bool wants_offload;
    unsigned atomic_mode; /* the firmware's: from 3 on it has masked atomics of up to 8 bytes */
    unsigned aborted_receives;
    uint16_t rung;      /* the end of the last WQE whose doorbell is accounted for */
    unsigned registers; /* a bit for the one that it has been seen to use, or 0 */
    struct tw_emu_patience patience;
};

static inline uint16_t tw_emu_mlx5_qp_posted(const struct tw_emu_mlx5_qp *qp)
{
    return be32toh(__atomic_load_n(&qp->record[MLX5_SND_DBR], __ATOMIC_ACQUIRE));
}

/* For --record. */
static inline const char *tw_emu_mlx5_qp_kind(const struct tw_emu_mlx5_qp *qp)
{
    static const char *const kinds[] = {
        [SN_MLX5_RC] = "rc", [SN_MLX5_UD] = "ud", [SN_MLX5_DCI] = "dci", [SN_MLX5_DCT] = "dct"};

    return kinds[qp->model.attr.type];
}

static inline struct sn_mlx5 *tw_emu_mlx5_nic(void)
{
    return tw_container_of(tw_emu.port, struct sn_mlx5, port);
}

/* queues.c. Each start function hands an object to the NIC, and returns an errno value. */
int tw_emu_mlx5_cq_start(struct tw_emu_mlx5_cq *cq, struct sn_mlx5_cq_attr *attr);
int tw_emu_mlx5_srq_start(struct tw_emu_mlx5_srq *srq, struct sn_mlx5_rq_attr *attr);
/* The QP's own receive queue, if it has one, comes first in RING, and the send queue after it. */
int tw_emu_mlx5_qp_start(struct tw_emu_mlx5_qp *qp, struct sn_mlx5_qp_attr *attr,
                         const uint8_t *ring, uint32_t rq_depth, uint32_t rq_stride);
/* Connects an RC QP to the address in its attributes. */
void tw_emu_mlx5_qp_connect(struct tw_emu_mlx5_qp *qp);
int tw_emu_mlx5_qp_move(struct tw_emu_mlx5_qp *qp, enum ibv_qp_state state);

/* audit.c: records and checks the whole WQE that starts at BLOCK, before the NIC executes it. */
void tw_emu_mlx5_audit(const struct tw_emu_mlx5_qp *qp, uint16_t block);
/* A bit for each trait in which this port differs from the default, and which DC cannot bridge. */
uint32_t tw_emu_mlx5_fabric(void);

/* cqes.c */
/* From now on the NIC writes to a ring of ours, and its CQEs are edited as they are forwarded. */
int tw_emu_mlx5_cq_intercept(struct tw_emu_mlx5_cq *cq);
void tw_emu_mlx5_cq_forward(struct tw_emu_mlx5_cq *cq);
void tw_emu_mlx5_forward_cqes(void);
/* Wastes a receive WQE, as a sender that breaks off a message does. False if none is posted. */
bool tw_emu_mlx5_abort_receive(struct tw_emu_mlx5_qp *qp);

/* poll.c */
void tw_emu_mlx5_qp_report_failure(struct tw_emu_mlx5_qp *qp);
void tw_emu_mlx5_notify(enum sn_event event, void *owner);
bool tw_emu_mlx5_poll(void);
void tw_emu_mlx5_finish_step(void);

/* verbs.c */
int tw_emu_mlx5_create_cq(struct tw_emu_command *command, struct tw_emu_cq *base,
                          struct ib_uverbs_ex_create_cq *request);
int tw_emu_mlx5_create_srq(struct tw_emu_command *command, struct tw_emu_srq *base,
                           const struct ib_uverbs_create_xsrq *request);
int tw_emu_mlx5_create_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                          const struct ib_uverbs_ex_create_qp *request);
int tw_emu_mlx5_modify_qp(struct tw_emu_command *command, struct tw_emu_qp *base,
                          const struct ib_uverbs_modify_qp *request);

/* uar.c */
int tw_emu_mlx5_alloc_uar(struct tw_emu_call *call);
int tw_emu_mlx5_free_uar(struct tw_emu_call *call);
/* For --strict: reads the registers, then says for each queue whether the NIC has been told. */
void tw_emu_mlx5_doorbells_collect(void);
bool tw_emu_mlx5_qp_is_rung(struct tw_emu_mlx5_qp *qp);
bool tw_emu_mlx5_cq_is_rung(struct tw_emu_mlx5_cq *cq);

/* devx.c */
extern const struct tw_emu_method tw_emu_mlx5_methods[];

/* subscription.c: the events of DEVX objects. */
int tw_emu_mlx5_create_event_channel(struct tw_emu_call *call);
int tw_emu_mlx5_subscribe(struct tw_emu_call *call);
void tw_emu_mlx5_publish(const struct tw_emu_object *source, uint16_t type);
void tw_emu_mlx5_unsubscribe(struct tw_emu_object *source);
