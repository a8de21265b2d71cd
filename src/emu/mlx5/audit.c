/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * For --strict: ends a process that posts a WQE which no NIC is known to take.
 *
 * The software NIC would execute each of these. But the firmware's manual is not public, and UCX,
 * which has run on silicon, takes care never to post them.
 */
#include "emu/mlx5/mlx5.h"

#include "softnic/mlx5/wqe.h"

/* Fence modes. */
enum {
    NO_FENCE = 0,
    STRONG_ORDER = 3,
};

static bool offloads_on_dc(void)
{
    for (struct tw_emu_mlx5_srq *srq = tw_emu_object_first(TW_EMU_SRQ); srq;
         srq = tw_emu_object_next(srq)) {
        if (srq->has_dc_parameters)
            return true;
    }
    return false;
}

/*
 * The receiving NIC may come back with the request's key, or with that of its own XRQ and target.
 */
static void audit_send(const struct mlx5_wqe_av *av, struct sn_mlx5_wqe wqe)
{
    const struct {
        __be32 count;
        struct ibv_tmh tmh;
        struct ibv_rvh rvh;
        struct tw_mlx5_ravh ravh;
    } __attribute__((packed)) *request = sn_mlx5_wqe_take(&wqe, sizeof(*request));

    if (request && be32toh(request->count) & MLX5_INLINE_SEG &&
        request->tmh.opcode == IBV_TMH_RNDV && request->ravh.dc_access_key != av->key.dc_key &&
        offloads_on_dc())
        tw_emu_fault("a rendezvous request names another DC key than its receiver's");
}

/* In the order of the bits of tw_emu_mlx5_fabric. */
static const char *const traits[] = {"link layer", "RoCE version", "subnet",
                                     "partition",  "MTU",          "DC version"};

uint32_t tw_emu_mlx5_fabric(void)
{
    const bool is_roce = tw_emu.settings.link == TW_EMU_LINK_ROCE;

    return is_roce | (is_roce && tw_emu_has_quirk(TW_EMU_ROCE_V1)) << 1 |
           (!is_roce && tw_emu_has_quirk(TW_EMU_OTHER_SUBNET)) << 2 |
           (!is_roce && tw_emu_has_quirk(TW_EMU_LIMITED_PKEY)) << 3 |
           tw_emu_has_quirk(TW_EMU_SMALL_MTU) << 4 |
           (tw_emu.settings.model == TW_EMU_CONNECTX_4) << 5;
}

/* A real fabric would lose the packets. Only a GRH takes them to another subnet. */
static void audit_destination(const struct mlx5_wqe_av *av)
{
    const bool has_grh = tw_mlx5_av_is_extended(av) && be32toh(av->grh_gid_fl) & 1u << 30;
    const uint16_t lid = tw_emu_port_is_ethernet() && tw_mlx5_av_is_extended(av)
                             ? sn_gid_lid(av->rgid)
                             : be16toh(av->rlid);
    struct sn_peer *peer =
        sn_peer_get(tw_emu.port, sn_address_node(lid, be32toh(av->dqp_dct)), &(struct tw_error){0});

    if (!peer)
        return;

    const uint32_t differences =
        (peer->inbox.header->fabric ^ tw_emu_mlx5_fabric()) & ~(has_grh << 2);

    if (differences)
        tw_emu_fault("a DC initiator sends to a port with another %s",
                     traits[__builtin_ctz(differences) % TW_COUNT(traits)]);
    sn_peer_put(peer);
}

