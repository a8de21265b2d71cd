/* SPDX-License-Identifier: BSD-3-Clause */
/* The send side of a channel: one raw packet QP, and a place for the head of each frame. */
#pragma once

#include "rss/options.h"

#define TW_RSS_HEAD_SIZE  384 /* the part of a frame that is copied, headers included */
#define TW_RSS_MAX_GATHER 4   /* the registered parts after it */

struct tw_rss_sender {
    struct tw_mlx4_sq sq;
    struct tw_mlx4_cq cq;
    uint8_t (*heads)[TW_RSS_HEAD_SIZE]; /* one for each WQE */
    void **culprits;                    /* for each WQE, the flow to end if it fails, or NULL */
    void *culprit;                      /* that of a WQE that has failed; the caller clears it */
    /*
     * While is_awaiting, the NIC has not finished the WQE before this number. The channel takes no
     * acknowledgements meanwhile, since one could give that WQE's buffer back to the program.
     */
    uint16_t awaited;
    bool is_awaiting;
    uint64_t resets;
    const char *fault;

    struct tw_mlx4_device *device;
    struct tw_mlx4_context *context;
    struct tw_mr *mr;
};

/* Close takes a zeroed structure too, and one whose open has failed. */
int tw_rss_sender_open(struct tw_rss_sender *sender, struct tw_mlx4_device *device,
                       struct tw_mlx4_context *context, unsigned blocks, struct tw_error *error);
void tw_rss_sender_close(struct tw_rss_sender *sender);

/* Takes the completions. After a failed WQE the queue is reset, which loses the frames in it. */
void tw_rss_sender_reap(struct tw_rss_sender *sender);

/*
 * Sends LENGTH bytes of the head, then entries 1 to COUNT; entry 0 is for the sender's use.
 * With AWAIT, is_awaiting holds until the NIC has read them.
 */
void tw_rss_sender_post(struct tw_rss_sender *sender, size_t length, struct ibv_sge *entries,
                        unsigned count, void *culprit, bool await);

/* Where to build the next frame's head, or NULL while the queue is full. */
TW_INLINE void *tw_rss_sender_head(struct tw_rss_sender *sender)
{
    if (tw_unlikely(tw_mlx4_sq_room(&sender->sq) == 0)) {
        tw_rss_sender_reap(sender);
        if (tw_mlx4_sq_room(&sender->sq) == 0)
            return NULL;
    }
    return sender->heads[tw_mlx4_sq_slot(&sender->sq, sender->sq.posted)];
}
