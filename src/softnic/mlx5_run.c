/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Receives a run of eager messages: one of any length, or small ones of one length and one sender.
 *
 * What they have in common is checked once, and their CQEs come from one pattern. The run ends
 * before the first message that is in any way unusual; sn_mlx5_receive alone knows how to wait or
 * to fail.
 */

#include "softnic/mlx5_cqe.h"
#include "softnic/mlx5_wqe.h"

typedef __be64 word_pair __attribute__((vector_size(16), aligned(1)));

/* A constant in each of the functions at the end, for which the compiler drops the other cases. */
enum shape {
    SHAPE_SMALL,
    SHAPE_LONG,
    SHAPE_SEVERAL,
};

struct run {
    enum shape shape;
    const struct sn_packet *packet;
    const struct sn_packet *end;
    const uint8_t *long_data;
    uint64_t first_word; /* of each packet */
    uint32_t source_node;
    uint32_t length;
    const struct sn_mlx5_qp *qp;
    struct sn_mlx5_rq *rq;
    struct mlx5_cqe64 *cqe;
    __be64 last_word; /* of each CQE, but for the opcode: the QP's number and the owner bit */

    /* The addresses at which a key has been found to admit a payload. */
    uint64_t lkey;
    uint64_t lowest;
    uint64_t span;
};

TW_INLINE uint32_t payload_length(const struct run *run)
{
    return run->length - sizeof(struct ibv_tmh);
}

TW_INLINE const uint8_t *data_of(const struct run *run)
{
    return run->shape == SHAPE_LONG ? run->long_data : run->packet->bytes;
}

TW_INLINE uint64_t tag_of(const struct run *run)
{
    return ((const struct ibv_tmh *)data_of(run))->tag;
}

/* False if no further message belongs to the run. */
TW_INLINE bool advance(struct run *run)
{
    const struct sn_packet *next = ++run->packet;

    if (run->shape != SHAPE_SEVERAL)
        return false;
    __builtin_prefetch(next + 8);
    return tw_likely(next != run->end) &&
           tw_likely(__atomic_load_n((const uint64_t *)next, __ATOMIC_ACQUIRE) ==
                     run->first_word) &&
           tw_likely(next->source_node == run->source_node) &&
           tw_likely(next->bytes[0] == IBV_TMH_EAGER);
}

/* The 16 bytes of a CQE that have slid and flags_rqpn. */
TW_INLINE word_pair source(const struct run *run)
{
    return (word_pair){
        htobe64(sn_node_lid(run->source_node)),
        htobe64((uint64_t)sn_node_qpn(run->source_node, run->packet->source_qp) << 32)};
}

/* Those from srqn_uidx to byte_cnt. */
TW_INLINE word_pair outcome(const struct run *run, uint8_t event, uint32_t length)
{
    return (word_pair){
        htobe64((uint64_t)run->qp->attr.user_index << 32),
        htobe64((uint64_t)TW_MLX5_APP_TAG_MATCHING << 56 | (uint64_t)event << 48 | length)};
}

/* ENDING has wqe_counter, and op_own but for its owner bit. */
TW_INLINE void write_cqe(struct run *run, word_pair first, word_pair second, word_pair third,
                         uint16_t slot, uint32_t ending)
{
    struct mlx5_cqe64 *cqe = run->cqe++;

    __builtin_prefetch(cqe + 4, 1);
    ((word_pair *)cqe)[0] = first;
    ((word_pair *)cqe)[1] = second;
    ((word_pair *)cqe)[2] = third;
    cqe->app_info = htobe16(slot);
    cqe->timestamp = 0;
    __atomic_store_n((__be64 *)&cqe->sop_drop_qpn, run->last_word | htobe64(ending),
                     __ATOMIC_RELEASE);
}

/* FROM is the run's source, and WHOLE the outcome of a message that fits the MTU. */
TW_INLINE void report_match(struct run *run, word_pair from, word_pair whole, uint16_t slot)
{
    const word_pair header = *(const word_pair *)data_of(run);

    if (run->shape != SHAPE_LONG || run->length <= SN_MLX5_MTU) {
        write_cqe(run, header, from, whole, slot, MLX5_CQE_RESP_SEND << 4);
        return;
    }
    write_cqe(run, header, from, outcome(run, TW_MLX5_TM_CONSUMED, payload_length(run)), slot,
              MLX5_CQE_NO_PACKET << 4);
    write_cqe(run, (word_pair){0}, from, outcome(run, TW_MLX5_TM_EXPECTED, payload_length(run)),
              slot, MLX5_CQE_RESP_SEND << 4);
}

TW_INLINE bool is_admitted(struct run *run, const struct sn_tag *entry)
{
    if (run->shape == SHAPE_SEVERAL && tw_likely(entry->lkey == run->lkey))
        return entry->address - run->lowest <= run->span;

    const struct sn_region *region = &run->rq->nic->port.memory->regions[sn_key_index(entry->lkey)];

    if (!sn_region_allows(region, entry->lkey, run->rq->attr.pd, entry->address,
                          payload_length(run), IBV_ACCESS_LOCAL_WRITE))
        return false;
    run->lkey = entry->lkey;
    run->lowest = region->address;
    run->span = region->length - payload_length(run);
    return true;
}

/* Fills the active ENTRY, unless the general code has to say why not. */
TW_INLINE bool fill(struct run *run, struct sn_tag *entry, uint64_t state)
{
    void *buffer = (void *)(uintptr_t)entry->address;

    if (tw_unlikely(sn_tag_phase(state) != SN_TAG_POSTED || payload_length(run) > entry->length ||
                    !is_admitted(run, entry)))
        return false;
    if (run->shape == SHAPE_LONG)
        memmove(buffer, data_of(run) + sizeof(struct ibv_tmh), payload_length(run));
    else
        tw_copy_few(buffer, data_of(run) + sizeof(struct ibv_tmh), payload_length(run));
    atomic_store_explicit(&entry->state, SN_TAG_FREE, memory_order_relaxed);
    return true;
}

