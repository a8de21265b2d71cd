/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a rendezvous request. */

#include "softnic/rndv.h"

#include <infiniband/verbs.h>

bool sn_rndv_parse(struct sn_rndv *rndv, const struct sn_target *target,
                   const struct sn_packet *packet, const void *data, uint32_t length)
{
    struct {
        struct ibv_tmh tmh;
        struct ibv_rvh rvh;
        struct tw_mlx5_ravh ravh;
    } headers;
    const bool is_dynamic = atomic_load(&target->service) == SN_SERVICE_DYNAMIC;
    const size_t size = sizeof(headers) - (is_dynamic ? 0 : sizeof(headers.ravh));

    if (length < size || length > TW_MLX5_MAX_RNDV_REQUEST)
        return false;
    memcpy(&headers, data, size);
    *rndv = (struct sn_rndv){
        .address = be64toh(headers.rvh.va),
        .rkey = be32toh(headers.rvh.rkey),
        .length = be32toh(headers.rvh.len),
        .node = packet->source_node,
        .is_dynamic = is_dynamic,
    };
    sn_fin_init(&rndv->fin, &headers, packet->source_qp % SN_MAX_QPS, packet->target);
    if (is_dynamic) {
        const uint32_t number = be32toh(headers.ravh.sl_dct) & TW_MLX5_QPN_MASK;

        rndv->node = sn_address_node(sn_node_lid(packet->source_node), number);
        rndv->fin.target = sn_qpn_index(number);
        rndv->access_key = target->rndv_key ?: be64toh(headers.ravh.dc_access_key);
    }
    return rndv->length <= SN_MAX_MESSAGE;
}

bool sn_rndv_is_admitted(const struct sn_rndv *rndv, const struct sn_target *sender)
{
    const enum sn_service service = atomic_load(&sender->service);

    if (!(sender->access & IBV_ACCESS_REMOTE_READ))
        return false;
    return rndv->is_dynamic ? service == SN_SERVICE_DYNAMIC && sender->key == rndv->access_key
                            : service == SN_SERVICE_CONNECTED;
}
