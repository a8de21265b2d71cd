/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Has UCP acknowledge a synchronous message whose receive ends in an error.
 *
 * UCP acknowledges only what it receives, so it gets an empty message in two fragments. It matches
 * that by the first fragment's tag, and names the last one's in the acknowledgement. So the message
 * can go to a receive made for it, and still release the real sender.
 */

#include "proto/receive.h"

/* In Open MPI this is the tag -1, and in MPICH no communicator's context. */
#define TAG_THAT_MPI_NEVER_RECEIVES UINT64_MAX

void tw_transport_set_discard(struct tw_transport *transport, void (*discard)(void *, uct_tag_t),
                              void *argument)
{
    transport->callbacks.discard = discard;
    transport->callbacks.discard_argument = argument;
}

TW_COLD void tw_acknowledge(struct tw_transport *transport, uct_tag_t tag, uint64_t immediate)
{
    const struct tw_callbacks *callbacks = &transport->callbacks;
    void *message = NULL;
    char nothing = 0;

    callbacks->unexpected_eager(callbacks->unexpected_eager_argument, &nothing, 0,
                                UCT_CB_PARAM_FLAG_FIRST | UCT_CB_PARAM_FLAG_MORE,
                                TAG_THAT_MPI_NEVER_RECEIVES, 0, &message);
    if (!message) {
        tw_transport_fault(transport, "UCP has no memory to acknowledge a synchronous message");
        return;
    }
    callbacks->unexpected_eager(callbacks->unexpected_eager_argument, &nothing, 0, 0, tag,
                                immediate, &message);
    callbacks->discard(callbacks->discard_argument, TAG_THAT_MPI_NEVER_RECEIVES);
}