/* While each message is for the oldest entry, and none is indexed. */
TW_INLINE void match_in_order(struct run *run)
{
    const struct sn_taglist *list = &run->rq->list;
    const word_pair from = source(run);
    const word_pair whole = outcome(run, TW_MLX5_TM_CONSUMED_MSG, payload_length(run));
    const uint64_t inactive = sn_tag_state(list->header->active_below, 0, SN_TAG_FREE);
    struct sn_tag *tags = list->tags;
    size_t slot = tags[list->slots].younger;

    /* The entry that closes the ring is never posted. */
    do {
        struct sn_tag *entry = &tags[slot];
        const uint64_t state = atomic_load_explicit(&entry->state, memory_order_relaxed);

        if (!sn_tag_matches(entry, tag_of(run)) || state >= inactive || !fill(run, entry, state))
            break;
        entry->place = SN_TAG_UNLISTED;
        report_match(run, from, whole, slot);
        slot = entry->younger;
    } while (advance(run));
    tags[list->slots].younger = slot;
    tags[slot].older = list->slots;
}

TW_INLINE bool land_matched(struct run *run, uint16_t slot)
{
    struct sn_tag *entry = &run->rq->list.tags[slot];

    if (!fill(run, entry, atomic_load_explicit(&entry->state, memory_order_relaxed)))
        return false;
    sn_taglist_unlist(&run->rq->list, slot);
    run->rq->nic->counters.matches++;
    report_match(run, source(run), outcome(run, TW_MLX5_TM_CONSUMED_MSG, payload_length(run)),
                 slot);
    return true;
}

/* The whole message goes into the CQE of a receive WQE. */
TW_INLINE bool land_unmatched(struct run *run)
{
    const word_pair *data = (const word_pair *)data_of(run);
    uint16_t counter = 0;

    if (run->length > 2 * sizeof(*data) || !sn_mlx5_rq_take(run->rq, &counter))
        return false;
    run->rq->unexpected++;
    run->rq->nic->counters.unexpected++;
    write_cqe(run, data[0], data[1], outcome(run, TW_MLX5_TM_UNEXPECTED, run->length), 0,
              (uint32_t)counter << 16 | MLX5_CQE_RESP_SEND << 4 | MLX5_INLINE_SCATTER_32);
    return true;
}

TW_INLINE void match_by_index(struct run *run)
{
    uint16_t slot;

    do
        slot = sn_taglist_find(&run->rq->list, tag_of(run));
    while ((slot == SN_NO_SLOT ? land_unmatched(run) : land_matched(run, slot)) && advance(run));
}

TW_INLINE unsigned receive(struct sn_port *port, const struct sn_packet *first, const uint8_t *data,
                           unsigned most, enum shape shape)
{
    const struct sn_mlx5_qp *qp = sn_qp_find(&sn_mlx5_of(port)->qps, first->target);
    const uint32_t length = first->length;

    if (tw_unlikely(length < sizeof(struct ibv_tmh) || data[0] != IBV_TMH_EAGER || !qp ||
                    !(qp->quick & SN_MLX5_QUICK_RECEIVE)))
        return 0;

    struct sn_mlx5_rq *rq = qp->attr.rq;
    struct sn_mlx5_cq *cq = rq->attr.cq;
    const uint32_t index = cq->produced & (cq->attr.depth - 1);
    const int32_t room = (int32_t)(cq->room_until - cq->produced);

    /* A message may have two CQEs. Within one lap the owner bit stays the same. */
    if (tw_unlikely(room < 2 || cq->attr.depth - index < 2 || cq->arming != SN_MLX5_UNARMED))
        return 0;

    struct mlx5_cqe64 *const first_cqe = (struct mlx5_cqe64 *)cq->attr.ring + index;
    struct run run = {
        .shape = shape,
        .packet = first,
        .end = first + tw_min(most, tw_min(room, cq->attr.depth - index)),
        .long_data = data,
        .first_word = *(const uint64_t *)first,
        .source_node = first->source_node,
        .length = length,
        .qp = qp,
        .rq = rq,
        .cqe = first_cqe,
        .last_word = htobe64((uint64_t)qp->qpn << 32 | !!(cq->produced & cq->attr.depth)),
        .lkey = UINT64_MAX,
    };

    const bool has_index = rq->list.header->mask_count > 0;

    if (!has_index && rq->list.tags[rq->list.slots].younger == rq->list.slots) {
        while (land_unmatched(&run) && advance(&run))
            continue;
    } else {
        if (!has_index)
            match_in_order(&run);
        rq->nic->counters.matches += run.packet - first;
        /* A lone message that needs the index comes back as a run, or goes the general way. */
        if (shape == SHAPE_SEVERAL && run.packet == first)
            match_by_index(&run);
    }
    cq->produced += run.cqe - first_cqe;
    return run.packet - first;
}

TW_FLATTEN static bool receive_long(struct sn_port *port, const struct sn_packet *packet,
                                    const void *data)
{
    return receive(port, packet, data, 1, SHAPE_LONG);
}

TW_FLATTEN static bool receive_small(struct sn_port *port, const struct sn_packet *packet)
{
    return receive(port, packet, packet->bytes, 1, SHAPE_SMALL);
}

TW_FLATTEN static unsigned receive_run(struct sn_port *port, const struct sn_packet *first,
                                       unsigned most)
{
    return receive(port, first, first->bytes, most, SHAPE_SEVERAL);
}

const struct sn_fast_path sn_mlx5_fast_path = {receive_small, receive_run, receive_long};
