/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Receives a message: it takes an entry of the tag list or the next receive WQE, and yields CQEs.
 *
 * This code is compiled once for each constant sn_mlx5_path. receive.c has the general path, and
 * the others come through batch.h.
 */
#pragma once

#include "softnic/mlx5/cqe.h"
#include "softnic/mlx5/wqe.h"

/* mlx5_cqe64.flags_rqpn */
#define CQE_HEADER_IN_DATA (1u << 28)
#define CQE_ROCE_IPV4      (1u << 25)

/* The message that is being received. The messages of a batch have one kind, length and sender. */
struct arrival {
    enum sn_mlx5_path path;
    const struct sn_packet *packet;
    const uint8_t *data;
    uint32_t length;
    struct sn_mlx5_qp *qp;
    struct sn_mlx5_rq *rq;
    size_t head; /* of RQ */
    struct sn_mlx5_writer writer;
    bool is_in_order;       /* it is being matched by match_oldest */
    struct sn_taglist list; /* a copy of the queue's, which can stay in registers */

    /*
     * In a batch: the last key that was checked, and the range of addresses at which it admits a
     * payload.
     */
    uint64_t lkey;
    uint64_t lowest;
    uint64_t span;
};

TW_INLINE bool is_fast(const struct arrival *arrival)
{
    return arrival->path != SN_MLX5_GENERAL;
}

/* These paths take only messages that fill one cell at most, and have no flags. */
TW_INLINE bool is_for_cells(enum sn_mlx5_path path)
{
    return path == SN_MLX5_FAST_SMALL || path == SN_MLX5_FAST_BATCH;
}

TW_INLINE bool is_looped_back(const struct arrival *arrival)
{
    return arrival->path == SN_MLX5_FAST_LOOPBACK || arrival->path == SN_MLX5_FAST_LOOPBACK_PLAIN;
}

TW_INLINE struct arrival arrive(struct sn_mlx5_qp *qp, const struct sn_packet *packet,
                                const void *data, uint32_t length, enum sn_mlx5_path path)
{
    struct sn_mlx5_rq *rq = qp->attr.rq;

    return (struct arrival){
        .path = path,
        .packet = packet,
        .data = data,
        .length = length,
        .qp = qp,
        .rq = rq,
        .head = rq->head,
        .writer =
            sn_mlx5_writer(path == SN_MLX5_GENERAL ? sn_mlx5_qp_recv_cq(qp) : rq->attr.cq, qp),
        .list = rq->list,
        .lkey = UINT64_MAX,
    };
}

/*
 * What all the message's CQEs say.
 * Callers ask after copying the data, or these fields would have to be saved across that call.
 */
TW_INLINE struct sn_mlx5_cqe describe(const struct arrival *arrival)
{
    const struct sn_packet *packet = arrival->packet;
    const bool has_no_flags = is_fast(arrival) && arrival->path != SN_MLX5_FAST;

    return sn_mlx5_cqe_of_message(has_no_flags ? SN_OP_SEND : packet->kind, packet->immediate,
                                  packet->source_node, packet->source_qp);
}

/* The message from OFFSET on. The bytes of its header and of its payload need not be adjacent. */
TW_INLINE const uint8_t *bytes_at(const struct arrival *arrival, uint32_t offset)
{
    return is_looped_back(arrival) && offset == sizeof(struct ibv_tmh)
               ? (const uint8_t *)(uintptr_t)arrival->packet->address
               : arrival->data + offset;
}

TW_INLINE bool is_datagram(const struct arrival *arrival)
{
    return !is_fast(arrival) && arrival->qp->attr.type == SN_MLX5_UD;
}

/* Whether the QP asks for messages inside their CQEs, and this one fits. */
TW_INLINE bool fits_cqe(const struct arrival *arrival)
{
    const uint32_t length = arrival->length;

    if (is_fast(arrival))
        return is_for_cells(arrival->path) ||
               (arrival->path != SN_MLX5_FAST_PLAIN &&
                arrival->path != SN_MLX5_FAST_LOOPBACK_PLAIN && length <= SN_MLX5_CQE_DATA);
    return arrival->data && !is_datagram(arrival) && length > 0 &&
           length <=
               tw_min(arrival->qp->attr.inline_scatter, arrival->writer.cq->attr.entry_size / 2);
}

