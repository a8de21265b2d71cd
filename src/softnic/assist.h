/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A waiting sender steps the target's NIC for its own packets.
 *
 * That is what fills a posted receive, and ends a rendezvous, while the receiver computes. The
 * sender claims the entry, writes the data, and leaves a record from which the target's next step
 * makes the CQEs. It touches no ring of the target's, so it may stop or die at any point.
 */
#pragma once

#include "softnic/port.h"

/*
 * After a request for a rendezvous of LENGTH, whose target gets time in proportion. If it stayed
 * away throughout the last assisted one it gets none: the next scan comes early, and assists.
 */
void sn_assist_note_rendezvous(struct sn_link *link, uint32_t length);

/* Assists each target that has left urgent packets untaken since the last scan. */
void sn_assist_scan(struct sn_port *port, uint64_t now);
void sn_assist_before_sleep(struct sn_port *port);
void sn_assist(struct sn_link *link);

/* The target's side: finishes, with an error, what a dead sender had claimed. */
void sn_assist_recover(struct sn_port *port, uint32_t lane_index);

/* Skips the next scan, because a target that is reading from this port needs no assistance. */
static inline void sn_assist_postpone(struct sn_port *port)
{
    port->scans++;
}
