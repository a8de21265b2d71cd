/* SPDX-License-Identifier: BSD-3-Clause */
/* Compares two ports' fabrics. */

#include "device/fabric.h"

#include <endian.h>
#include <errno.h>

int tw_fabric_check(const struct tw_fabric *own, const struct tw_fabric *peer,
                    struct tw_error *error)
{
    static const char *const links[] = {"InfiniBand", "RoCE v1", "RoCE v2 on IPv4",
                                        "RoCE v2 on IPv6"};
    const unsigned own_pkey = be16toh(own->pkey), peer_pkey = be16toh(peer->pkey);

    if (own->link != peer->link)
        return tw_fail(error, EHOSTUNREACH, "the peer's port uses %s and this one %s",
                       links[peer->link % 4], links[own->link]);
    if (own->subnet && peer->subnet && own->subnet != peer->subnet)
        return tw_fail(error, EHOSTUNREACH,
                       "the peer's port is on another subnet; name ports of one subnet in "
                       "UCX_TAGWIRE_DEVICE, or route by GID with UCX_TAGWIRE_GID_INDEX");
    if (own_pkey &&
        ((own_pkey ^ peer_pkey) & ~TW_PKEY_FULL || !((own_pkey | peer_pkey) & TW_PKEY_FULL)))
        return tw_fail(error, EHOSTUNREACH,
                       "the peer's port has partition key %#x and this one %#x; set "
                       "UCX_TAGWIRE_PKEY to a partition of both, with one a full member",
                       peer_pkey, own_pkey);
    if (own->mtu != peer->mtu)
        return tw_fail(error, EHOSTUNREACH, "the peer's port has an MTU of %u and this one of %u",
                       128u << peer->mtu % 8, 128u << own->mtu);
    if (own->dc_version != peer->dc_version)
        return tw_fail(error, EHOSTUNREACH,
                       "the peer's NIC has DC version %u and this one version %u; a ConnectX-4 "
                       "cannot talk to later models",
                       peer->dc_version, own->dc_version);
    return 0;
}