TW_INLINE void put_in_cqe(const struct arrival *arrival, struct sn_mlx5_cqe *cqe)
{
    sn_word_pair front[] = {cqe->header, cqe->source};

    if (!is_fast(arrival) && arrival->length > sizeof(front)) {
        cqe->wide_message = arrival->data;
        return;
    }
    if (is_looped_back(arrival)) {
        tw_copy_words(front, arrival->data, sizeof(*front) / sizeof(uint64_t));
        tw_copy_few(front + 1, bytes_at(arrival, sizeof(*front)), arrival->length - sizeof(*front));
    } else if (is_fast(arrival)) { /* in a lane so much can be read, however short the message */
        memcpy(front, arrival->data, sizeof(front));
    } else {
        tw_copy_few(front, arrival->data, arrival->length);
    }
    cqe->header = front[0];
    cqe->source = front[1];
    cqe->holds_message = true;
}

/*
 * The fast paths take a message only if it fits the first buffer of the next receive WQE. False if
 * it has copied nothing.
 */
TW_INLINE bool fill_first_buffer(const struct arrival *arrival)
{
    const struct mlx5_wqe_data_seg *segment = &sn_mlx5_rq_wqe(arrival->rq, arrival->head)->data;
    const uint32_t size = be32toh(segment->byte_count);
    const uint32_t header = is_looped_back(arrival) ? sizeof(struct ibv_tmh) : 0;
    uint8_t *buffer = sn_mlx5_rq_resolve(arrival->rq, segment, size);

    if (tw_unlikely(!buffer || arrival->length > size))
        return false;
    tw_copy_words(buffer, arrival->data, header / sizeof(uint64_t));
    sn_copy(buffer + header, bytes_at(arrival, header), arrival->length - header);
    return true;
}

/*
 * Puts the message into the next receive WQE, which is posted. EVENT is the CQE's app_op, or 0.
 * With SN_AGAIN a fast path has left it alone.
 */
TW_INLINE enum sn_status fill_wqe(struct arrival *arrival, uint8_t event)
{
    const uint32_t offset = is_datagram(arrival) ? sizeof(struct ibv_grh) : 0;
    const bool is_in_cqe = fits_cqe(arrival);

    if (is_fast(arrival) && !is_in_cqe && tw_unlikely(!fill_first_buffer(arrival)))
        return SN_AGAIN;

    const bool scatters =
        !is_fast(arrival) && !is_in_cqe && arrival->data && !arrival->writer.cq->overrun;
    const uint16_t counter = arrival->head;
    const struct mlx5_wqe_data_seg *segments =
        sn_mlx5_rq_take_at(arrival->rq, &arrival->head, arrival->path);
    const enum sn_status status =
        scatters ? sn_mlx5_rq_scatter(arrival->rq, segments, offset, arrival->data, arrival->length)
                 : SN_OK;
    struct sn_mlx5_cqe cqe = describe(arrival);

    cqe.status = status;
    cqe.event = event;
    cqe.wqe_counter = counter;
    cqe.byte_count = offset + arrival->length;
    if (is_in_cqe) {
        put_in_cqe(arrival, &cqe);
    } else if (!is_fast(arrival) && tw_unlikely(!arrival->data)) {
        cqe.opcode = MLX5_CQE_RESP_WR_IMM;
    } else if (tw_unlikely(is_datagram(arrival)) && arrival->qp->nic->is_roce && scatters &&
               status == SN_OK) {
        sn_mlx5_rq_add_ip_header(arrival->rq, segments, arrival->packet->source_node);
        cqe.source[1] |= htobe64((uint64_t)(CQE_HEADER_IN_DATA | CQE_ROCE_IPV4) << 32);
    }
    sn_mlx5_cqe_write(&arrival->writer, cqe);
    return tw_likely(cqe.status == SN_OK) ? SN_OK : sn_mlx5_refuse(arrival->qp, cqe.status);
}

