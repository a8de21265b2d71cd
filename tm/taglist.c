/* SPDX-License-Identifier: BSD-3-Clause */
/* Software's half of the NIC's tag list: slots, awaited completions and the phase count. */

#include "tm/taglist.h"

#include "tm/list_wqe.h"

#include <stdlib.h>

/* Only a CQE frees room in the command queue, so WQEs are signalled at least at some interval. */
#define SHORTEST_INTERVAL 64

unsigned tw_taglist_command_depth(unsigned size)
{
    /* An ADD and a DEL for each entry, so that a full list can be posted with no poll between. */
    return tw_min(tw_power_of_two_at_least(tw_max(2 * size + 2, 4 * SHORTEST_INTERVAL)), 32768);
}

unsigned tw_taglist_cqes(unsigned size)
{
    /* A match, its data and a DEL for each entry; the periodic signals; a few SYNCs. */
    return 3 * size + tw_taglist_command_depth(size) / SHORTEST_INTERVAL + SHORTEST_INTERVAL;
}

/* For an empty list. Slots that are used in order suit the caches of both host and NIC. */
TW_COLD static void sort_free_slots(struct tw_taglist *list)
{
    for (unsigned slot = 0; slot <= list->size; slot++)
        list->slots[slot].next_free = slot == list->size ? 0 : slot + 1;
    list->last_free = list->first_free == 0 ? list->size : list->first_free - 1;
    list->most_used = 0;
}

int tw_taglist_init(struct tw_taglist *list, struct tw_mlx5_sq *commands, unsigned size,
                    struct tw_error *error)
{
    *list = (struct tw_taglist){.commands = commands, .size = size};
    list->slots = calloc(size + 1, sizeof(*list->slots));
    list->ops = calloc(commands->depth, sizeof(*list->ops));
    if (!list->slots || !list->ops) {
        tw_error_set_errno(error, "cannot allocate a tag list of %u entries", size);
        tw_taglist_destroy(list);
        return -1;
    }
    sort_free_slots(list);

    return 0;
}

void tw_taglist_destroy(struct tw_taglist *list)
{
    free(list->slots);
    free(list->ops);
    list->slots = NULL;
    list->ops = NULL;
}

/*
 * A freed slot is the next to be named, so that a shallow list keeps to a few, which stay in the
 * caches. A wary list uses them in turn, as UCX does.
 */
TW_INLINE void release(struct tw_taglist *list, uint16_t slot)
{
    struct tw_tag_slot *slots = list->slots;

    if (tw_unlikely(--slots[slot].awaited > 0))
        return;

    struct tw_tag_slot *before = &slots[list->is_wary ? list->last_free : list->first_free];

    slots[slot].next_free = before->next_free;
    before->next_free = slot;
    list->last_free = slot;
    if (--list->used == 0 && tw_unlikely(list->most_used > list->size / 4))
        sort_free_slots(list);
}

static unsigned signal_interval(const struct tw_taglist *list)
{
    return tw_max(list->commands->depth / 64, SHORTEST_INTERVAL);
}

TW_INLINE bool needs_signal(const struct tw_taglist *list, bool asked)
{
    return asked ||
           (uint16_t)(list->commands->posted - list->signalled_end) >= signal_interval(list) - 1;
}

/* Notes that the next WQE, which is for SLOT, reports list->handled. Returns that WQE's flags. */
TW_INLINE uint8_t prepare(struct tw_taglist *list, uint16_t slot, bool signalled)
{
    const uint16_t end = list->commands->posted + 1;

    list->reported = list->handled;
    if (!signalled)
        return TW_MLX5_LIST_COUNT_VALID;

    list->signalled_end = end;
    list->ops[list->next_op++ & (list->commands->depth - 1)] =
        (struct tw_list_op){.adds = list->adds, .end = end, .slot = slot, .count = list->handled};
    if (slot != TW_NO_SLOT)
        list->slots[slot].awaited++;
    return TW_MLX5_LIST_COUNT_VALID | TW_MLX5_LIST_WANT_CQE;
}

/* Whether the command queue has room for WQES beyond the DEL that each entry may need. */
TW_INLINE bool has_room(const struct tw_taglist *list, unsigned wqes)
{
    return tw_mlx5_sq_room(list->commands) >= list->used + wqes;
}

TW_INLINE void add(struct tw_taglist *list, struct tw_receive *receive, bool signalled,
                   bool uses_spare)
{
    const uint16_t index = list->first_free;
    struct tw_tag_slot *slot = &list->slots[index];
    const uint16_t next = slot->next_free; /* each ADD names the slot of the following one */
    const struct tw_key_node key = receive->match.node;
    const struct mlx5_wqe_data_seg buffer =
        uses_spare
            ? tw_mlx5_data_segment((uintptr_t)tw_taglist_spare(list, index), list->spare_size,
                                   list->spare_lkey)
            : tw_mlx5_data_segment((uintptr_t)receive->buffer, receive->length, receive->lkey);

    receive->slot = index;
    list->first_free = next;
    slot->receive = receive;
    slot->awaited = 1;
    list->used++;
    list->adds++;
    list->may_be_inactive = true;
    tw_list_wqe_add(list->commands, prepare(list, index, signalled), list->handled, next, key.tag,
                    key.mask, buffer);
}

