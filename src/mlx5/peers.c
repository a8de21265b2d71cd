/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds or makes the one peer object for a DC address. */

#include "mlx5/port.h"

#include "base/allocate.h"

#include <errno.h>
#include <ucs/datastruct/khash.h>

/* Real NICs share one key, and each numbers its own targets, so the whole address counts. */
static khint_t hash_peer(const struct tw_dc_peer *peer)
{
    const struct tw_dc_address *address = &peer->address;

    return be32toh(address->number) * 31 + be16toh(address->location.lid) +
           kh_int64_hash_func(be64toh(address->location.gid.global.interface_id) ^
                              be64toh(address->access_key));
}

#define same_peer(a, b) (memcmp(&(a)->address, &(b)->address, sizeof((a)->address)) == 0)

/* NOLINTNEXTLINE(clang-analyzer-core.*,bugprone-*) */
KHASH_INIT(peers, struct tw_dc_peer *, char, 0, hash_peer, same_peer)

struct tw_mlx5_peers {
    khash_t(peers) set;
    khint_t sweep_at; /* the size at which unused peers are next looked at */
};

#define FIRST_SWEEP 64

/* Frees the peers that are kept only for their credits: ALL, or those that have gone. */
static void free_unused(struct tw_mlx5_port *port, bool all)
{
    khash_t(peers) *set = &port->peers->set;

    for (khint_t at = kh_begin(set); at != kh_end(set); at++) {
        struct tw_dc_peer *peer = kh_exist(set, at) ? kh_key(set, at) : NULL;

        if (peer && peer->base.references == 0 &&
            (all || port->context->ops->has_gone(port->context, &peer->av))) {
            kh_del(peers, set, at);
            free(peer);
        }
    }
    port->peers->sweep_at = 2 * kh_size(set);
}

int tw_mlx5_peers_create(struct tw_mlx5_port *port, struct tw_error *error)
{
    port->peers = tw_allocate(sizeof(*port->peers), error);
    return port->peers ? 0 : -1;
}

void tw_mlx5_peers_destroy(struct tw_mlx5_port *port)
{
    free_unused(port, true);
    kh_destroy_inplace(peers, &port->peers->set);
    free(port->peers);
    tw_dc_directory_destroy(&port->directory);
}

static struct tw_peer *create(struct tw_mlx5_port *port, struct tw_dc_peer *draft,
                              struct tw_error *error)
{
    const uint32_t number = be32toh(draft->address.number) & TW_MLX5_QPN_MASK;
    const struct tw_mlx5_location location = draft->address.location;
    int added = -1;

    if (port->context->ops->route(port->context, &location, number, &draft->av, error))
        return NULL;
    draft->av.key.dc_key = draft->address.access_key;
    draft->av.dqp_dct |=
        htobe32(number | (port->context->av_size > TW_MLX5_AV_COMPACT ? MLX5_EXTENDED_UD_AV : 0));
    draft->base = (struct tw_peer){.port = &port->base, .references = 1};
    draft->credits = port->credits.window;

    struct tw_dc_peer *peer = malloc(sizeof(*peer));
    if (peer) {
        *peer = *draft;
        kh_put(peers, &port->peers->set, peer, &added);
    }
    if (added < 0) {
        tw_error_set_errno(error, "cannot allocate a peer");
        free(peer);
        return NULL;
    }
    return &peer->base;
}

struct tw_peer *tw_mlx5_get_peer(struct tw_port *base, const void *address, struct tw_error *error)
{
    struct tw_mlx5_port *port = tw_mlx5_port_of(base);
    khash_t(peers) *set = &port->peers->set;
    struct tw_dc_peer draft = {0};

    memcpy(&draft.address, address, sizeof(draft.address));
    const khint_t at = kh_get(peers, set, &draft);
    if (at != kh_end(set)) {
        if (kh_key(set, at)->base.status == UCS_OK)
            return tw_peer_hold(&kh_key(set, at)->base);
        kh_del(peers, set, at); /* its endpoints have failed; a new one starts afresh */
    }
    if (kh_size(set) >= tw_max(port->peers->sweep_at, FIRST_SWEEP))
        free_unused(port, false);
    return create(port, &draft, error);
}

struct tw_peer *tw_mlx5_reply_peer(struct tw_port *base, void *source, const void *return_address,
                                   struct tw_error *error)
{
    const struct tw_mlx5_port *port = tw_mlx5_port_of(base);
    struct tw_mlx5_ravh ravh;

    memcpy(&ravh, return_address, sizeof(ravh));
    const struct tw_dc_address by_lid = {
        .access_key = ravh.dc_access_key,
        .number = ravh.sl_dct & htobe32(TW_MLX5_QPN_MASK),
        .location.lid = (__be16)(uintptr_t)source,
    };
    const struct tw_dc_address *address =
        port->context->routes_by_gid
            ? tw_dc_directory_find(&port->directory, by_lid.number,
                                   tw_container_of(return_address, struct tw_rndv_request, rest))
            : &by_lid;

    if (address)
        return tw_mlx5_get_peer(base, address, error);
    tw_error_set(error, EHOSTUNREACH, "its sender has not announced it");
    return NULL;
}

void tw_mlx5_put_peer(struct tw_peer *base)
{
    struct tw_dc_peer *peer = tw_dc_peer_of(base);
    const struct tw_mlx5_port *port = tw_mlx5_port_of(base->port);
    khash_t(peers) *set = &port->peers->set;

    /* Its messages may still fill the path, so a new endpoint must not get a new window. */
    if (port->context->path_bytes && base->status == UCS_OK && peer->credits < port->credits.window)
        return;

    const khint_t at = kh_get(peers, set, peer);

    if (at != kh_end(set) && kh_key(set, at) == peer)
        kh_del(peers, set, at);
    free(peer);
}

bool tw_mlx5_peer_has_address(struct tw_peer *base, const void *address)
{
    return memcmp(&tw_dc_peer_of(base)->address, address, sizeof(struct tw_dc_address)) == 0;
}