TW_INLINE enum sn_status deliver(struct arrival *arrival, uint8_t event)
{
    /* The paths for small messages take only those that go into their CQE. */
    if (is_for_cells(arrival->path) && arrival->length > SN_MLX5_CQE_DATA)
        return SN_AGAIN;
    if (tw_unlikely(sn_mlx5_rq_count_posted(arrival->rq) == 0))
        return is_datagram(arrival) ? SN_OK : SN_AGAIN;
    return fill_wqe(arrival, event);
}

/* SN_OK if LENGTH bytes may be written to the entry's buffer. */
TW_INLINE enum sn_status check_buffer(struct arrival *arrival, const struct sn_tag *entry,
                                      uint32_t length)
{
    if (tw_unlikely(length > entry->length))
        return SN_LOCAL_LENGTH;
    if (arrival->path == SN_MLX5_FAST_BATCH && tw_likely(entry->lkey == arrival->lkey) &&
        tw_likely(entry->address - arrival->lowest <= arrival->span))
        return SN_OK;

    const struct sn_region *region =
        &arrival->qp->nic->port.memory->regions[sn_key_index(entry->lkey)];

    if (tw_unlikely(!sn_region_allows(region, entry->lkey, arrival->rq->attr.pd, entry->address,
                                      length, IBV_ACCESS_LOCAL_WRITE) ||
                    entry->address == 0))
        return length ? SN_LOCAL_PROTECTION : SN_OK;
    arrival->lkey = entry->lkey;
    arrival->lowest = tw_max(region->address, 1);
    arrival->span = region->address + region->length - length - arrival->lowest;
    return SN_OK;
}

/* Takes the entry off the list. False if a sender has it: the general path then announces that. */
TW_INLINE bool take(struct arrival *arrival, struct sn_tag *entry, size_t slot)
{
    struct sn_mlx5_rq *rq = arrival->rq;

    if (!is_fast(arrival)) {
        if (tw_unlikely(!sn_taglist_take(&rq->list, slot, SN_TAG_TAKEN))) {
            sn_mlx5_announce(rq, slot);
            return false;
        }
    } else if (arrival->is_in_order) {
        const size_t younger = entry->younger;

        arrival->list.tags[arrival->list.slots].younger = younger;
        arrival->list.tags[younger].older = arrival->list.slots;
        entry->place = SN_TAG_UNLISTED;
    } else if (tw_likely(sn_tag_phase(atomic_load_explicit(&entry->state, memory_order_relaxed)) ==
                         SN_TAG_POSTED)) {
        sn_taglist_unlist(&rq->list, slot);
    } else {
        return false;
    }
    arrival->qp->nic->counters.matches++;
    return true;
}

/* Copies the message from OFFSET on into the entry's buffer. False if the entry was not taken. */
TW_INLINE bool land(struct arrival *arrival, struct sn_tag *entry, size_t slot, uint32_t offset,
                    uint8_t event)
{
    const uint32_t length = arrival->length - offset;
    void *buffer = (void *)(uintptr_t)entry->address;
    const enum sn_status status = check_buffer(arrival, entry, length);

    if ((is_fast(arrival) && tw_unlikely(status != SN_OK)) || !take(arrival, entry, slot))
        return false;
    if (tw_likely(status == SN_OK))
        sn_copy(buffer, bytes_at(arrival, offset), length);
    atomic_store_explicit(&entry->state, SN_TAG_FREE, memory_order_relaxed);

    struct sn_mlx5_cqe cqe = describe(arrival);

    cqe.slot = slot;
    cqe.byte_count = length;
    /* Hardware reports the match at a message's first packet, and the data after its last. */
    if (event == TW_MLX5_TM_CONSUMED_MSG && tw_unlikely(arrival->length > SN_MLX5_MTU)) {
        sn_mlx5_cqe_write_match(&arrival->writer, cqe, arrival->data, TW_MLX5_TM_CONSUMED, SN_OK);
        sn_mlx5_cqe_write_match(&arrival->writer, cqe, arrival->data, TW_MLX5_TM_EXPECTED, status);
    } else {
        sn_mlx5_cqe_write_match(&arrival->writer, cqe, arrival->data, event, status);
    }
    return true;
}

enum outcome {
    OUTCOME_MATCHED,
    OUTCOME_WAIT,
    OUTCOME_LOOK_AGAIN,
};

