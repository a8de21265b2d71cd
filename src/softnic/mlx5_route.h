/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the QP that a WQE addresses, and makes its checks for it. */
#pragma once

#include "softnic/mlx5_model.h"

TW_INLINE uint64_t sn_mlx5_destination(uint16_t lid, uint32_t qpn)
{
    return UINT64_C(1) << 48 | (uint64_t)lid << 32 | qpn;
}

TW_INLINE bool sn_mlx5_is_admitted(const struct sn_mlx5_qp *qp, uint32_t qpn, uint64_t key)
{
    const struct sn_target *target = &qp->link->header->targets[sn_qpn_index(qpn)];
    const enum sn_service service = atomic_load_explicit(&target->service, memory_order_acquire);

    if (qp->attr.type == SN_MLX5_RC)
        return service == SN_SERVICE_CONNECTED;
    return service == (qp->attr.type == SN_MLX5_DCI ? SN_SERVICE_DYNAMIC : SN_SERVICE_DATAGRAM) &&
           target->key == key;
}

/* With SN_OK, qp->link leads there. */
TW_INLINE enum sn_status sn_mlx5_route(struct sn_mlx5_qp *qp, uint16_t lid, uint32_t qpn,
                                       uint64_t key)
{
    if (tw_likely(qp->destination == sn_mlx5_destination(lid, qpn) &&
                  sn_mlx5_is_admitted(qp, qpn, key)))
        return SN_OK;
    return sn_mlx5_route_slow(qp, lid, qpn, key);
}
