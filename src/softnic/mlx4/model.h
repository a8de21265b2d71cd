/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of the mlx4 model call in one another. */
#pragma once

#include "softnic/mlx4/mlx4.h"

/* What a CQE says. */
struct sn_mlx4_completion {
    uint32_t queue;
    uint16_t wqe_index;
    uint8_t opcode;   /* with MLX4_CQE_IS_SEND_MASK */
    uint8_t syndrome; /* 0 for success */
    uint32_t length;
    uint32_t hash;
    uint32_t status; /* MLX4_CQE_STATUS_* */
};

/* cq.c */
void sn_mlx4_cq_write(struct sn_mlx4_cq *cq, const struct sn_mlx4_completion *completion);

/* wq.c: drops the frame if the queue is empty. */
void sn_mlx4_wq_deliver(struct sn_mlx4_wq *wq, const uint8_t *frame, uint32_t length, uint32_t hash,
                        uint32_t status);

/* The buffer of the next WQE, if its first entry alone takes LENGTH bytes; otherwise NULL. */
uint8_t *sn_mlx4_wq_first_buffer(const struct sn_mlx4_wq *wq, uint32_t length);
void sn_mlx4_wq_complete(struct sn_mlx4_wq *wq, uint32_t length, uint32_t hash, uint32_t status);

/*
 * steer.c: returns the QP that the frame went to, and its HASH; or NULL. With IS_SUMMED, a NIC
 * has just computed the checksums, so they hold.
 */
const struct sn_mlx4_rss *sn_mlx4_steer(struct sn_mlx4 *nic, const uint8_t *frame, uint32_t length,
                                        bool is_summed, uint32_t *hash);

static inline struct sn_mlx4_wq *sn_mlx4_rss_queue(const struct sn_mlx4_rss *rss, uint32_t hash)
{
    return rss->table[hash & (rss->table_size - 1)];
}

/* memo.c: returns SN_MLX4_REMEMBER, and LANE, if the frame is one to remember. */
uint32_t sn_mlx4_memo_offer(struct sn_mlx4_wire *wire, const struct sn_link *link,
                            const struct sn_mlx4_frame *frame, uint16_t *lane);
/* Executes a send WQE of SIZE bytes if its headers are remembered; otherwise does nothing. */
bool sn_mlx4_memo_send(struct sn_mlx4_wire *wire, const uint8_t *wqe, size_t size);
void sn_mlx4_memo_remember(struct sn_mlx4 *nic, uint16_t lane, const uint8_t *frame);
void sn_mlx4_memo_receive(struct sn_mlx4 *nic, const struct sn_packet *packet);
void sn_mlx4_memos_forget_rules(struct sn_mlx4 *nic);
