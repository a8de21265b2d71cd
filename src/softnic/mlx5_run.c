/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Receives a run of small eager messages: those in adjacent cells, of one length and one sender.
 *
 * What they have in common is checked once, and their CQEs come from one pattern. The run ends
 * before the first message that is in any way unusual; sn_mlx5_receive alone knows how to wait or
 * to fail.
 */

#include "softnic/mlx5_cqe.h"
#include "softnic/mlx5_wqe.h"

typedef __be64 word_pair __attribute__((vector_size(16), aligned(8)));

struct run {
    const struct sn_packet *packet;
    const struct sn_packet *end;
    uint64_t description; /* each packet's stamp, kind, length and QPs */
    uint32_t source_node;
    uint32_t length;
    struct mlx5_cqe64 *cqe;
    __be64 last_word; /* of each CQE: the QP's number and op_own */
};

/* Hands the CQE to software. False if no further message belongs to the run. */
TW_INLINE bool publish_and_advance(struct run *run, __be64 last_word)
{
    __atomic_store_n((__be64 *)&run->cqe->sop_drop_qpn, last_word, __ATOMIC_RELEASE);
    __builtin_prefetch(++run->cqe + 4, 1);

    const struct sn_packet *next = ++run->packet;

    __builtin_prefetch(next + 8);

    return next != run->end &&
           __atomic_load_n((const uint64_t *)next, __ATOMIC_ACQUIRE) == run->description &&
           next->source_node == run->source_node && next->bytes[0] == IBV_TMH_EAGER;
}

/* From srqn_uidx to byte_cnt. */
TW_INLINE word_pair outcome(const struct sn_mlx5_qp *qp, uint8_t event, uint32_t length)
{
    return (word_pair){
        htobe64((uint64_t)qp->attr.user_index << 32),
        htobe64((uint64_t)TW_MLX5_APP_TAG_MATCHING << 56 | (uint64_t)event << 48 | length)};
}

/* The 16 bytes after the header, which have slid and flags_rqpn. */
TW_INLINE word_pair source(const struct sn_packet *packet)
{
    return (word_pair){
        htobe64(sn_node_lid(packet->source_node)),
        htobe64((uint64_t)sn_node_qpn(packet->source_node, packet->source_qp) << 32)};
}

TW_INLINE void write_cqe(const struct run *run, word_pair second, word_pair third)
{
    word_pair *pairs = (word_pair *)run->cqe;

    pairs[0] = *(const word_pair *)run->packet->bytes;
    pairs[1] = second;
    pairs[2] = third;
    run->cqe->timestamp = 0;
}

TW_INLINE uint64_t tag_of(const struct run *run)
{
    return ((const struct ibv_tmh *)run->packet->bytes)->tag;
}

/* The addresses at which a key has been found to admit the run's payloads. */
struct room {
    uint64_t lkey; /* past 32 bits at first */
    uint64_t first;
    uint64_t span;
};

TW_INLINE bool admits(struct room *room, const struct sn_mlx5_rq *rq, const struct sn_tag *entry,
                      uint32_t length)
{
    if (tw_likely(entry->lkey == room->lkey))
        return entry->address - room->first <= room->span;

    const struct sn_region *region = &rq->nic->port.memory->regions[sn_key_index(entry->lkey)];

    if (!sn_region_allows(region, entry->lkey, rq->attr.pd, entry->address, length,
                          IBV_ACCESS_LOCAL_WRITE))
        return false;
    *room = (struct room){entry->lkey, region->address, region->length - length};
    return true;
}

/* Fills the active ENTRY, unless the general code has to say why not. */
TW_INLINE bool fill(const struct run *run, struct room *room, const struct sn_mlx5_rq *rq,
                    struct sn_tag *entry)
{
    const uint32_t length = run->length - sizeof(struct ibv_tmh);

    if (tw_unlikely(sn_tag_phase(atomic_load_explicit(&entry->state, memory_order_relaxed)) !=
                        SN_TAG_POSTED ||
                    length > entry->length || !admits(room, rq, entry, length)))
        return false;
    tw_copy_few((void *)(uintptr_t)entry->address, run->packet->bytes + sizeof(struct ibv_tmh),
                length);
    atomic_store_explicit(&entry->state, SN_TAG_FREE, memory_order_relaxed);
    return true;
}

