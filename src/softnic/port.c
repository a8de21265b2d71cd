/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening, closing and arming a port of the software NIC. */

#include "softnic/port.h"

#include "base/memcheck.h"
#include "softnic/assist.h"
#include "softnic/fin.h"
#include "softnic/handover.h"
#include "softnic/mapping.h"
#include "softnic/offer.h"
#include "softnic/step.h"
#include "softnic/tracer.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Long enough for a peer to wake and answer. Shorter, and two that had once slept always would. */
#define LINGER_TIME (30 * TW_MICROSECOND)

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
    sn_memory_start_copies(port->memory, header->key_copies);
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
                             .stores = attr->stores,
                             .read_chooser.forced = attr->copy_way,
                             .write_chooser.forced = attr->copy_way};
    sn_port_ask_for_full_step(port);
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

TW_COLD void sn_port_fail(struct sn_port *port, const char *cause)
{
    if (port->fault)
        *port->fault = cause;
    port->worked = true;
}

TW_COLD void sn_port_report(struct sn_port *port, enum sn_event event, void *owner)
{
    if (event == SN_EVENT_CQ_OVERRUN)
        sn_port_fail(port, "a completion queue overran");
    if (event == SN_EVENT_OUT_OF_MEMORY)
        sn_port_fail(port, "the software NIC ran out of memory");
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
    sn_port_tick(port);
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
    sn_offers_accept_uncalled(port);
    return !sn_port_step(port) && !port->cannot_sleep;
}
