/* SPDX-License-Identifier: BSD-3-Clause */
/* The responder for all but plain sends: fragments, writes, atomics, answers. */
#pragma once

#include "softnic/port.h"

/* SN_AGAIN leaves the packet, which is at POSITION, in its lane. */
enum sn_status sn_respond(struct sn_port *port, uint32_t lane_index, struct sn_packet *packet,
                          uint32_t position);
