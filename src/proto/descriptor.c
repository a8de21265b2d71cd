/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Unexpected messages with an immediate value, in buffers that the user may keep.
 *
 * UCP puts a header of its own before such a message. Given no headroom, it copies the message to
 * its stack, and aborts on one above 1200 bytes.
 */

#include "base/copy.h"
#include "proto/state.h"

/* An item is the pool's header, the owner's address, the user's headroom, and the data. */
#define DESCRIPTOR_OFFSET (sizeof(struct tw_pool_item) + sizeof(uct_recv_desc_t *))

static void release(uct_recv_desc_t *owner, void *descriptor)
{
    struct tw_transport *transport = tw_container_of(owner, struct tw_transport, descriptor_owner);

    tw_pool_put(&transport->descriptors,
                (struct tw_pool_item *)((char *)descriptor - DESCRIPTOR_OFFSET));
}

void tw_descriptors_init(struct tw_transport *transport)
{
    transport->descriptor_owner.cb = release;
    tw_pool_init(&transport->descriptors,
                 DESCRIPTOR_OFFSET + transport->callbacks.rx_headroom + transport->max_payload,
                 NULL);
}

TW_NOINLINE void tw_descriptor_hand_up(struct tw_transport *transport, const void *data,
                                       size_t length, uct_tag_t tag, uint64_t immediate)
{
    const struct tw_callbacks *callbacks = &transport->callbacks;
    char *item = length <= transport->max_payload ? tw_pool_get(&transport->descriptors) : NULL;
    void *context = NULL;

    if (!item) {
        tw_transport_fault(transport, "there is no buffer for an unexpected message");
        return;
    }
    char *descriptor = item + DESCRIPTOR_OFFSET;
    char *copy = descriptor + callbacks->rx_headroom;

    uct_recv_desc(descriptor) = &transport->descriptor_owner;
    if (data)
        tw_copy(copy, data, length);
    if (callbacks->unexpected_eager(callbacks->unexpected_eager_argument, copy, length,
                                    UCT_CB_PARAM_FLAG_FIRST | UCT_CB_PARAM_FLAG_DESC, tag,
                                    immediate, &context) != UCS_INPROGRESS)
        release(&transport->descriptor_owner, descriptor);
}
