/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds and compares device addresses. */

#include "uct/address.h"

#include "base/host.h"
#include "port/wire.h"

#include <endian.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static uint32_t namespace_number(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (uint32_t)status.st_ino : 0;
}

/* A host-local device finds its peers' memory by the IPC namespace, and wakes them by the other. */
static uint32_t namespaces(void)
{
    return namespace_number("/proc/self/ns/ipc") * 65599 + namespace_number("/proc/self/ns/net");
}

void tw_device_address_init(struct tw_device_address *address, const struct tw_device *device,
                            bool leaves_neighbours)
{
    *address = (struct tw_device_address){
        .wire_version = TW_WIRE_VERSION,
        .is_host_local = device->capabilities.is_host_local,
        .host = htobe64(tw_host_identity()),
        .family = (uint8_t)device->family,
        .user = htobe32(geteuid()),
        .namespaces = htobe32(namespaces()),
    };
    if (address->is_host_local)
        return;
    if (leaves_neighbours) {
        address->family |= TW_LEAVES_NEIGHBOURS;
        address->host ^= (uint64_t)address->user << 32 | address->namespaces;
    }
    address->fabric = device->fabric;
}

static bool shares_network(const struct tw_device_address *own,
                           const struct tw_device_address *peer)
{
    return own->host == peer->host || (!own->is_host_local && !peer->is_host_local);
}

static unsigned family_of(const struct tw_device_address *address)
{
    return address->family & ~TW_LEAVES_NEIGHBOURS;
}

static const char *kind_name(const struct tw_device_address *address)
{
    return address->is_host_local ? "software" : "hardware";
}

static int check_local_peer(const struct tw_device_address *own,
                            const struct tw_device_address *peer, struct tw_error *error)
{
    if (own->user != peer->user)
        return tw_fail(error, EHOSTUNREACH,
                       "the peer runs as user %u and this process as user %u; a software NIC "
                       "joins the processes of one user",
                       be32toh(peer->user), be32toh(own->user));
    if (own->namespaces != peer->namespaces)
        return tw_fail(error, EHOSTUNREACH,
                       "the peer is in another IPC or network namespace; a software NIC joins "
                       "the processes of one");
    return 0;
}

bool tw_device_address_reaches(const struct tw_device_address *own,
                               const struct tw_device_address *peer)
{
    static atomic_flag has_said = ATOMIC_FLAG_INIT;
    struct tw_error error;

    if (!shares_network(own, peer) ||
        ((own->family & peer->family & TW_LEAVES_NEIGHBOURS) && own->host == peer->host))
        return false;
    if (!own->is_host_local || own->wire_version != peer->wire_version ||
        check_local_peer(own, peer, &error) == 0)
        return true;
    if (!atomic_flag_test_and_set(&has_said))
        fprintf(stderr, "tagwire: leaving a peer to UCX's other transports: %s\n", error.text);
    return false;
}

int tw_device_address_check(const struct tw_device_address *own,
                            const struct tw_device_address *peer, struct tw_error *error)
{
    if (!shares_network(own, peer))
        return tw_fail(error, EHOSTUNREACH,
                       "the peer is on another host, and a software NIC reaches only its own");
    if (own->wire_version != peer->wire_version)
        return tw_fail(error, EHOSTUNREACH,
                       "the peer speaks wire version %u and this process version %u; use one "
                       "release of Tagwire throughout the job",
                       peer->wire_version, own->wire_version);
    if (family_of(own) != family_of(peer) || own->is_host_local != peer->is_host_local)
        return tw_fail(error, EHOSTUNREACH,
                       "the peer uses a %s %s device and this process a %s %s device; set "
                       "UCX_TAGWIRE_DEVICE to one family throughout the job",
                       kind_name(peer), tw_family_name(family_of(peer)), kind_name(own),
                       tw_family_name(family_of(own)));
    return own->is_host_local ? check_local_peer(own, peer, error)
                              : tw_fabric_check(&own->fabric, &peer->fabric, error);
}
