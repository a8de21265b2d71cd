/* SPDX-License-Identifier: BSD-3-Clause */
/* The receive side of a channel: WQs with their buffers, behind an RSS QP and a steering rule. */
#pragma once

#include "rss/options.h"

struct tw_rss_queues {
    struct tw_mlx4_cq cq; /* one for all, so that a poll costs the same with any number */
    struct tw_mlx4_wq *wqs;
    unsigned count;
    uint32_t buffer_size;
    void *spare;   /* the one buffer that is not posted; it holds the last frame that was lent */
    bool *is_used; /* for each WQ, whether a frame has come on it */
    uint64_t resets;
    const char *fault;

    struct tw_mlx4_device *device;
    struct tw_mlx4_context *context;
    uint8_t *buffers;
    struct tw_mr *mr;
    void *rss;
    void *rule;
};

/* A frame that is still at the head of the CQ. */
struct tw_rss_arrival {
    void *bytes;
    uint32_t length;
    bool is_summed; /* the NIC has verified its checksums */
    unsigned queue;
};

/* Close takes a zeroed structure too, and one whose open has failed. */
int tw_rss_queues_open(struct tw_rss_queues *queues, struct tw_mlx4_device *device,
                       struct tw_mlx4_context *context, const struct tw_rss_options *options,
                       struct tw_error *error);
void tw_rss_queues_close(struct tw_rss_queues *queues);

/* Takes a WQ through RESET, drops its waiting frames, and fills it again. */
void tw_rss_queues_reset(struct tw_rss_queues *queues, unsigned index);

unsigned tw_rss_queues_used(const struct tw_rss_queues *queues);

TW_INLINE bool tw_rss_queues_peek(struct tw_rss_queues *queues, struct tw_rss_arrival *arrival)
{
    const struct mlx4_cqe *cqe = tw_mlx4_cq_peek(&queues->cq);
    const __be32 summed = htobe32(MLX4_CQE_STATUS_IPV4_CSUM_OK);

    if (!cqe)
        return false;
    /* The WQs' numbers are consecutive from a multiple of their count. */
    arrival->queue = tw_mlx4_cqe_queue(cqe) & (queues->count - 1);
    if (tw_unlikely(tw_mlx4_cqe_failed(cqe))) {
        tw_rss_queues_reset(queues, arrival->queue);
        return false;
    }
    /* A WQ is kept full, so its oldest WQE is the one that is written next. */
    const struct tw_mlx4_wq *wq = &queues->wqs[arrival->queue];
    arrival->bytes = tw_mlx4_wq_buffer(wq, wq->posted);
    arrival->length = be32toh(cqe->byte_cnt);
    arrival->is_summed = (cqe->status & summed) == summed;
    return true;
}

/* Posts the frame's buffer again. With LEND it posts the spare, and the frame stays readable. */
TW_INLINE void tw_rss_queues_pop(struct tw_rss_queues *queues, const struct tw_rss_arrival *arrival,
                                 bool lend)
{
    void *buffer = arrival->bytes;

    if (lend) {
        buffer = queues->spare;
        queues->spare = arrival->bytes;
    }
    tw_mlx4_cq_pop(&queues->cq);
    tw_mlx4_wq_post(&queues->wqs[arrival->queue], buffer, queues->buffer_size, queues->mr->lkey);
}