/*
 * The NIC leaves the request of a software rendezvous in the posted buffer. A second entry with the
 * same buffer could overwrite it before software has read it.
 */
static bool shares_buffer(const struct tw_taglist *list, const struct tw_receive *receive)
{
    for (unsigned slot = 0; slot <= list->size; slot++) {
        const struct tw_receive *other = list->slots[slot].receive;

        if (other && other->buffer == receive->buffer)
            return true;
    }
    return false;
}

TW_NOINLINE static bool check_and_add(struct tw_taglist *list, struct tw_receive *receive,
                                      bool signalled)
{
    if (list->used == list->size || !has_room(list, 2) || list->is_closed)
        return false;

    const bool uses_spare = receive->length < list->spare_size;

    if (list->is_wary && !uses_spare && shares_buffer(list, receive))
        return false;
    add(list, receive, needs_signal(list, signalled), uses_spare);
    list->most_used = tw_max(list->most_used, list->used);
    if (list->is_wary) /* plain_adds stays 0, so that every ADD gets these checks */
        return true;

    /* Each ADD takes room for itself and for its DEL. */
    const unsigned unsignalled = (uint16_t)(list->commands->posted - list->signalled_end);

    list->plain_adds =
        tw_min(tw_min(list->size - list->used, signal_interval(list) - 1 - unsignalled),
               (tw_mlx5_sq_room(list->commands) - list->used) / 2);
    return true;
}

bool tw_taglist_add(struct tw_taglist *list, struct tw_receive *receive, bool signalled)
{
    if (tw_unlikely(list->plain_adds == 0 || signalled))
        return check_and_add(list, receive, signalled);
    list->plain_adds--;
    add(list, receive, false, false);
    return true;
}

void tw_taglist_del(struct tw_taglist *list, const struct tw_receive *receive)
{
    if (tw_unlikely(list->is_closed))
        return;
    list->plain_adds = 0;
    list->dels++;
    tw_list_wqe_del(list->commands, prepare(list, receive->slot, true), list->handled,
                    receive->slot);
}

TW_NOINLINE void tw_taglist_del_inactive(struct tw_taglist *list, const struct tw_receive *receive)
{
    list->slots[receive->slot].receive = NULL;
    if (tw_unlikely(list->is_closed))
        return;

    const uint8_t flags = prepare(list, receive->slot, needs_signal(list, false));

    /* A NIC might wake the entry before it removes it. So, as in UCX, a later WQE reports this. */
    list->reported -= list->is_wary;
    list->plain_adds = 0;
    list->dels++;
    tw_list_wqe_del(list->commands, flags, list->reported, receive->slot);
    if (!(flags & TW_MLX5_LIST_WANT_CQE))
        release(list, receive->slot);
}

void tw_taglist_close(struct tw_taglist *list)
{
    list->plain_adds = 0;
    list->is_closed = true;
}

TW_NOINLINE bool tw_taglist_sync(struct tw_taglist *list, bool signalled)
{
    if (!has_room(list, 1))
        return false;
    list->plain_adds = 0;
    list->syncs++;
    tw_list_wqe_sync(list->commands, prepare(list, TW_NO_SLOT, needs_signal(list, signalled)),
                     list->handled);
    return true;
}

bool tw_taglist_catch_up(struct tw_taglist *list)
{
    const bool may_have_inactive = list->used > 0 && list->may_be_inactive;
    const uint16_t unreported = list->handled - list->reported;

    if (unreported < (may_have_inactive ? 1 : TW_MOST_UNREPORTED))
        return true;
    /* A signalled SYNC can show that all entries are active, which saves the next ones. */
    return tw_taglist_sync(list,
                           may_have_inactive && !list->is_wary && list->first_op == list->next_op);
}

struct tw_receive *tw_taglist_complete_op(struct tw_taglist *list, const struct mlx5_cqe64 *cqe)
{
    if (tw_unlikely(list->first_op == list->next_op))
        return NULL;
    const struct tw_list_op *op = &list->ops[list->first_op++ & (list->commands->depth - 1)];
    struct tw_receive *removed = NULL;

    list->commands->completed = op->end;
    /* A real NIC is not known to give its count in every CQE, so there this proves nothing. */
    if (be16toh(cqe->tm_cqe.hw_phase_cnt) == op->count && op->adds == (uint32_t)list->adds &&
        !list->is_wary)
        list->may_be_inactive = false;
    if (op->slot == TW_NO_SLOT)
        return NULL;

    /*
     * After a DEL succeeds, the receive gets no CQE of its own. If it fails, a message came first.
     */
    if (cqe->app_op == TW_MLX5_TM_REMOVE && (cqe->tm_cqe.success & htobe32(MLX5_TMC_SUCCESS))) {
        removed = list->slots[op->slot].receive;
        tw_taglist_complete_receive(list, op->slot);
    }
    release(list, op->slot);
    return removed;
}

void tw_taglist_complete_receive(struct tw_taglist *list, uint16_t slot)
{
    list->slots[slot].receive = NULL;
    release(list, slot);
}
