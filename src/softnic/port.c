/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening, stepping and arming a port of the software NIC. */

#include "softnic/port.h"

#include "base/memcheck.h"
#include "softnic/assist.h"
#include "softnic/dma.h"
#include "softnic/fin.h"
#include "softnic/handover.h"
#include "softnic/lane.h"
#include "softnic/mapping.h"
#include "softnic/push.h"
#include "softnic/tracer.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The clock costs as much as a small message, so it is read only once in so many steps. */
#define IDLE_STEPS_PER_TICK 64
#define STEPS_PER_TICK      4096

/* A short step ends at the first lane with a message. Full steps see to the lanes behind it. */
#define STEPS_PER_FULL_STEP 16

/* Long enough for a peer to wake and answer. Shorter, and two that had once slept always would. */
#define LINGER_TIME (30 * TW_MICROSECOND)

#define SCAN_INTERVAL (10 * TW_MICROSECOND)

/* An audit reads every lane, so with many it comes less often. */
#define LANES_PER_AUDIT_INTERVAL 8
#define MOST_AUDIT_INTERVALS     10

static int membarrier(int command)
{
    return (int)syscall(SYS_membarrier, command, 0, 0);
}

void sn_fence_all_ports(void)
{
    membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED);
}

static void publish(struct sn_port *port, const struct sn_port_attr *attr)
{
    struct sn_header *header = port->inbox.header;
    struct stat status;

    port->identity = header->identity;
    port->node = sn_identity_node(port->identity);
    header->family = port->model->family;
    header->cross_memory = attr->cross_memory;
    header->is_under_memcheck = tw_memcheck_runs;
    port->entrance = (struct sn_entrance){
        .gate = &header->gate, .exports = &header->exports, .has_exports = &header->has_exports};
    sn_memory_add_entrance(port->memory, &port->entrance);
    header->keys_address = (uintptr_t)port->memory->regions;
    header->keys_stamp = port->memory->stamp;
    header->pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
    header->wake_name = port->waker.name;
    atomic_store(&header->version, SN_LAYOUT_VERSION);
}

int sn_port_open(struct sn_port *port, const struct sn_model *model,
                 const struct sn_port_attr *attr, struct tw_error *error)
{
    *port = (struct sn_port){.memory = attr->memory,
                             .model = model,
                             .fault = attr->fault,
                             .read_chooser.forced = attr->copy_way,
                             .write_chooser.forced = attr->copy_way};
    if (attr->lanes > SN_MAX_LANES)
        return tw_fail(error, EINVAL, "a port has at most %d lanes, not %u", SN_MAX_LANES,
                       attr->lanes);
    if (membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED))
        return tw_fail_errno(error, "the software NIC needs the membarrier system call");
    if (sn_waker_open(&port->waker, error))
        return -1;

    port->inbound = calloc(SN_MAX_LANES, sizeof(*port->inbound));
    if (!port->inbound)
        tw_error_set_errno(error, "cannot allocate the software NIC's lanes");
    if (!port->inbound ||
        sn_inbox_create(&port->inbox, attr->lanes, attr->list_slots, attr->host, error)) {
        free(port->inbound);
        sn_waker_close(&port->waker);
        return -1;
    }
    if (attr->cross_memory)
        sn_tracer_admit_job();
    publish(port, attr);
    return 0;
}

void sn_port_close(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;

    for (uint32_t i = 0; i < port->inbox.mapped_lanes; i++)
        sn_handover_end(&port->inbound[i]);
    sn_mappings_destroy(port);
    sn_fins_finish(port);
    atomic_store(&header->closed, true);
    if (atomic_load(&header->has_exports))
        sn_fence_all_ports(); /* for peers that store into allocations: see mapping.c */
    sn_memory_remove_entrance(port->memory, &port->entrance);
    for (uint32_t i = 0, used = sn_inbox_lanes_used(&port->inbox); i < used; i++) {
        sn_lane_wake_sender(port, &header->lanes[i]);
        free(port->inbound[i].message);
    }

    sn_memory_stop_copies(port->memory, header->key_copies);
    sn_peers_destroy(port);
    sn_inbox_destroy(&port->inbox);
    free(port->inbound);
    sn_waker_close(&port->waker);
}

TW_COLD void sn_port_report(struct sn_port *port, enum sn_event event, void *owner)
{
    if (port->fault && event == SN_EVENT_CQ_OVERRUN)
        *port->fault = "a completion queue overran";
    if (port->fault && event == SN_EVENT_OUT_OF_MEMORY)
        *port->fault = "the software NIC ran out of memory";
    if (port->notify)
        port->notify(event, owner);
    else
        sn_inbox_wake(port->inbox.header);
}

