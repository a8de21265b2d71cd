/* SPDX-License-Identifier: BSD-3-Clause */
/* The address vector that leads from a ConnectX's port to a peer's. */

#include "device/mlx5/verbs.h"

#include <arpa/inet.h>
#include <string.h>

/* A RoCE port has no LID, and a port that routes by LID alone gives no GID. */
static const char *addressing(const struct tw_mlx5_location *location)
{
    const union ibv_gid gid = location->gid;

    if (!location->lid)
        return "RoCE";
    return tw_gid_is_zero(&gid) ? "InfiniBand by LID" : "InfiniBand by GID";
}

int tw_mlx5_verbs_route(struct tw_mlx5_context *base, const struct tw_mlx5_location *to,
                        uint32_t target, struct mlx5_wqe_av *av, struct tw_error *error)
{
    struct tw_verbs_nic *nic = tw_mlx5_verbs_context_of(base)->nic;
    const char *own_way = addressing(&base->location);
    const char *peer_way = addressing(to);
    const union ibv_gid gid = to->gid;

    if (strcmp(own_way, peer_way) != 0)
        return tw_fail(error, EHOSTUNREACH, "the peer's port uses %s and %s uses %s", peer_way,
                       nic->device.name, own_way);

    /* On RoCE this is where the kernel finds the next hop's MAC address. */
    struct ibv_ah_attr path = tw_verbs_port_path(&nic->port, be16toh(to->lid), &gid, target);
    struct mlx5dv_ah exposed = {0};
    struct mlx5dv_obj objects = {.ah = {.in = ibv_create_ah(nic->pd, &path), .out = &exposed}};

    if (!objects.ah.in) {
        char text[INET6_ADDRSTRLEN];

        return tw_fail_errno(error, "%s has no route to LID %u, GID %s", nic->device.name,
                             path.dlid, inet_ntop(AF_INET6, &gid, text, sizeof(text)));
    }
    mlx5dv_init_obj(&objects, MLX5DV_OBJ_AH);
    *av = *exposed.av;
    av->dqp_dct = htobe32(path.sl << TW_MLX5_AV_REVERSE_SL_SHIFT);
    ibv_destroy_ah(objects.ah.in);
    return 0;
}
