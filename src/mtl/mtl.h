/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The MTL is Open MPI's way to Tagwire past UCP: a component for pml/cm that makes UCT calls on
 * Tagwire's ifaces. It may use Open MPI's internals, the public UCT API, uct/client.h,
 * uct/plugin.h, uct/neighbours.h, stub/loader.h, port/wire.h, tm/'s indexes, the front's counters
 * and src/base. docs/internals/mtl.md explains the design.
 *
 * This header has the component's state, and the lock around it. A process has one of each.
 */
#pragma once

#include <ompi_config.h>

#include "base/compiler.h"
#include "front/counters.h"
#include "mtl/fence.h"
#include "mtl/unexpected.h"
#include "tm/matcher.h"
#include "uct/client.h"
#include "uct/plugin.h"

#include <ompi/communicator/communicator.h>
#include <ompi/datatype/ompi_datatype.h>
#include <ompi/mca/mtl/mtl.h>
#include <ompi/message/message.h>
#include <opal/runtime/opal_progress.h>
#include <stdatomic.h>
#include <uct/api/uct.h>

/*
 * A call that waits or probes polls the iface, and lets Open MPI poll everything once in this many.
 */
#define TW_MTL_POLLS_PER_TURN 64

struct tw_mtl_request;

/* An iface, and its limits. */
struct tw_mtl_path {
    struct tw_client uct;
    size_t max_short;
    size_t max_copied; /* an eager message past this is sent from the user's buffer */
    size_t max_eager;
    size_t max_piece;     /* the most that one rendezvous, get or posted receive can take */
    size_t max_streamed;  /* bytes of data in one piece of a stream */
    uct_mem_h all_memory; /* one key for local access to any buffer, or NULL */
};

struct tw_mtl {
    struct tw_mtl_path main; /* on the device that the settings name */
    size_t max_short;        /* on every path, and without pacing */
    size_t paced_up_to;      /* see TW_PACE */
    unsigned paced_sends;
    size_t max_ready; /* a contiguous receive up to this needs no key of its own on the main path */

    /* Requests that Open MPI will hear of once the lock is free. */
    struct tw_mtl_request *first_finished;
    struct tw_mtl_request **finished_end;
    struct tw_mtl_unexpected unexpected;
    unsigned queued_sends; /* sends that had to wait since poll_in_burst last polled */
    unsigned polls;
    bool prints_counters;
    atomic_bool yields; /* after idle polls, since the ifaces may not under the lock */
    struct tw_front_counters counters;
    opal_mutex_t lock;

    struct tw_matcher held;  /* see held.h */
    ucs_list_link_t bounces; /* see bounce.h */

    const struct tw_plugin *plugin;
    struct tw_capabilities capabilities; /* of the main path */
    /* Beside a real NIC, a software NIC for the peers on this host. Otherwise it has no iface. */
    struct tw_mtl_path neighbours;
};

extern struct tw_mtl tw_mtl __attribute__((visibility("hidden")));
extern __attribute__((visibility("default"))) mca_mtl_base_component_t tw_mtl_component;

/* Prints "tagwire: MESSAGE" with this process's rank and host, and returns OMPI_ERROR. */
int tw_mtl_fail(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

/* Prints "tagwire: MESSAGE" once for the job. */
void tw_mtl_announce(const char *message);

/* Completes the finished requests. It unlocks first, since their callbacks may call MPI. */
void tw_mtl_leave_and_complete(void);

TW_INLINE uint32_t tw_mtl_context(const ompi_communicator_t *comm)
{
#if OMPI_MAJOR_VERSION >= 5
    return comm->c_index; /* the same in every process, unless the MTL offers extended ids */
#else
    return comm->c_contextid;
#endif
}

TW_INLINE bool tw_mtl_has_two_paths(void)
{
    return tw_unlikely(tw_mtl.neighbours.uct.iface != NULL);
}

TW_INLINE const struct tw_mtl_path *tw_mtl_path_of(uct_ep_h ep)
{
    return ep->iface == tw_mtl.main.uct.iface ? &tw_mtl.main : &tw_mtl.neighbours;
}

/* Every use of the iface, the peers and the unexpected queue lies between these two. */
TW_INLINE void tw_mtl_enter(void)
{
    OPAL_THREAD_LOCK(&tw_mtl.lock);
}

TW_INLINE void tw_mtl_leave(void)
{
    if (tw_mtl.first_finished)
        tw_mtl_leave_and_complete();
    else
        OPAL_THREAD_UNLOCK(&tw_mtl.lock);
}

static inline int tw_mtl_progress(void)
{
    /* The thread that has the lock polls, or soon will. */
    if (OPAL_THREAD_TRYLOCK(&tw_mtl.lock) != 0)
        return 0;

    unsigned events = uct_iface_progress(tw_mtl.main.uct.iface);
    if (tw_mtl_has_two_paths())
        events += uct_iface_progress(tw_mtl.neighbours.uct.iface);
    tw_mtl_leave();
    return (int)events;
}

/* Otherwise Open MPI has to wake other threads, or to give the core away. */
TW_INLINE bool tw_mtl_may_poll_alone(void)
{
    return tw_likely(!opal_using_threads() && !opal_progress_yield_when_idle);
}

TW_INLINE void tw_mtl_poll(void)
{
    if (tw_mtl_may_poll_alone() && tw_likely(++tw_mtl.polls % TW_MTL_POLLS_PER_TURN != 0))
        tw_mtl_progress();
    else
        opal_progress();
}
