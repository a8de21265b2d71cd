/* SPDX-License-Identifier: BSD-3-Clause */
/* Fills the entries that senders have taken and could not fill. */

#include "softnic/handover.h"

#include "softnic/request.h"
#include "softnic/rndv.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>

/* The read of a rendezvous that is at the head of a lane. */
struct sn_handover {
    struct sn_peer *source;
    struct sn_cursor cursor;
};

void sn_handover_end(struct sn_inbound *inbound)
{
    struct sn_handover *handover = inbound->handover;

    if (!handover)
        return;
    sn_request_abort(&handover->source->link, &handover->cursor);
    sn_peer_put(handover->source);
    free(handover);
    inbound->handover = NULL;
}

static enum sn_status fetch(struct sn_port *port, struct sn_handover **at,
                            const struct sn_packet *packet, const uint8_t *data,
                            struct iovec buffer)
{
    struct tw_error error;
    struct sn_rndv rndv;

    if (!sn_rndv_parse(&rndv, sn_port_target(port, packet->target), packet, data, packet->length) ||
        rndv.length != buffer.iov_len)
        return SN_REMOTE_INVALID;
    if (!*at) {
        struct sn_peer *source = sn_peer_get(port, rndv.node, &error);

        if (!source)
            return error.code == ENOMEM ? SN_AGAIN : SN_UNREACHABLE;
        if (!(*at = malloc(sizeof(**at)))) {
            sn_peer_put(source);
            return SN_AGAIN;
        }
        **at = (struct sn_handover){.source = source};
    }
    const struct sn_request request = sn_rndv_read(&rndv, port->node, &buffer);

    return sn_request_execute(&(*at)->source->link, &request, &(*at)->cursor);
}

static enum sn_status fill(struct sn_port *port, struct sn_inbound *inbound,
                           const struct sn_packet *packet, const uint8_t *data,
                           const struct sn_match *match)
{
    const struct sn_taglist *list = &port->shared_list;
    const struct sn_tag *entry = &list->tags[match->slot];
    void *buffer = sn_memory_resolve(port->memory, entry->lkey, list->header->pd, entry->address,
                                     match->length, IBV_ACCESS_LOCAL_WRITE);

    if (!buffer || match->length > entry->length)
        return SN_LOCAL_PROTECTION;
    if (match->tmh.opcode == IBV_TMH_RNDV)
        return fetch(port, &inbound->handover, packet, data, (struct iovec){buffer, match->length});
    if (packet->length != sizeof(match->tmh) + match->length)
        return SN_REMOTE_INVALID;
    memcpy(buffer, data + sizeof(match->tmh), match->length);
    return SN_OK;
}

enum sn_status sn_handover_take(struct sn_port *port, struct sn_inbound *inbound,
                                const struct sn_packet *packet, const uint8_t *data)
{
    const struct sn_taglist *list = &port->shared_list;
    const uint32_t slot = be32toh(packet->immediate);

    if (slot >= list->slots || list->matches[slot].slot != slot ||
        sn_tag_phase(atomic_load(&list->tags[slot].state)) != SN_TAG_FILLED)
        return SN_REMOTE_INVALID;

    const enum sn_status status = fill(port, inbound, packet, data, &list->matches[slot]);

    if (status == SN_AGAIN) {
        port->cannot_sleep = true;
        return status;
    }
    sn_handover_end(inbound);
    list->matches[slot].status = status;
    port->model->report_filled(port, slot);
    return status;
}