/* While each message is for the oldest entry, and none is indexed. */
TW_INLINE void match_in_order(struct run *run, const struct sn_mlx5_qp *qp,
                              const struct sn_mlx5_rq *rq)
{
    const word_pair from = source(run->packet);
    const word_pair result =
        outcome(qp, TW_MLX5_TM_CONSUMED_MSG, run->length - sizeof(struct ibv_tmh));
    const uint64_t inactive = sn_tag_state(rq->list.header->active_below, 0, SN_TAG_FREE);
    struct sn_tag *tags = rq->list.tags;
    struct room room = {.lkey = UINT64_MAX};
    size_t slot = tags[rq->list.slots].younger;

    /* The entry that closes the ring is never posted. */
    for (bool more = true; more;) {
        struct sn_tag *entry = &tags[slot];

        if (!sn_tag_matches(entry, tag_of(run)) ||
            atomic_load_explicit(&entry->state, memory_order_relaxed) >= inactive ||
            !fill(run, &room, rq, entry))
            break;
        entry->place = SN_TAG_UNLISTED;
        write_cqe(run, from, result);
        run->cqe->app_info = htobe16(slot);
        slot = entry->younger;
        more = publish_and_advance(run, run->last_word);
    }
    tags[rq->list.slots].younger = slot;
    tags[slot].older = rq->list.slots;
}

TW_INLINE bool land_matched(struct run *run, struct room *room, const struct sn_mlx5_qp *qp,
                            struct sn_mlx5_rq *rq, uint16_t slot)
{
    if (!fill(run, room, rq, &rq->list.tags[slot]))
        return false;
    sn_taglist_unlist(&rq->list, slot);
    rq->nic->counters.matches++;
    write_cqe(run, source(run->packet),
              outcome(qp, TW_MLX5_TM_CONSUMED_MSG, run->length - sizeof(struct ibv_tmh)));
    run->cqe->app_info = htobe16(slot);
    return publish_and_advance(run, run->last_word);
}

/* The whole message goes into the CQE of a receive WQE. */
TW_INLINE bool land_unmatched(struct run *run, const struct sn_mlx5_qp *qp, struct sn_mlx5_rq *rq)
{
    uint16_t counter = 0;

    if (run->length > sizeof(struct mlx5_cqe64) / 2 || !sn_mlx5_rq_take(rq, &counter))
        return false;
    rq->unexpected++;
    rq->nic->counters.unexpected++;
    write_cqe(run, ((const word_pair *)run->packet->bytes)[1],
              outcome(qp, TW_MLX5_TM_UNEXPECTED, run->length));
    return publish_and_advance(run, run->last_word |
                                        htobe64((uint32_t)counter << 16 | MLX5_INLINE_SCATTER_32));
}

TW_INLINE void match_by_index(struct run *run, const struct sn_mlx5_qp *qp, struct sn_mlx5_rq *rq)
{
    struct room room = {.lkey = UINT64_MAX};
    uint16_t slot;

    do
        slot = sn_taglist_find(&rq->list, tag_of(run));
    while (slot == SN_NO_SLOT ? land_unmatched(run, qp, rq)
                              : land_matched(run, &room, qp, rq, slot));
}

TW_FLATTEN unsigned sn_mlx5_receive_run(struct sn_port *port, const struct sn_packet *first,
                                        unsigned most)
{
    const struct sn_mlx5_qp *qp = sn_qp_find(&sn_mlx5_of(port)->qps, first->target);
    const uint32_t length = first->length;

    if (tw_unlikely(first->bytes[0] != IBV_TMH_EAGER || length < sizeof(struct ibv_tmh) ||
                    length > SN_PACKET_INLINE || !qp || !(qp->quick & SN_MLX5_QUICK_RECEIVE)))
        return 0;

    struct sn_mlx5_rq *rq = qp->attr.rq;
    struct sn_mlx5_cq *cq = rq->attr.cq;
    const uint32_t index = cq->produced & (cq->attr.depth - 1);

    if (tw_unlikely(!sn_is_before(cq->produced, cq->room_until) || cq->arming != SN_MLX5_UNARMED))
        return 0;

    struct run run = {
        .packet = first,
        .end = first + tw_min(most, tw_min(cq->room_until - cq->produced, cq->attr.depth - index)),
        .description = *(const uint64_t *)first,
        .source_node = first->source_node,
        .length = length,
        .cqe = (struct mlx5_cqe64 *)cq->attr.ring + index,
        .last_word = htobe64((uint64_t)qp->qpn << 32 | MLX5_CQE_RESP_SEND << 4 |
                             !!(cq->produced & cq->attr.depth)),
    };

    if (rq->list.header->mask_count == 0 &&
        rq->list.tags[rq->list.slots].younger != rq->list.slots) {
        match_in_order(&run, qp, rq);
        rq->nic->counters.matches += run.packet - first;
    }
    if (run.packet == first)
        match_by_index(&run, qp, rq);
    cq->produced += run.packet - first;
    return run.packet - first;
}
