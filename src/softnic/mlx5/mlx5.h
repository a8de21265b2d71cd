/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The mlx5 model: what a ConnectX-5 and its driver do, over rings that the caller owns. This folder
 * may use src/softnic and src/hw/mlx5.
 */
#pragma once

#include "hw/mlx5/format.h"
#include "softnic/qp.h"
#include "softnic/route.h"

#include <infiniband/verbs.h>

#define SN_MLX5_FAMILY   5
#define SN_MLX5_MTU      4096
#define SN_MLX5_CQE_DATA 32 /* the bytes of a message that fit into a 64-byte CQE */

struct sn_mlx5_counters {
    uint64_t appends;
    uint64_t removes;
    uint64_t late_removes; /* of those, after a message had taken the entry */
    uint64_t matches;
    uint64_t assisted; /* of those, made by the sender */
    uint64_t unexpected;
    uint64_t rendezvous;
};

struct sn_mlx5 {
    struct sn_port port;
    LIST_HEAD(, sn_mlx5_fetch) fetches;
    struct sn_mlx5_rq *shared_list_user;
    struct sn_mlx5_counters counters;
    bool is_roce; /* address vectors go by GID, and datagrams come with an IP header */
    struct sn_qps qps;
};

enum sn_mlx5_arming {
    SN_MLX5_UNARMED,
    SN_MLX5_ARMED_SOLICITED,
    SN_MLX5_ARMED,
};

struct sn_mlx5_cq_attr {
    uint8_t *ring;
    uint32_t depth;      /* a power of two, as are all depths and strides */
    uint32_t entry_size; /* 64 or 128 */
    const volatile __be32 *record;
    bool ignores_overrun; /* its consumer need not keep the record up */
    void *owner;
};

struct sn_mlx5_cq {
    struct sn_mlx5_cq_attr attr;
    uint32_t produced;
    uint32_t room_until;        /* PRODUCED may reach this before the record is read again */
    __be64 owner_bit;           /* of the CQEs up to there, in their last word */
    enum sn_mlx5_arming arming; /* the caller sets it; an event clears it */
    bool overrun;
    struct sn_mlx5 *nic;
    _Alignas(TW_CACHE_LINE) uint8_t discard[2 * sizeof(struct mlx5_cqe64)];
};

struct sn_mlx5_rq_attr {
    const uint8_t *ring;
    uint32_t depth;
    uint32_t stride;
    const volatile __be32 *record;
    uint32_t pd;
    bool is_linked;        /* an SRQ: each WQE names the next. A QP's own queue is cyclic. */
    bool ignores_links;    /* an SRQ that is cyclic all the same */
    uint32_t list_slots;   /* above 0 for a tag-matching SRQ */
    struct sn_mlx5_cq *cq; /* takes all completions of a tag-matching SRQ */
};

/* A receive queue, shared or not. */
struct sn_mlx5_rq {
    struct sn_mlx5_rq_attr attr;
    uint16_t head;
    uint16_t taken;
    uint8_t log_stride;
    struct sn_taglist list;
    uint16_t next_slot;  /* where the next APPEND goes */
    uint16_t unexpected; /* the NIC's count of unexpected messages */
    uint16_t handled;    /* software's count of them, as last reported */
    struct sn_mlx5 *nic;
};

enum sn_mlx5_qp_type {
    SN_MLX5_RC,
    SN_MLX5_UD,
    SN_MLX5_DCI,
    SN_MLX5_DCT,
};

/* The caller may change the fields from access on, and must then call sn_mlx5_qp_modify. */
struct sn_mlx5_qp_attr {
    enum sn_mlx5_qp_type type;
    uint32_t pd;
    uint32_t user_index; /* for mlx5_cqe64.srqn_uidx */
    const uint8_t *sq_ring;
    uint32_t sq_depth; /* in basic blocks; 0 without a send queue */
    const volatile __be32 *sq_record;
    struct sn_mlx5_cq *send_cq;
    struct sn_mlx5_cq *recv_cq;
    struct sn_mlx5_rq *rq; /* may be NULL */
    void *owner;

    unsigned access;     /* IBV_ACCESS_REMOTE_* */
    uint64_t key;        /* the DC access key or the Q_Key */
    uint64_t rndv_key;   /* see struct sn_target */
    uint16_t remote_lid; /* RC */
    uint32_t remote_qpn;
    uint32_t inline_scatter; /* received messages up to this long go into the CQE: 0, 32 or 64 */
    bool offloads_rndv;
    bool awaits_delivery;   /* a send completes when it has been received, and learns of failure */
    bool reads_at_doorbell; /* a DCI that is done with a SEND's buffers when the doorbell returns */
};

