/* SPDX-License-Identifier: BSD-3-Clause */
/* The send side of a channel: one raw packet QP, and a place for the head of each frame. */

#include "rss/sender.h"

#include "port/log.h"

#include <malloc.h>
#include <stdlib.h>

/* Two basic blocks hold the headers and 40 bytes inline, or all the gather entries. */
#define LOG_STRIDE      7
#define INLINE_BYTES    100
#define SIGNAL_INTERVAL 8

int tw_rss_sender_open(struct tw_rss_sender *sender, struct tw_mlx4_device *device,
                       struct tw_mlx4_context *context, unsigned blocks, struct tw_error *error)
{
    const unsigned headroom = tw_mlx4_sq_headroom(LOG_STRIDE);
    const size_t wqes =
        tw_max((size_t)blocks * TW_MLX4_BLOCK >> LOG_STRIDE, headroom + SIGNAL_INTERVAL);
    const struct ibv_qp_cap wanted = {.max_send_wr = wqes - headroom,
                                      .max_send_sge = 1 + TW_RSS_MAX_GATHER,
                                      .max_inline_data = INLINE_BYTES};
    const size_t slots = (size_t)1 << tw_mlx4_sq_size_for(IBV_QPT_RAW_PACKET, &wanted).log_bb_count;

    *sender = (struct tw_rss_sender){.device = device, .context = context};
    sender->heads = memalign(TW_CACHE_LINE, slots * TW_RSS_HEAD_SIZE);
    sender->culprits = calloc(slots, sizeof(*sender->culprits));
    if (!sender->heads || !sender->culprits)
        return tw_fail_errno(error, "cannot allocate the send queue's buffers");
    sender->mr = device->base.ops->register_memory(&device->base, sender->heads,
                                                   slots * TW_RSS_HEAD_SIZE, 0, error);
    if (!sender->mr || context->ops->create_cq(context, slots, &sender->cq, error))
        return -1;
    return context->ops->create_sq(context, &wanted, &sender->cq, &sender->sq, error);
}

void tw_rss_sender_close(struct tw_rss_sender *sender)
{
    struct tw_mlx4_context *context = sender->context;

    if (sender->sq.handle)
        context->ops->destroy_sq(context, &sender->sq);
    if (sender->cq.handle)
        context->ops->destroy_cq(context, &sender->cq);
    if (sender->mr)
        sender->device->base.ops->deregister_memory(&sender->device->base, sender->mr);
    free(sender->culprits);
    free(sender->heads);
}

TW_COLD static void recover(struct tw_rss_sender *sender, uint16_t failed)
{
    struct tw_error error;

    sender->culprit = sender->culprits[tw_mlx4_sq_slot(&sender->sq, failed)];
    if (sender->context->ops->reset_sq(sender->context, &sender->sq, &error))
        sender->fault = "the send queue has failed, and cannot be reset";
    tw_mlx4_cq_clean(&sender->cq, sender->sq.qpn);
    sender->is_awaiting = false;
    sender->resets++;
}

TW_NOINLINE void tw_rss_sender_reap(struct tw_rss_sender *sender)
{
    for (const struct mlx4_cqe *cqe; (cqe = tw_mlx4_cq_peek(&sender->cq));) {
        if (tw_unlikely(tw_mlx4_cqe_failed(cqe))) {
            const struct mlx4_err_cqe *error = (const void *)cqe;

            tw_log_syndrome("a send", error->syndrome, error->vendor_err);
            recover(sender, be16toh(cqe->wqe_index));
            return;
        }
        sender->sq.completed = be16toh(cqe->wqe_index) + 1;
        sender->is_awaiting &= sender->sq.completed != sender->awaited;
        tw_mlx4_cq_pop(&sender->cq);
    }
}

void tw_rss_sender_post(struct tw_rss_sender *sender, size_t length, struct ibv_sge *entries,
                        unsigned count, void *culprit, bool await)
{
    struct tw_mlx4_sq *sq = &sender->sq;
    const unsigned slot = tw_mlx4_sq_slot(sq, sq->posted);
    const bool signal = await || sq->posted % SIGNAL_INTERVAL == 0;

    if (tw_unlikely(await)) {
        sender->awaited = sq->posted + 1;
        sender->is_awaiting = true;
    }
    sender->culprits[slot] = culprit;
    if (count == 0 && length <= sq->size.max_inline) {
        tw_mlx4_sq_send_inline(sq, sender->heads[slot], length, signal);
        return;
    }
    entries[0] = (struct ibv_sge){(uintptr_t)sender->heads[slot], length, sender->mr->lkey};
    tw_mlx4_sq_send_gather(sq, entries, 1 + count, signal);
}
