/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hands two kinds of matched message to UCP as if they were unexpected, since its callbacks for a
 * match mishandle them:
 *
 * - A synchronous eager message that is too long. UCP acknowledges it only if the completion has no
 *   error, and asserts if it then finds the truncation itself in a buffer that it has registered.
 * - The request of a software rendezvous. UCP uses the receive again after starting the transfer,
 *   although a truncated one has by then completed and may have been freed.
 *
 * UCP has heard of every earlier match and not of this one, so its own search finds the same
 * receive, and it cancels that by force. This cannot work for a receive that its user has
 * cancelled, which UCP no longer searches.
 */

#include "base/memcheck.h"
#include "proto/receive.h"

#include <string.h>

TW_NOINLINE bool tw_hand_back(struct tw_transport *transport, struct tw_user_receive *receive,
                              const struct tw_message *message, void *data, size_t length)
{
    const struct tw_callbacks *callbacks = &transport->callbacks;
    const uint64_t immediate = tw_eager_immediate(receive->app_ctx, message);
    const bool is_request = tw_is_software_rndv(message, immediate);

    if (!callbacks->consumer_is_ucp || !receive->context ||
        !(is_request ? length <= sizeof(receive->bounce) : immediate && length > receive->length))
        return false;

    /* UCP lets go of the posted buffer before it reads the request. */
    if (is_request && !data) {
        tw_note_written(receive->base.buffer, length);
        data = memmove(receive->bounce, receive->base.buffer, length);
    }
    /* The forced cancel must not take back the user's buffer: UCP is about to fill it. */
    receive->base.buffer = receive->bounce;
    if (is_request)
        callbacks->unexpected_rndv(callbacks->unexpected_rndv_argument, 0, receive->tag, data,
                                   length, 0, 0, NULL);
    else
        tw_descriptor_hand_up(transport, NULL, length, receive->tag, immediate);
    if (receive->context)
        tw_transport_fault(transport, "UCP has given a message to another receive than its own");
    receive->context = NULL;
    tw_pool_put(&transport->receives, &receive->item);
    return true;
}
