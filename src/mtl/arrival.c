/* SPDX-License-Identifier: BSD-3-Clause */
/* The iface's callbacks for messages that meet none of its receives. */
#include "mtl/arrival.h"

#include "base/copy.h"
#include "mtl/held.h"
#include "mtl/receive.h"

/* The transport cannot take a message back, and a job that has lost one must not go on. */
TW_INLINE struct tw_mtl_message *arrival_keep(uct_tag_t tag, const void *data, size_t size)
{
    struct tw_mtl_message *message = tw_mtl_unexpected_add(&tw_mtl.unexpected, tag, size);

    if (tw_unlikely(!message)) {
        tw_mtl_fail("out of memory for messages that no receive has asked for yet");
        ompi_rte_abort(EXIT_FAILURE, NULL);
    }
    tw_copy(message->data, data, size);
    return message;
}

ucs_status_t tw_mtl_arrival_on_eager(void *argument TW_UNUSED, void *data, size_t length,
                                     unsigned flags TW_UNUSED, uct_tag_t tag, uint64_t immediate,
                                     void **context TW_UNUSED)
{
    struct tw_mtl_request *held = tw_mtl_held_take(tag);

    if (held)
        tw_mtl_receive_eager(held, tag, immediate, data, length);
    else
        arrival_keep(tag, data, length)->send_id = immediate;
    return UCS_OK;
}

/* An offloaded rendezvous has the send's id as its header. A software one has a whole offer. */
ucs_status_t tw_mtl_arrival_on_rndv(void *argument TW_UNUSED, unsigned flags TW_UNUSED,
                                    uint64_t tag, const void *header, unsigned header_length,
                                    uint64_t address, size_t length, const void *packed_key)
{
    struct tw_mtl_offer offer = {.address = address, .length = length};

    memcpy(&offer, header, tw_min(header_length, sizeof(offer)));
    if (address)
        memcpy(offer.packed_key, packed_key, TW_MTL_KEY_SIZE);

    struct tw_mtl_request *held = tw_mtl_held_take(tag);

    if (held) {
        tw_mtl_receive_offer(held, tag, &offer);
        return UCS_OK;
    }

    struct tw_mtl_message *message = arrival_keep(tag, &offer, sizeof(offer));

    message->is_offer = true;
    message->length = offer.length;
    return UCS_OK;
}
