/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A port's step: it receives, resumes the work that had to wait, and now and then reads the clock.
 */

#include "softnic/step.h"

#include "softnic/assist.h"
#include "softnic/dma.h"
#include "softnic/fin.h"
#include "softnic/mapping.h"
#include "softnic/offer.h"
#include "softnic/push.h"

/* The clock costs as much as a small message, so it is read only once in so many steps. */
#define IDLE_STEPS_PER_TICK 64
#define STEPS_PER_TICK      4096

/* A short step ends at the first lane with a message. Full steps see to the lanes behind it. */
#define STEPS_PER_FULL_STEP 16

#define SCAN_INTERVAL (10 * TW_MICROSECOND)

/* An audit reads every lane, so with many it comes less often. */
#define LANES_PER_AUDIT_INTERVAL 8
#define MOST_AUDIT_INTERVALS     10

TW_NOINLINE void sn_port_tick(struct sn_port *port)
{
    const uint64_t now = tw_now();

    if (port->idle_steps <= IDLE_STEPS_PER_TICK)
        port->idle_since = now;
    sn_offers_accept_uncalled(port);
    if (now >= port->next_scan) {
        sn_assist_scan(port, now);
        if (now - port->idle_since >= SCAN_INTERVAL)
            sn_lanes_expect_no_data(port);
        port->next_scan = now + SCAN_INTERVAL;
    }
    if (now >= port->next_audit) {
        const uint32_t lanes = atomic_load(&port->inbox.header->lanes_used);

        sn_lanes_audit(port);
        sn_dma_audit(port);
        sn_mappings_audit(port);
        for (struct sn_link *link = port->links; link; link = link->next)
            sn_link_audit(link);
        port->next_audit = now + SN_AUDIT_INTERVAL * tw_min(1 + lanes / LANES_PER_AUDIT_INTERVAL,
                                                            MOST_AUDIT_INTERVALS);
    }
}

void sn_port_stall(struct sn_port *port, struct sn_stall *stall)
{
    if (stall->is_listed)
        return;
    stall->is_listed = true;
    stall->next = port->stalled;
    port->stalled = stall;
    sn_port_ask_for_full_step(port);
}

void sn_port_unstall(struct sn_port *port, struct sn_stall *stall)
{
    struct sn_stall **at = &port->stalled;

    while (*at && *at != stall)
        at = &(*at)->next;
    if (*at)
        *at = stall->next;
    stall->is_listed = false;
}

TW_NOINLINE static void resume(struct sn_port *port)
{
    struct sn_stall *next = port->stalled;

    port->stalled = NULL;
    for (struct sn_stall *stall; (stall = next);) {
        next = stall->next;
        stall->is_listed = false;
        stall->resume(stall);
    }
    if (port->active_pushes)
        sn_pushes_advance(port);
    if (port->fins)
        sn_fins_retry(port);
}

/* A short step does not look at these, so whoever sets one calls sn_port_ask_for_full_step. */
TW_INLINE bool has_waiting_work(const struct sn_port *port)
{
    return (uintptr_t)port->stalled | port->active_pushes | (uintptr_t)port->fins;
}

/* True if a tick is due. */
TW_INLINE bool count_idle_step(struct sn_port *port)
{
    return tw_unlikely(++port->idle_steps % IDLE_STEPS_PER_TICK == 0);
}

TW_INLINE bool is_streaming(const struct sn_port *port)
{
    return port->idle_steps == 0 && port->has_received && !port->worked;
}

TW_INLINE void plan_short_steps(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;
    const uint32_t used = atomic_load_explicit(&header->lanes_used, memory_order_relaxed);

    if (tw_unlikely(used > SN_MOST_POLLED_LANES || has_waiting_work(port))) {
        sn_port_ask_for_full_step(port);
    } else if (tw_unlikely(used != port->polled_lanes)) {
        port->polled_lanes = used;
        port->polled_end = header->lanes + used;
    }
}

/* The end of a full step, and of a short one that TICKS. */
TW_INLINE bool finish_step(struct sn_port *port, bool ticks)
{
    if (tw_unlikely(ticks))
        sn_port_tick(port);
    plan_short_steps(port);

    const bool worked = port->worked;
    port->worked = false;
    return worked;
}

TW_NOINLINE static bool finish_with_tick(struct sn_port *port)
{
    return finish_step(port, true);
}

TW_NOINLINE TW_FLATTEN bool sn_port_step_fully(struct sn_port *port)
{
    port->is_streaming = is_streaming(port);
    port->has_received = false;
    sn_lanes_poll(port);
    if (tw_unlikely(has_waiting_work(port)))
        resume(port);

    bool ticks = ++port->steps % STEPS_PER_TICK == 0;

    if (port->worked)
        port->idle_steps = 0;
    else
        ticks |= count_idle_step(port);
    return finish_step(port, ticks);
}

TW_INLINE bool is_full_step_due(const struct sn_port *port)
{
    return (port->steps + 1) % STEPS_PER_FULL_STEP == 0;
}

/*
 * PACKET was found before receiving began. No sender can have taken it meanwhile without this
 * seeing its assistance, since only this port ends that.
 */
TW_INLINE bool hand_to_model(struct sn_port *port, struct sn_lane *lane, struct sn_packet *packet)
{
    const struct sn_fast_path *fast_path = port->model->fast_path;

    if (is_streaming(port) || tw_unlikely(is_full_step_due(port) || !fast_path))
        return sn_port_step_fully(port);
    if (tw_unlikely(!sn_lanes_begin_receiving(port->inbox.header) ||
                    lane->first_filled != SN_NO_SLOT))
        return sn_step_leave_packet(port);
    return fast_path->step_for_packet(port, lane, packet);
}

/* Most steps find one message or none, and are cut short. They need no stack frame here. */
bool sn_port_step(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;

    if (tw_unlikely(atomic_load_explicit(&header->lanes_used, memory_order_relaxed) !=
                    port->polled_lanes))
        return sn_port_step_fully(port);
    for (struct sn_lane *lane = header->lanes; lane < port->polled_end; lane++) {
        struct sn_packet *packet = sn_lane_poll(lane);

        if (tw_unlikely(sn_lane_is_called(lane)))
            return sn_port_step_fully(port);
        if (packet)
            return hand_to_model(port, lane, packet);
    }
    if (tw_unlikely(port->worked))
        return is_full_step_due(port) ? sn_port_step_fully(port) : sn_step_end(port, false);
    return count_idle_step(port) && finish_with_tick(port);
}
