/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A stream is a long message whose sender's data has gaps. Once a receive has accepted it, the
 * sender packs it piece by piece into the transport's own buffers, at the pace of the transport's
 * credits.
 */
#pragma once

#include "mtl/request.h"

/* The receive has its offer and its endpoint, and room for the message. */
void tw_mtl_stream_accept(struct tw_mtl_request *request);

ucs_status_t tw_mtl_stream_on_accept(void *argument, void *data, size_t length, unsigned flags);
ucs_status_t tw_mtl_stream_on_piece(void *argument, void *data, size_t length, unsigned flags);
