/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Unexpected messages in buffers that the user may keep.
 *
 * UCP puts a header of its own before a message with an immediate value. Given no headroom, it
 * copies the message to its stack, and aborts on one above 1200 bytes.
 *
 * For the first other message of 1 KiB or more that it has to keep, UCP touches 128 pages. On a
 * host with many ranks, those messages therefore get descriptors too.
 */

#include "base/copy.h"
#include "proto/state.h"

/* An item is the pool's header, the owner's address, the user's headroom, and the data. */
#define DESCRIPTOR_OFFSET (sizeof(struct tw_pool_item) + sizeof(uct_recv_desc_t *))

#define UCP_LONGEST_SMALL 1023
#define SHORT_PAYLOAD     2048

static void release(uct_recv_desc_t *owner, void *descriptor)
{
    tw_pool_put(&tw_container_of(owner, struct tw_descriptors, owner)->pool,
                (struct tw_pool_item *)((char *)descriptor - DESCRIPTOR_OFFSET));
}

void tw_descriptors_init(struct tw_transport *transport)
{
    const size_t lead = DESCRIPTOR_OFFSET + transport->callbacks.rx_headroom;
    const bool spares_pages =
        transport->callbacks.consumer_is_ucp && transport->device->capabilities.has_many_peers;

    if (transport->callbacks.unexpected_eager)
        transport->lends_below = spares_pages ? UCP_LONGEST_SMALL + 1 : UINT32_MAX;
    transport->short_descriptors.owner.cb = transport->long_descriptors.owner.cb = release;
    tw_pool_init(&transport->short_descriptors.pool, lead + SHORT_PAYLOAD, NULL);
    tw_pool_init(&transport->long_descriptors.pool, lead + transport->max_payload, NULL);
}

void tw_descriptors_destroy(struct tw_transport *transport)
{
    tw_pool_destroy(&transport->short_descriptors.pool);
    tw_pool_destroy(&transport->long_descriptors.pool);
}

TW_NOINLINE void tw_descriptor_hand_up(struct tw_transport *transport, const void *data,
                                       size_t length, uct_tag_t tag, uint64_t immediate)
{
    const struct tw_callbacks *callbacks = &transport->callbacks;
    struct tw_descriptors *descriptors =
        length <= SHORT_PAYLOAD ? &transport->short_descriptors : &transport->long_descriptors;
    char *item = length <= transport->max_payload ? tw_pool_get(&descriptors->pool) : NULL;
    void *context = NULL;

    if (!item) {
        tw_transport_fault(transport, "there is no buffer for an unexpected message");
        return;
    }
    char *descriptor = item + DESCRIPTOR_OFFSET;
    char *copy = descriptor + callbacks->rx_headroom;

    uct_recv_desc(descriptor) = &descriptors->owner;
    if (data)
        tw_copy(copy, data, length);
    if (callbacks->unexpected_eager(callbacks->unexpected_eager_argument, copy, length,
                                    UCT_CB_PARAM_FLAG_FIRST | UCT_CB_PARAM_FLAG_DESC, tag,
                                    immediate, &context) != UCS_INPROGRESS)
        release(&descriptors->owner, descriptor);
}