/*
 * Sending and receiving are each written once, as inline code that takes one of these as a
 * constant. For a fast path the compiler drops the cases that cannot occur.
 */
enum sn_mlx5_path {
    SN_MLX5_GENERAL,
    SN_MLX5_FAST,          /* one WQE, or received messages like a batch, of one packet each */
    SN_MLX5_FAST_SMALL,    /* one message that fits a cell */
    SN_MLX5_FAST_BATCH,    /* received small messages of one length and sender, in adjacent cells */
    SN_MLX5_FAST_PLAIN,    /* received messages that have no flags, and do not fit a CQE */
    SN_MLX5_FAST_LOOPBACK, /* one from this NIC, with no flags and its payload apart */
    SN_MLX5_FAST_LOOPBACK_PLAIN, /* the same, and it does not fit a CQE */
};

/* What may take a fast path, given a QP's type, state and attributes. */
enum {
    SN_MLX5_FAST_SENDS = 1,
    SN_MLX5_FAST_APPENDS = 2,
    SN_MLX5_FAST_RECEIVES = 4,
};

/* The data of a SEND that has to wait. */
struct sn_mlx5_message {
    struct sn_mlx5_message *next;
    uint16_t number; /* of its WQE's first block */
    struct iovec span;
};

/* The data of waiting WQEs, which a QP that reads at the doorbell has copied. */
struct sn_mlx5_read_ahead {
    uint16_t blocks; /* from the head on */
    struct sn_mlx5_message *first;
    struct sn_mlx5_message *last;
};

struct sn_mlx5_qp {
    struct sn_mlx5_qp_attr attr;
    enum ibv_qp_state state;
    uint32_t qpn;  /* 0 for a DCT until RTR */
    uint16_t head; /* the next WQE's first block */
    uint8_t fast_paths;
    __be64 cqe_user_index; /* its CQEs' 8 bytes from srqn_uidx on */
    __be64 cqe_qpn;        /* those from sop_drop_qpn on */
    struct sn_mlx5 *nic;
    struct sn_route route;
    struct sn_stall stall;
    struct sn_mlx5_read_ahead ahead;
    uint16_t offered;          /* blocks from the head on whose WQEs have been offered early */
    bool has_begun;            /* the next WQE has had to wait */
    uint64_t gives_up_at;      /* while the next WQE is for a peer that is gone */
    bool unanswered_rndv;      /* the next WQE is a rendezvous request that is waiting */
    __be32 unanswered_context; /* that request's app_ctx */
};

/* Objects lie in the caller's memory. Destroy QPs first, then receive queues, CQs and the NIC. */
int sn_mlx5_open(struct sn_mlx5 *nic, const struct sn_port_attr *attr, struct tw_error *error);

int sn_mlx5_cq_init(struct sn_mlx5_cq *cq, struct sn_mlx5 *nic, const struct sn_mlx5_cq_attr *attr,
                    struct tw_error *error);

/* The first tag list that fits the port's room for one is shared with peers. */
int sn_mlx5_rq_init(struct sn_mlx5_rq *rq, struct sn_mlx5 *nic, const struct sn_mlx5_rq_attr *attr,
                    struct tw_error *error);
void sn_mlx5_rq_destroy(struct sn_mlx5_rq *rq);

/* A QP starts in RESET. */
int sn_mlx5_qp_init(struct sn_mlx5_qp *qp, struct sn_mlx5 *nic, const struct sn_mlx5_qp_attr *attr,
                    struct tw_error *error);
int sn_mlx5_qp_modify(struct sn_mlx5_qp *qp, enum ibv_qp_state state, struct tw_error *error);
void sn_mlx5_qp_destroy(struct sn_mlx5_qp *qp);

/*
 * Executes the posted WQEs, and returns the path that it took. sn_port_step resumes those that
 * wait.
 */
enum sn_mlx5_path sn_mlx5_qp_doorbell(struct sn_mlx5_qp *qp);
/* The same for a QP with a send queue, with the fast path for SENDs or the one for APPENDs. */
enum sn_mlx5_path sn_mlx5_initiator_doorbell(struct sn_mlx5_qp *qp);
enum sn_mlx5_path sn_mlx5_command_doorbell(struct sn_mlx5_qp *qp);
