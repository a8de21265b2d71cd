/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The target's side of a match whose sender the kernel has refused in mid-attempt.
 *
 * Other messages may have passed the entry since the sender took it, so it cannot be given back.
 * The sender marks its packet instead, and the target moves the data through shared memory.
 */
#pragma once

#include "softnic/port.h"

/* For an SN_OP_HANDOVER packet, which stays at the head of its lane while this gives SN_AGAIN. */
enum sn_status sn_handover_take(struct sn_port *port, const struct sn_packet *packet,
                                const uint8_t *data);
void sn_handovers_abort(struct sn_port *port);
