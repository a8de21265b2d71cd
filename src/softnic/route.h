/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the QP that a WQE addresses, and makes its checks for it. */
#pragma once

#include "softnic/request.h"

/* Where a QP's last WQE went. It starts zeroed but for the port, and must stay in place. */
struct sn_route {
    struct sn_link *link;
    uint64_t destination; /* its LID and QP number */
    const struct sn_target *target;
    struct sn_peer *peer;
    struct sn_port *port;
    struct sn_cursor cursor; /* of the request on its way */
    uint64_t retry_until;    /* while the remote QP is not yet in RTR */
    struct sn_link own_link; /* for RC, so that a QP that must wait holds up no other */
};

/* Keeps a destination from being 0. It lies between the LID and the QP number. */
#define SN_DESTINATION_SET (1 << 23)

struct sn_destination {
    enum sn_service service; /* that the addressed QP must offer */
    uint16_t lid;
    uint32_t qpn;
    uint64_t key; /* not for RC */
};

enum sn_status sn_route_find_slow(struct sn_route *route, struct sn_destination to);

/* Ends the request on its way, and lets go of the peer. */
void sn_route_forget(struct sn_route *route);

TW_INLINE uint64_t sn_destination_pack(struct sn_destination to)
{
    return (uint64_t)to.qpn << 32 | SN_DESTINATION_SET | to.lid;
}

TW_INLINE bool sn_route_is_admitted(const struct sn_route *route, struct sn_destination to)
{
    const struct sn_target *target = route->target;

    return atomic_load_explicit(&target->service, memory_order_acquire) == to.service &&
           (to.service == SN_SERVICE_CONNECTED || target->key == to.key);
}

/* ADDRESS is the QP number << 32 | the LID. */
TW_INLINE bool sn_route_leads_to(const struct sn_route *route, uint64_t address,
                                 enum sn_service service, uint64_t key)
{
    return route->destination == (address | SN_DESTINATION_SET) &&
           sn_route_is_admitted(route, (struct sn_destination){.service = service, .key = key});
}

/* After SN_OK, route->link leads to the destination. */
TW_INLINE enum sn_status sn_route_find(struct sn_route *route, struct sn_destination to)
{
    return tw_likely(sn_route_leads_to(route, sn_destination_pack(to), to.service, to.key))
               ? SN_OK
               : sn_route_find_slow(route, to);
}
