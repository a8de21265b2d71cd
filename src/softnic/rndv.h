/* SPDX-License-Identifier: BSD-3-Clause */
/* What the NIC reads out of a tagged message, on the target's side or the sender's. */
#pragma once

#include "hw/mlx5/format.h"
#include "softnic/fin.h"
#include "softnic/request.h"

#include <string.h>

struct sn_rndv {
    uint64_t address;
    uint32_t rkey;
    uint32_t length;
    uint32_t node; /* the sender's, where fin.target takes the read and the FIN */
    bool is_dynamic;
    uint64_t access_key;
    struct sn_fin fin;
};

/* False if the request is not one that the NIC can finish. TARGET is the QP that it came to. */
bool sn_rndv_parse(struct sn_rndv *rndv, const struct sn_target *target,
                   const struct sn_packet *packet, const void *data, uint32_t length);

/* Whether the sender's QP would admit the read. */
bool sn_rndv_is_admitted(const struct sn_rndv *rndv, const struct sn_target *sender);

/* The read that ends the rendezvous. It points at RNDV and BUFFER. */
static inline struct sn_request sn_rndv_read(const struct sn_rndv *rndv, uint32_t reader_node,
                                             const struct iovec *buffer)
{
    return (struct sn_request){
        .kind = SN_OP_READ,
        .target = rndv->fin.target,
        .source_node = reader_node,
        .length = rndv->length,
        .local = {buffer, 1},
        .rkey = rndv->rkey,
        .address = rndv->address,
        .fin = &rndv->fin,
    };
}

static inline bool sn_is_tagged(const uint8_t *data, uint32_t length)
{
    return length >= sizeof(struct ibv_tmh) &&
           (data[0] == IBV_TMH_EAGER || data[0] == IBV_TMH_RNDV);
}

TW_INLINE void sn_match_init(struct sn_match *match, const struct sn_packet *packet,
                             const void *headers, uint32_t payload_length, uint16_t slot)
{
    memcpy(&match->tmh, headers, sizeof(match->tmh));
    match->immediate = packet->immediate;
    match->length = payload_length;
    match->source_node = packet->source_node;
    match->target = packet->target;
    match->source_qp = packet->source_qp;
    match->slot = slot;
    match->kind = packet->kind;
}
