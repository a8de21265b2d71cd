/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A bounce buffer is where contiguous data lands on its way into a buffer with gaps. It has room
 * for two pieces: one is read while the other is unpacked. The receives from one peer take turns at
 * one buffer, so their memory is bounded, and a peer that stalls holds up no other.
 */
#pragma once

#include "mtl/request.h"

/* Sets receive.bounce, and queues ATTEMPT on the request's endpoint when its turn has come. */
ucs_status_t tw_mtl_bounce_enter(struct tw_mtl_request *request, uct_pending_callback_t attempt);
void tw_mtl_bounce_leave(struct tw_mtl_request *request);

/* The room for the piece that starts at OFFSET of the message. */
uct_iov_t tw_mtl_bounce_piece(struct tw_mtl_bounce *bounce, size_t offset);

void tw_mtl_bounces_destroy(void);