TW_COLD void sn_port_report_overrun(struct sn_port *port, bool *has_overrun, void *owner)
{
    if (!*has_overrun)
        sn_port_report(port, SN_EVENT_CQ_OVERRUN, owner);
    *has_overrun = true;
}

TW_NOINLINE static void tick(struct sn_port *port)
{
    const uint64_t now = tw_now();

    if (port->idle_steps < IDLE_STEPS_PER_TICK)
        port->idle_since = now;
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

TW_INLINE bool has_waiting_work(const struct sn_port *port)
{
    return (uintptr_t)port->stalled | port->active_pushes | (uintptr_t)port->fins;
}

TW_INLINE bool is_idle_tick(unsigned idle_steps)
{
    return idle_steps % IDLE_STEPS_PER_TICK == IDLE_STEPS_PER_TICK - 1;
}

TW_INLINE bool is_streaming(const struct sn_port *port)
{
    return port->idle_steps == 0 && port->has_received && !port->worked;
}

TW_NOINLINE TW_FLATTEN static bool step(struct sn_port *port)
{
    port->is_streaming = is_streaming(port);
    port->has_received = false;
    sn_lanes_poll(port);
    if (tw_unlikely(has_waiting_work(port)))
        resume(port);

    port->idle_steps = port->worked ? 0 : port->idle_steps + 1;
    if (tw_unlikely(++port->steps % STEPS_PER_TICK == 0 || is_idle_tick(port->idle_steps)))
        tick(port);

    const bool worked = port->worked;
    port->worked = false;
    return worked;
}

TW_INLINE bool is_full_step_due(const struct sn_port *port)
{
    return (port->steps + 1) % STEPS_PER_FULL_STEP == 0;
}

TW_INLINE bool end_short_step(struct sn_port *port, bool has_received)
{
    port->steps++;
    port->idle_steps = 0;
    port->worked = false;
    port->has_received = has_received;
    return true;
}

TW_NOINLINE TW_FLATTEN static bool step_for_lane(struct sn_port *port, struct sn_lane *lane)
{
    if (is_streaming(port) || tw_unlikely(is_full_step_due(port)) ||
        tw_unlikely(!sn_lane_receive_single(port, lane)))
        return step(port);
    return end_short_step(port, true);
}

/* Most steps find one message or none, and are cut short. An idle one needs no stack frame. */
bool sn_port_step(struct sn_port *port)
{
    struct sn_header *header = port->inbox.header;
    uint32_t left = atomic_load_explicit(&header->lanes_used, memory_order_relaxed);

    if (tw_unlikely(left > SN_MOST_POLLED_LANES) || tw_unlikely(has_waiting_work(port)))
        return step(port);
    for (struct sn_lane *lane = header->lanes; left > 0; left--, lane++)
        if (tw_unlikely(sn_lane_poll(lane)))
            return step_for_lane(port, lane);
    if (tw_unlikely(port->worked))
        return is_full_step_due(port) ? step(port) : end_short_step(port, false);
    if (tw_unlikely(is_idle_tick(port->idle_steps + 1)))
        return step(port);
    port->idle_steps++;
    return false;
}

bool sn_port_linger(struct sn_port *port)
{
    if (sn_port_step(port))
        return true;
    if (sn_backoff_skips(&port->linger_backoff))
        return false;

    const uint64_t deadline = tw_now() + LINGER_TIME;
    bool worked;

    while (!(worked = sn_port_step(port)) && tw_now() < deadline)
        continue;
    sn_backoff_note(&port->linger_backoff, worked);
    return worked;
}

/* If so, the port must wake by a timer, because a peer that dies wakes nobody. */
static bool depends_on_a_peer(const struct sn_port *port)
{
    for (const struct sn_link *link = port->links; link; link = link->next)
        if (link->stalled)
            return true;
    return atomic_load(&port->inbox.header->assistance) != SN_ASSISTANCE_NONE;
}

bool sn_port_arm(struct sn_port *port)
{
    port->cannot_sleep = false;
    tick(port);
    sn_assist_before_sleep(port);
    if (sn_port_step(port) || port->cannot_sleep)
        return false;

    sn_waker_reset(&port->waker, depends_on_a_peer(port));
    port->armings += 2;
    atomic_store(&port->inbox.header->armed, port->armings | 1);
    for (struct sn_link *link = port->links; link; link = link->next) {
        if (link->stalled && link->lane)
            atomic_store(&link->lane->sender_sleeps, true);
    }
    /*
     * A peer stores a packet and then loads the flags above. A fence between the two would slow
     * every send, so this runs the fence on their cores instead. Either the step below sees the
     * packet, or the peer sees the flags.
     */
    sn_fence_all_ports();
    return !sn_port_step(port) && !port->cannot_sleep;
}
