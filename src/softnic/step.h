/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The two kinds of step. A full one sees to all that a port has to do. A short one takes a single
 * packet: it jumps to the model, which ends it with a call from here.
 */
#pragma once

#include "softnic/lane.h"

bool sn_port_step_fully(struct sn_port *port);

/* Does what is due by the clock. */
void sn_port_tick(struct sn_port *port);

TW_INLINE bool sn_step_end(struct sn_port *port, bool has_received)
{
    port->steps++;
    port->idle_steps = 0;
    port->worked = false;
    port->has_received = has_received;
    return true;
}

/* The model has received the packet. CONSUMED is the lane's head behind it. */
TW_INLINE bool sn_step_take_packet(struct sn_port *port, struct sn_lane *lane, uint64_t consumed)
{
    sn_lane_consume(port, lane, consumed);
    sn_lanes_end_receiving(port->inbox.header);
    return sn_step_end(port, true);
}

/* The model has done nothing with the packet. */
TW_INLINE bool sn_step_leave_packet(struct sn_port *port)
{
    sn_lanes_end_receiving(port->inbox.header);
    return sn_port_step_fully(port);
}
