/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finishes a match that an assisting sender made, when the kernel then refused the sender's write.
 *
 * Other messages may have passed the entry since the sender took it, so it cannot be posted again.
 * The sender marks its packet as SN_OP_HANDOVER, and the target moves the data itself.
 */
#pragma once

#include "softnic/port.h"

/* For an SN_OP_HANDOVER packet, which stays at the head of its lane while this gives SN_AGAIN. */
enum sn_status sn_handover_take(struct sn_port *port, struct sn_inbound *inbound,
                                const struct sn_packet *packet, const uint8_t *data);
void sn_handover_end(struct sn_inbound *inbound);
