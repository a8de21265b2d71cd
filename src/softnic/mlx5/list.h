/* SPDX-License-Identifier: BSD-3-Clause */
/* What a list WQE does to the tag list, under the phase rule. */
#pragma once

#include "softnic/mlx5/wqe.h"

enum sn_status sn_mlx5_list_execute(struct sn_mlx5_qp *qp, const struct tw_mlx5_list_wqe *wqe,
                                    unsigned segments);

TW_INLINE bool sn_mlx5_list_can_append(const struct sn_mlx5_rq *rq, size_t next_slot)
{
    const size_t slot = rq->next_slot;

    return next_slot < rq->list.slots && next_slot != slot &&
           sn_tag_phase(atomic_load_explicit(&rq->list.tags[slot].state, memory_order_relaxed)) ==
               SN_TAG_FREE;
}

TW_INLINE void sn_mlx5_entry_read(struct sn_tag *entry, const struct tw_mlx5_list_wqe *wqe)
{
    entry->mask = wqe->tm.append_mask;
    entry->tag = wqe->tm.append_tag & entry->mask;
    entry->address = be64toh(wqe->data.addr);
    entry->length = sn_mlx5_segment_length(&wqe->data);
    entry->lkey = be32toh(wqe->data.lkey);
}

/*
 * Takes the WQE's entry if APPENDS, and its count if HAS_COUNT. A REMOVE is executed before this.
 */
TW_INLINE void sn_mlx5_list_update(struct sn_mlx5_rq *rq, const struct tw_mlx5_list_wqe *wqe,
                                   bool appends, bool has_count)
{
    /* Read before the first store, after which the compiler would load them again. */
    const struct sn_taglist list = rq->list;
    const uint16_t slot = rq->next_slot, next_slot = be16toh(wqe->tm.index);
    struct sn_taglist_header *header = list.header;
    const uint32_t version = sn_taglist_change_begin(header);

    if (appends) {
        sn_mlx5_entry_read(sn_taglist_append(&list, slot), wqe);
        rq->next_slot = next_slot;
        rq->nic->counters.appends++;
    }
    if (tw_likely(has_count))
        rq->handled = be16toh(wqe->tm.sw_cnt);
    /*
     * The phase rule. An unexpected message that software has yet to see may belong to a new entry,
     * so that entry must not take a later message. It becomes active when the counts agree.
     */
    if (rq->handled == rq->unexpected)
        header->active_below = header->next_order;
    sn_taglist_change_end(header, version);
}
