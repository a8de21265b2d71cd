/* SPDX-License-Identifier: BSD-3-Clause */
/* Software's half of the NIC's tag list: slots, awaited completions and the phase count. */
#pragma once

#include "base/error.h"
#include "hw/mlx5/sq.h"
#include "tm/receive.h"

/* A count that is stale by 65536 would look right to the NIC. */
#define TW_MOST_UNREPORTED 16384

struct tw_tag_slot {
    struct tw_receive *receive; /* NULL once nothing more is to be reported for it */
    uint16_t next_free;
    uint8_t awaited; /* CQEs that can still name this slot; it is free at 0 */
};

/* A signalled list WQE. Their CQEs come in order, and say nothing of which WQE they are for. */
struct tw_list_op {
    uint32_t adds;  /* the low half of the ADD count once it was posted */
    uint16_t end;   /* the command queue's count after it */
    uint16_t slot;  /* TW_NO_SLOT for a SYNC */
    uint16_t count; /* of unexpected messages, as this WQE reported it */
};

struct tw_taglist {
    struct tw_mlx5_sq *commands;
    struct tw_tag_slot *slots;
    uint16_t size;
    uint16_t used;
    uint16_t most_used; /* roughly, since the free slots were last in order */
    /* The list of free slots. It is never empty: the NIC knows the first as the next ADD's slot. */
    uint16_t first_free;
    uint16_t last_free; /* kept for a wary list */

    /* Counts of unexpected messages. They have 16 bits, so that they wrap as the NIC's own does. */
    uint16_t handled;     /* by software */
    uint16_t reported;    /* to the NIC, by the latest list WQE */
    bool may_be_inactive; /* no CQE has shown the counts in phase since the last ADD */
    bool is_closed;       /* it takes no more entries, and a DEL is posted for each that it has */

    uint16_t plain_adds; /* how many more ADDs need no check and no signal; 0 if not known */
    uint16_t signalled_end;
    uint16_t first_op;
    uint16_t next_op;
    struct tw_list_op *ops;

    uint64_t adds;
    uint64_t dels;
    uint64_t syncs;

    bool is_wary; /* the NIC is a real one, so the list relies on no rule that UCX does not */
    /*
     * Its CQE for a message that is too long does not name the entry. So a receive that is shorter
     * than the longest eager message posts its slot's spare buffer instead.
     */
    uint32_t spare_size;
    uint32_t spare_lkey;
    uint8_t *spares;
};

/* The depth of the command queue for a list of SIZE entries, and the CQEs that it can cause. */
unsigned tw_taglist_command_depth(unsigned size);
unsigned tw_taglist_cqes(unsigned size);

int tw_taglist_init(struct tw_taglist *list, struct tw_mlx5_sq *commands, unsigned size,
                    struct tw_error *error);
void tw_taglist_destroy(struct tw_taglist *list);

/*
 * Sets receive->slot. False if the list or its command queue is full, or if the list is wary and
 * has an entry with the same buffer.
 */
bool tw_taglist_add(struct tw_taglist *list, struct tw_receive *receive, bool signalled);

/* Never fails. Its CQE says whether it came before a message did; until then the slot is kept. */
void tw_taglist_del(struct tw_taglist *list, const struct tw_receive *receive);

/*
 * For the entry that the latest unexpected message matched. That entry is inactive, or the NIC
 * would have matched it, so this DEL races with nothing and needs no CQE.
 */
void tw_taglist_del_inactive(struct tw_taglist *list, const struct tw_receive *receive);

/* Refuses all later entries. The caller has posted a DEL for each that the list has. */
void tw_taglist_close(struct tw_taglist *list);

/* False if the command queue is full. */
bool tw_taglist_sync(struct tw_taglist *list, bool signalled);

/*
 * Sends a SYNC if an entry may be waiting for one, or the NIC's copy of the count is very old.
 * False if it has to be called again, since the command queue is full.
 */
bool tw_taglist_catch_up(struct tw_taglist *list);

/* Takes the CQE of a list WQE. Gives the receive that it removed, if any. */
struct tw_receive *tw_taglist_complete_op(struct tw_taglist *list, const struct mlx5_cqe64 *cqe);

/* Takes the last CQE of the receive in SLOT. */
void tw_taglist_complete_receive(struct tw_taglist *list, uint16_t slot);

/* The receive that a CQE names, or NULL if it names none. */
TW_INLINE struct tw_receive *tw_taglist_receive(const struct tw_taglist *list, uint16_t slot)
{
    return tw_likely(slot <= list->size) ? list->slots[slot].receive : NULL;
}

TW_INLINE uint8_t *tw_taglist_spare(const struct tw_taglist *list, uint16_t slot)
{
    return list->spares + (size_t)slot * list->spare_size;
}
