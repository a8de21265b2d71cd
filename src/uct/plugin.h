/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * src/uct presents src/proto to UCX as a component, a memory domain and a transport. It is the only
 * folder that knows UCX's private ABI (abi.h), and reaches the families only through src/proto.
 * It may also use src/port, src/device and src/base.
 *
 * This header is the way in for whoever loads the plugin.
 */
#pragma once

#include "device/capabilities.h"
#include "uct/rules.h"

#include <uct/api/uct.h>

/* The name of the component, its memory domain and its transport. */
#define TW_UCT_NAME "tagwire"

struct tw_activity {
    uint64_t traffic; /* tagged messages received, and other operations started */
    size_t posted;    /* receives that wait in the iface now */
    bool prints_counters;
    /* Eager messages longer than TW_PACED_ABOVE and up to this length need pacing; 0 for none. */
    size_t paced_up_to;
};

/*
 * Nothing bounds the unexpected eager messages that a receiver holds. Where plain mpirun would use
 * a rendezvous, programs rely on that to pace a sender. So one such send in TW_PACE is made
 * synchronous. A prime does not fall into step with a program's pattern.
 */
#define TW_PACED_ABOVE 8240
#define TW_PACE        251

/* What the stub and the MTL call in the plugin. */
struct tw_plugin {
    /* uct_query_components lists it too, but first loads all of UCX's modules. */
    uct_component_h component;
    /* Opens the device that the settings name, or logs why it cannot be opened. */
    ucs_status_t (*try_device)(struct tw_capabilities *capabilities);
    /* MD is an open memory domain of Tagwire's. */
    struct tw_capabilities (*capabilities_of)(uct_md_h md);
    /* For these two, IFACE is one of Tagwire's. */
    struct tw_activity (*activity_of)(uct_iface_h iface);
    /* Prints the line of counters now and not at the close, with the caller's own as END. */
    void (*print_counters)(uct_iface_h iface, const char *end);
    /* Says that IFACE serves an MPI's worker, and how to receive there. See proto/acknowledge.c. */
    void (*set_discard)(uct_iface_h iface, void (*discard)(void *worker, uct_tag_t tag),
                        void *worker);
    /*
     * IFACE cannot yield under a lock that threads share. It calls HAND_OVER under that lock when
     * it first wants to. From then on, call note_poll after each poll, outside the lock. Unless it
     * IS_UNDER_LOCK from the start, that waits until a second thread has polled. A caller that
     * yields anyway passes true, and no HAND_OVER.
     */
    void (*offer_to_yield)(uct_iface_h iface, bool is_under_lock, void (*hand_over)(void *argument),
                           void *argument);
    void (*note_poll)(unsigned work);
    int (*yield_if_due)(void); /* see proto/idle.h */
    /* On endpoints that open from now on, IFACE receives a message to itself within the send. */
    void (*receive_within_sends)(uct_iface_h iface);
    /* See uct/list_guard.h. */
    ucs_status_t (*guard_list)(uct_worker_h worker, uct_iface_h iface);
    /* Sets tw_rules. */
    void (*set_rules)(struct tw_rules rules);
    /* Says that there is no stub. See uct/standalone.h. */
    void (*stand_alone)(void);
};

/* Adds Tagwire to the components of the UCX it was built for, unless that has been done. */
__attribute__((visibility("default"))) const struct tw_plugin *tw_plugin_register(void);