static void audit_initiator(const struct tw_emu_mlx5_qp *qp, struct sn_mlx5_wqe wqe)
{
    const uint8_t opcode = sn_mlx5_wqe_opcode(&wqe);
    const unsigned fence = wqe.ctrl->fm_ce_se >> 5;
    const struct mlx5_wqe_av *av = sn_mlx5_wqe_take_av(&wqe);

    if (tw_emu_has_quirk(TW_EMU_ADAPTIVE_ROUTING) && opcode == MLX5_OPCODE_RDMA_WRITE &&
        fence != NO_FENCE && fence != STRONG_ORDER)
        tw_emu_fault("fence mode %u does not order writes under adaptive routing", fence);
    if ((opcode == MLX5_OPCODE_ATOMIC_MASKED_CS || opcode == MLX5_OPCODE_ATOMIC_MASKED_FA) &&
        qp->atomic_mode < 3)
        tw_emu_fault("DC initiator %#x has a masked atomic, but atomic_mode %u", qp->base.number,
                     qp->atomic_mode);
    if (opcode == MLX5_OPCODE_NOP && fence == NO_FENCE)
        tw_emu_fault("DC initiator %#x has a NOP without a fence", qp->base.number);
    if (av && !tw_mlx5_av_is_extended(av) && !tw_emu_has(TW_EMU_COMPACT_AV))
        tw_emu_fault("DC initiator %#x has a compact address vector", qp->base.number);
    if (av && tw_emu_has_quirk(TW_EMU_LOSSLESS_CLASS) && tw_emu_port_is_ethernet() &&
        tw_mlx5_av_is_extended(av) && av->tclass >> 2 != TW_EMU_TRAFFIC_CLASS >> 2)
        tw_emu_fault("traffic class %u is lossy on this fabric", av->tclass);
    if (av)
        audit_destination(av);
    if (av && opcode == MLX5_OPCODE_SEND)
        audit_send(av, wqe);
}

static void audit_append(const struct sn_taglist *list, const struct tw_mlx5_list_wqe *wqe)
{
    for (uint32_t slot = 0; sn_mlx5_segment_length(&wqe->data) > 0 && slot < list->slots; slot++) {
        const struct sn_tag *entry = &list->tags[slot];

        if (sn_tag_phase(entry->state) != SN_TAG_FREE && entry->address == be64toh(wqe->data.addr))
            tw_emu_fault("the buffer at %#" PRIx64 " is in the tag list twice", entry->address);
    }
}

static bool wakes_own_entry(const struct sn_mlx5_rq *rq, const struct tw_mlx5_list_wqe *wqe)
{
    const uint64_t state = rq->list.tags[be16toh(wqe->tm.index) % rq->list.slots].state;

    return sn_tag_phase(state) == SN_TAG_POSTED &&
           sn_tag_order(state) >= rq->list.header->active_below &&
           be16toh(wqe->tm.sw_cnt) == rq->unexpected && !(wqe->tm.flags & TW_MLX5_LIST_WANT_CQE);
}

static void audit_list(const struct sn_mlx5_rq *rq, const struct tw_mlx5_list_wqe *wqe)
{
    tw_container_of(rq->attr.cq, struct tw_emu_mlx5_cq, model)->last_reported =
        be16toh(wqe->tm.sw_cnt);
    if (tw_emu_has_quirk(TW_EMU_OTHER_PHASE_RULE) && wqe->tm.opcode == TW_MLX5_LIST_REMOVE &&
        wakes_own_entry(rq, wqe))
        tw_emu_fault("a REMOVE wakes its own entry, and would not learn of a match");
    if (wqe->tm.opcode == TW_MLX5_LIST_APPEND)
        audit_append(&rq->list, wqe);
}

void tw_emu_mlx5_audit(const struct tw_emu_mlx5_qp *qp, uint16_t block)
{
    const struct tw_emu_mlx5_srq *srq = (const struct tw_emu_mlx5_srq *)qp->base.srq;
    struct sn_mlx5_wqe_copy copy = {0};
    const struct sn_mlx5_wqe wqe = sn_mlx5_qp_fetch(&qp->model, block, &copy);

    tw_emu_record(tw_emu_mlx5_qp_kind(qp), "WQE",
                  &(struct iovec){(void *)wqe.ctrl, wqe.end - (const uint8_t *)wqe.ctrl}, 1);
    if (!tw_emu.settings.strict)
        return;
    if (qp->model.attr.type == SN_MLX5_DCI)
        audit_initiator(qp, wqe);
    else if (srq && srq->is_for_dc && sn_mlx5_wqe_opcode(&wqe) == MLX5_OPCODE_TAG_MATCHING)
        audit_list(&srq->model, (const void *)wqe.ctrl);
}