TW_INLINE enum outcome match_rendezvous(struct arrival *arrival, struct sn_tag *entry, size_t slot)
{
    struct sn_mlx5_rq *rq = arrival->rq;
    const struct sn_packet *packet = arrival->packet;
    struct sn_rndv rndv;
    struct sn_match match;
    enum sn_status status = SN_OK;

    if (!arrival->qp->attr.offloads_rndv ||
        !sn_rndv_parse(&rndv, sn_port_target(&arrival->qp->nic->port, packet->target), packet,
                       arrival->data, arrival->length) ||
        rndv.length > entry->length)
        return land(arrival, entry, slot, 0, TW_MLX5_TM_CONSUMED_MSG_SW_RNDV) ? OUTCOME_MATCHED
                                                                              : OUTCOME_LOOK_AGAIN;

    struct sn_mlx5_fetch *fetch = sn_mlx5_fetch_prepare(arrival->qp->nic, &rndv, &status);

    /*
     * The request stays unmatched meanwhile, so that its sender can assist if this port stops
     * polling.
     */
    if (status == SN_AGAIN)
        return OUTCOME_WAIT;
    if (!take(arrival, entry, slot)) {
        sn_mlx5_fetch_discard(fetch);
        return OUTCOME_LOOK_AGAIN;
    }
    sn_match_init(&match, packet, arrival->data, rndv.length, slot);
    sn_mlx5_match_report(rq, &match, TW_MLX5_TM_CONSUMED, SN_OK);
    if (fetch)
        sn_mlx5_fetch_start(fetch, rq, &match);
    else
        sn_mlx5_match_finish(rq, &match, TW_MLX5_TM_EXPECTED, status);
    return OUTCOME_MATCHED;
}

TW_INLINE uint64_t tag_of(const struct arrival *arrival)
{
    uint64_t tag;

    /* The sender chooses where the data lies, so it need not be aligned. */
    memcpy(&tag, (const char *)arrival->data + offsetof(struct ibv_tmh, tag), sizeof(tag));
    return tag;
}

TW_INLINE bool land_eager(struct arrival *arrival, struct sn_tag *entry, size_t slot)
{
    return land(arrival, entry, slot, sizeof(struct ibv_tmh), TW_MLX5_TM_CONSUMED_MSG);
}

/* Most messages are for the oldest entry, which the fast path tries before it searches. */
TW_INLINE bool match_oldest(struct arrival *arrival)
{
    const struct sn_taglist *list = &arrival->list;
    const size_t slot = list->tags[list->slots].younger;
    struct sn_tag *entry = &list->tags[slot];
    const uint64_t state = atomic_load_explicit(&entry->state, memory_order_relaxed);

    /* In an empty list this is the entry that closes the ring, which is never posted. */
    return tw_likely(sn_tag_phase(state) == SN_TAG_POSTED &&
                     sn_tag_order(state) < list->header->active_below &&
                     sn_tag_matches(entry, tag_of(arrival))) &&
           land_eager(arrival, entry, slot);
}

TW_INLINE void count_unexpected(const struct arrival *arrival, size_t count)
{
    arrival->rq->unexpected += count;
    arrival->qp->nic->counters.unexpected += count;
}

TW_INLINE enum sn_status match(struct arrival *arrival)
{
    struct sn_mlx5_rq *rq = arrival->rq;

    for (size_t slot; (slot = sn_taglist_find(&rq->list, tag_of(arrival))) != SN_NO_SLOT;) {
        struct sn_tag *entry = &arrival->list.tags[slot];

        if (!is_fast(arrival) && arrival->data[0] == IBV_TMH_RNDV) {
            const enum outcome outcome = match_rendezvous(arrival, entry, slot);

            if (outcome != OUTCOME_LOOK_AGAIN)
                return outcome == OUTCOME_WAIT ? SN_AGAIN : SN_OK;
        } else if (land_eager(arrival, entry, slot)) {
            return SN_OK;
        } else if (is_fast(arrival)) {
            return SN_AGAIN;
        }
    }

    const enum sn_status status = deliver(arrival, TW_MLX5_TM_UNEXPECTED);

    if (status != SN_AGAIN)
        count_unexpected(arrival, 1);
    return status;
}
