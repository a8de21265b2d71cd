/* SPDX-License-Identifier: BSD-3-Clause */
/* A call of progress: the port's poll, then the transport's own work, and now and then a yield. */

#include "proto/receive.h"

unsigned tw_transport_progress(struct tw_transport *transport)
{
    return transport->port->ops->progress(transport->port);
}

TW_COLD static unsigned report_deferred(struct tw_transport *transport)
{
    transport->has_deferred = false;
    tw_fetches_resume(transport);
    const unsigned count = tw_receives_report_cancelled(transport);
    return count + tw_endpoints_report_failures(transport);
}

/* It polls again, or a caller that saw no work might yield at once and lose the core again. */
TW_NOINLINE static unsigned yield_and_poll(struct tw_transport *transport)
{
    tw_idle_yield(&transport->idle);
    transport->idle.polls_left++; /* that poll is extra, and so never yields in its turn */
    return tw_transport_progress(transport);
}

TW_INLINE unsigned note_poll(struct tw_transport *transport, unsigned count)
{
    return tw_idle_should_yield(&transport->idle, count) ? yield_and_poll(transport) : count;
}

TW_INLINE bool must_catch_up(const struct tw_transport *transport, unsigned count)
{
    return count > 0 && transport->posted.is_behind;
}

TW_NOINLINE static unsigned do_own_work(struct tw_transport *transport, unsigned count)
{
    if (must_catch_up(transport, count))
        tw_posted_catch_up(&transport->posted);
    if (transport->has_deferred)
        count += report_deferred(transport);
    if (!ucs_list_is_empty(&transport->waiting))
        count += tw_pending_dispatch(transport);
    transport->has_own_work = transport->has_deferred || !ucs_list_is_empty(&transport->waiting);
    return note_poll(transport, count);
}

unsigned tw_transport_polled(struct tw_transport *transport, unsigned count)
{
    if (tw_unlikely(transport->has_own_work | must_catch_up(transport, count)))
        return do_own_work(transport, count);
    return note_poll(transport, count);
}
