/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The mlx4 model: a ConnectX-3 Ethernet port and its driver, over rings that the caller owns. This
 * folder may use src/softnic and src/hw/mlx4.
 */
#pragma once

#include "hw/mlx4/format.h"
#include "softnic/mlx4/hash.h"
#include "softnic/mlx4/wire.h"

#define SN_MLX4_FAMILY         4
#define SN_MLX4_LOG_MAX_WQES   14
#define SN_MLX4_MAX_LOG_STRIDE 10
#define SN_MLX4_MAX_SGE        32
#define SN_MLX4_LOG_MAX_TABLE  7
#define SN_MLX4_MAX_TABLE      (1 << SN_MLX4_LOG_MAX_TABLE)
#define SN_MLX4_QUEUE_NUMBERS  4096 /* QPs and WQs share them */

#define SN_MLX4_UNPACED UINT64_MAX

struct sn_mlx4_counters {
    uint64_t sent;
    uint64_t received;
    uint64_t unsteered; /* dropped: no rule took them */
    uint64_t no_buffer; /* dropped: their WQ was empty or not ready */
};

struct sn_mlx4 {
    struct sn_port port;
    struct sn_mlx4_wire wire;
    struct sn_mlx4_rule *rules; /* by priority */
    struct sn_mlx4_counters counters;
    uint64_t allowance; /* frames that it may still receive */
    uintptr_t turn;     /* lanes at lower addresses have had their turn to receive */
    struct sn_mlx4_received_memo memos[SN_MLX4_MEMOS]; /* by lane */
    bool number_in_use[SN_MLX4_QUEUE_NUMBERS];
    _Alignas(TW_CACHE_LINE) uint8_t frame[SN_MLX4_MAX_FRAME]; /* the one being sent */
};

struct sn_mlx4_cq_attr {
    uint8_t *ring;
    uint32_t depth;      /* a power of two, as are all depths and strides */
    uint32_t entry_size; /* 32 or 64 */
    const volatile __be32 *record;
    void *owner;
};

struct sn_mlx4_cq {
    struct sn_mlx4_cq_attr attr;
    uint32_t produced;
    bool overrun;
    struct sn_mlx4 *nic;
};

struct sn_mlx4_wq_attr {
    const uint8_t *ring;
    uint32_t depth;
    uint32_t stride;
    const volatile __be32 *record;
    uint32_t pd;
    struct sn_mlx4_cq *cq;
    void *owner;
};

/* A receive queue: a WQ, or the one inside a QP. */
struct sn_mlx4_wq {
    struct sn_mlx4_wq_attr attr;
    enum ibv_wq_state state;
    uint32_t number;
    uint16_t head;
    struct sn_mlx4 *nic;
    struct sn_mlx4_range *range; /* NULL inside a QP */
};

/* The driver's state for one context: where its next WQ's number comes from. It starts zeroed. */
struct sn_mlx4_numbering {
    struct sn_mlx4_range *open;
};

struct sn_mlx4_sq_attr {
    const uint8_t *ring;
    uint8_t log_bb_count;
    uint8_t log_stride;
    struct ibv_qp_cap promised; /* what the queue's user counts on */
    uint32_t pd;
    struct sn_mlx4_cq *cq;
    void *owner;
};

/* The sending half of a raw packet QP. */
struct sn_mlx4_sq {
    struct sn_mlx4_sq_attr attr;
    enum ibv_qp_state state;
    uint32_t qpn;
    uint16_t head;
    struct sn_mlx4 *nic;
};

/* Where a rule sends frames: an RSS QP, or a plain QP as a table of one queue with no fields. */
struct sn_mlx4_rss {
    struct sn_mlx4_wq *table[SN_MLX4_MAX_TABLE];
    uint32_t table_size;
    uint64_t fields; /* IBV_RX_HASH_* */
    bool is_ready;   /* the caller's to set: the QP is in RTR or later */
    struct sn_mlx4_hash hash;
};

/* The caller fills in all but the link. VALUE has no bit that MASK lacks. */
struct sn_mlx4_rule {
    union sn_mlx4_match value;
    union sn_mlx4_match mask;
    uint16_t priority; /* the lowest wins */
    struct sn_mlx4_rss *target;
    struct sn_mlx4_rule *next;
};

/* Objects lie in the caller's memory. Destroy each before those that it was built on. */
int sn_mlx4_open(struct sn_mlx4 *nic, const struct sn_port_attr *attr,
                 const struct sn_mlx4_wire_attr *wire, struct tw_error *error);
void sn_mlx4_close(struct sn_mlx4 *nic);

/*
 * Steps the port, which receives at most FRAMES until the next call; the others stay on the wire.
 * A port that is never stepped this way receives whatever has come.
 */
bool sn_mlx4_step_paced(struct sn_mlx4 *nic, uint64_t frames);

/* As the firmware does, it marks every entry as not yet written. */
int sn_mlx4_cq_init(struct sn_mlx4_cq *cq, struct sn_mlx4 *nic, const struct sn_mlx4_cq_attr *attr,
                    struct tw_error *error);

/* A LOG_RANGE above 0 starts a range of that many consecutive numbers, aligned to its size. */
int sn_mlx4_wq_init(struct sn_mlx4_wq *wq, struct sn_mlx4 *nic, const struct sn_mlx4_wq_attr *attr,
                    struct sn_mlx4_numbering *numbering, unsigned log_range,
                    struct tw_error *error);
int sn_mlx4_wq_modify(struct sn_mlx4_wq *wq, enum ibv_wq_state state, struct tw_error *error);
/* In the error state, completes what has been posted since. */
void sn_mlx4_wq_flush(struct sn_mlx4_wq *wq);
void sn_mlx4_wq_destroy(struct sn_mlx4_wq *wq, struct sn_mlx4_numbering *numbering);

/* Returns 0 if none is left. */
uint32_t sn_mlx4_numbers_take(struct sn_mlx4 *nic, unsigned count, struct tw_error *error);
void sn_mlx4_numbers_release(struct sn_mlx4 *nic, uint32_t first, unsigned count);

int sn_mlx4_table_check(struct sn_mlx4_wq *const *table, unsigned size, struct tw_error *error);
int sn_mlx4_rss_init(struct sn_mlx4_rss *rss, struct sn_mlx4_wq *const *table, unsigned size,
                     const uint8_t key[TW_MLX4_RSS_KEY_SIZE], uint64_t fields,
                     struct tw_error *error);

void sn_mlx4_rule_add(struct sn_mlx4 *nic, struct sn_mlx4_rule *rule);
void sn_mlx4_rule_remove(struct sn_mlx4 *nic, struct sn_mlx4_rule *rule);

/* A send queue starts in RESET. The caller keeps to the QP state machine. */
int sn_mlx4_sq_init(struct sn_mlx4_sq *sq, struct sn_mlx4 *nic, const struct sn_mlx4_sq_attr *attr,
                    struct tw_error *error);
void sn_mlx4_sq_modify(struct sn_mlx4_sq *sq, enum ibv_qp_state state);
void sn_mlx4_sq_destroy(struct sn_mlx4_sq *sq);

/* Whether the NIC owns the next WQE. */
bool sn_mlx4_sq_has_work(const struct sn_mlx4_sq *sq);
/* The doorbell: executes every WQE that the NIC owns. */
void sn_mlx4_sq_execute(struct sn_mlx4_sq *sq);
