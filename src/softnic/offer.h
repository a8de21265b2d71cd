/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An RDMA write with no system call.
 *
 * The writer offers the data in its lane, piece by piece, and a target that is polling copies it
 * into place. The writer waits a few microseconds for each piece, within the doorbell, because a
 * program may make no call after its write. If the target has not begun by then, the writer
 * withdraws the offer. While it waits, it accepts the offers of others.
 */
#pragma once

#include "softnic/request.h"

/* Offers the first piece, unless the target has been silent. sn_offer_advance must follow. */
void sn_offer_begin(struct sn_link *link, const struct sn_request *request,
                    struct sn_cursor *cursor);

/*
 * After SN_AGAIN with cursor->asked set, the target is held up in mid-copy: call again. Without
 * that, the bytes from cursor->done on must go another way.
 */
enum sn_status sn_offer_advance(struct sn_link *link, const struct sn_request *request,
                                struct sn_cursor *cursor);

/* The target's side, once it has moved ORDER from the state ASKED to WRITING. */
void sn_offer_accept(struct sn_port *port, struct sn_lane *lane, const struct sn_pull_order *order,
                     uint32_t asked);
