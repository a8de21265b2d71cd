/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes back what senders hold in the lanes, once they are dead or their help is not needed. */

#include "softnic/assist.h"
#include "softnic/lane.h"
#include "softnic/push.h"

/*
 * A sender takes its lane's lock before it reads the state. So either it reads NONE, or the loop
 * sees its lock and restores the state.
 */
static void end_assistance(struct sn_inbox *inbox)
{
    struct sn_header *header = inbox->header;

    if (atomic_load(&header->assistance) == SN_ASSISTANCE_NONE)
        return;
    const uint8_t before = atomic_exchange(&header->assistance, SN_ASSISTANCE_NONE);
    const uint32_t used = sn_inbox_lanes_used(inbox);

    for (uint32_t i = 0; i < used; i++)
        if (atomic_load(&header->lanes[i].lock) != 0)
            atomic_compare_exchange_strong(&header->assistance, &(uint8_t){SN_ASSISTANCE_NONE},
                                           before);
}

static void audit(struct sn_port *port, uint32_t index)
{
    struct sn_lane *lane = &port->inbox.header->lanes[index];
    const uint64_t holder = atomic_load(&lane->lock);
    uint64_t owner = atomic_load(&port->inbox.header->owners[index]);

    /* The lock is read again because it may have changed hands during the system call. */
    if (holder != 0 && !sn_life_sign_exists(holder) && atomic_load(&lane->lock) == holder) {
        sn_assist_recover(port, index);
        sn_lane_unlock(lane);
        port->worked = true;
    }
    if (sn_push_holds_staging(port, lane) && (owner == 0 || !sn_life_sign_exists(owner)))
        sn_push_abandon(port, index);
    if (owner == SN_LANE_LEFT && !sn_lane_has_news(lane))
        atomic_compare_exchange_strong(&port->inbox.header->owners[index], &owner, 0);
}

/*
 * Raises the call and the bell for a sender that died after its work and before it could raise
 * them.
 */
static void call_for_sender(struct sn_port *port, uint32_t index)
{
    struct sn_header *header = port->inbox.header;
    struct sn_lane *lane = &header->lanes[index];

    if (atomic_load(&lane->is_formatted) && atomic_load(&lane->lock) == 0 &&
        lane->first_filled != SN_NO_SLOT)
        lane->calls_answered = atomic_load(&lane->calls) - 1;
    if (sn_lane_has_news(lane))
        atomic_store(&header->bells[index], true);
}

void sn_lanes_end_assistance(struct sn_port *port)
{
    const uint32_t used = sn_inbox_lanes_used(&port->inbox);

    port->locked_visits = 0;
    end_assistance(&port->inbox);
    for (uint32_t i = 0; i < used; i++)
        call_for_sender(port, i);
}

void sn_lanes_audit(struct sn_port *port)
{
    const uint32_t used = sn_inbox_lanes_used(&port->inbox);

    for (uint32_t i = 0; i < used; i++)
        audit(port, i);
    sn_lanes_end_assistance(port);
}
