/* SPDX-License-Identifier: BSD-3-Clause */
/* The NIC's tag list: one hash lookup per mask in use, ties by posting order. */

#include "softnic/taglist.h"

#include <string.h>

#define BUCKETS_PER_SLOT 2

size_t sn_taglist_size(uint32_t slots)
{
    return tw_align_up(sizeof(struct sn_taglist_header) + sizeof(struct sn_tag) +
                           (size_t)slots *
                               (sizeof(struct sn_tag) + sizeof(struct sn_match) +
                                sizeof(struct sn_tag_mask) + BUCKETS_PER_SLOT * sizeof(uint16_t)),
                       TW_CACHE_LINE);
}

void sn_taglist_view(struct sn_taglist *list, void *memory, uint32_t slots)
{
    list->header = memory;
    list->tags = (struct sn_tag *)(list->header + 1);
    list->matches = (struct sn_match *)(list->tags + slots + 1);
    list->masks = (struct sn_tag_mask *)(list->matches + slots);
    list->buckets = (uint16_t *)(list->masks + slots);
    list->slots = slots;
}

void sn_taglist_init(struct sn_taglist *list, uint32_t pd)
{
    list->header->pd = pd;
    list->tags[list->slots].younger = list->tags[list->slots].older = list->slots;
    memset(list->buckets, 0xff, (size_t)list->slots * BUCKETS_PER_SLOT * sizeof(uint16_t));
}

/* Fibonacci hashing, under which consecutive tags hardly ever collide. */
TW_INLINE uint16_t *bucket_of(const struct sn_taglist *list, uint64_t tag, uint64_t mask)
{
    uint64_t hash = be64toh(tag) + mask;

    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return &list->buckets[(hash >> 32) * list->slots * BUCKETS_PER_SLOT >> 32];
}

/* The link that names the key's oldest entry, or the one that ends the chain. */
TW_INLINE uint16_t *link_to_key(const struct sn_taglist *list, uint64_t tag, uint64_t mask)
{
    uint16_t *link = bucket_of(list, tag, mask);

    while (*link != SN_NO_SLOT && (list->tags[*link].tag != tag || list->tags[*link].mask != mask))
        link = &list->tags[*link].next_key;
    return link;
}

/* The mask's record, or the unused one after the last. */
TW_INLINE struct sn_tag_mask *record_of(const struct sn_taglist *list, uint64_t mask)
{
    struct sn_tag_mask *record = list->masks;

    while (record < list->masks + list->header->mask_count && record->mask != mask)
        record++;
    return record;
}

static void move_to_index(struct sn_taglist *list, uint16_t slot)
{
    struct sn_tag *entry = &list->tags[slot];
    struct sn_tag_mask *record = record_of(list, entry->mask);
    uint16_t *link = link_to_key(list, entry->tag, entry->mask);

    sn_tags_unlink(list->tags, entry);
    entry->place = SN_TAG_INDEXED;
    if (*link == SN_NO_SLOT) {
        entry->next_key = SN_NO_SLOT;
        entry->younger = entry->older = *link = slot;
    } else {
        sn_tags_link(list->tags, slot, *link);
    }
    if (record == list->masks + list->header->mask_count) {
        *record = (struct sn_tag_mask){.mask = entry->mask};
        list->header->mask_count++;
    }
    record->users++;
}

/* The caller unlinks the entry from its key's ring. */
static void leave_index(struct sn_taglist *list, uint16_t slot)
{
    const struct sn_tag *entry = &list->tags[slot];
    struct sn_tag_mask *record = record_of(list, entry->mask);
    uint16_t *link = link_to_key(list, entry->tag, entry->mask);

    if (entry->younger == slot) {
        *link = entry->next_key;
    } else if (*link == slot) {
        list->tags[entry->younger].next_key = entry->next_key;
        *link = entry->younger;
    }
    if (--record->users == 0)
        *record = list->masks[--list->header->mask_count];
}

void sn_taglist_unlist(struct sn_taglist *list, uint16_t slot)
{
    const uint32_t version = sn_taglist_change_begin(list->header);

    if (list->tags[slot].place == SN_TAG_INDEXED)
        leave_index(list, slot);
    sn_tags_unlink(list->tags, &list->tags[slot]);
    sn_taglist_change_end(list->header, version);
}

static uint64_t order_of(const struct sn_taglist *list, uint16_t slot)
{
    return sn_tag_order(atomic_load_explicit(&list->tags[slot].state, memory_order_relaxed));
}

static uint16_t find_recent(struct sn_taglist *list, uint64_t tag)
{
    for (uint16_t slot; (slot = list->tags[list->slots].younger) != list->slots &&
                        order_of(list, slot) < list->header->active_below;) {
        if (sn_tag_matches(&list->tags[slot], tag))
            return slot;
        const uint32_t version = sn_taglist_change_begin(list->header);
        move_to_index(list, slot);
        sn_taglist_change_end(list->header, version);
    }
    return SN_NO_SLOT;
}

/* Indexed entries are all active, and older than the recent ones. */
uint16_t sn_taglist_find(struct sn_taglist *list, uint64_t tag)
{
    uint16_t found = SN_NO_SLOT;

    for (uint32_t i = 0; i < list->header->mask_count; i++) {
        const uint64_t mask = list->masks[i].mask;
        const uint16_t slot = *link_to_key(list, tag & mask, mask);

        if (slot != SN_NO_SLOT &&
            (found == SN_NO_SLOT || order_of(list, slot) < order_of(list, found)))
            found = slot;
    }
    return found != SN_NO_SLOT ? found : find_recent(list, tag);
}

bool sn_taglist_take(struct sn_taglist *list, uint16_t slot, enum sn_tag_phase phase)
{
    _Atomic uint64_t *state = &list->tags[slot].state;
    const uint64_t order = sn_tag_order(atomic_load_explicit(state, memory_order_relaxed));
    uint64_t posted = sn_tag_state(order, 0, SN_TAG_POSTED);

    if (!atomic_compare_exchange_strong(state, &posted, sn_tag_state(order, 0, phase)))
        return false;
    sn_taglist_unlist(list, slot);
    return true;
}

/*
 * For a sender. The owner may be rewriting any link, so each is read once and checked, and every
 * walk is bounded.
 */
static uint16_t read_link(const uint16_t *link)
{
    return *(const volatile uint16_t *)link;
}

/* The first posted entry that matches in the ring from SLOT on, up to END. */
static uint16_t walk_ring(const struct sn_taglist *list, uint16_t slot, uint16_t end, uint64_t tag,
                          uint64_t *state)
{
    for (uint32_t budget = list->slots; slot < list->slots && budget > 0; budget--) {
        *state = atomic_load(&list->tags[slot].state);
        if (sn_tag_phase(*state) == SN_TAG_POSTED && sn_tag_matches(&list->tags[slot], tag))
            return slot;
        slot = read_link(&list->tags[slot].younger);
        if (slot == end)
            break;
    }
    return SN_NO_SLOT;
}

static uint16_t oldest_of_key(const struct sn_taglist *list, uint64_t tag, uint64_t mask)
{
    uint16_t slot = read_link(bucket_of(list, tag, mask));

    for (uint32_t budget = list->slots;
         slot < list->slots && budget > 0 &&
         (list->tags[slot].tag != tag || list->tags[slot].mask != mask);
         budget--)
        slot = read_link(&list->tags[slot].next_key);
    return slot;
}

uint16_t sn_taglist_find_posted(const struct sn_taglist *list, uint64_t tag, uint64_t *state)
{
    const uint32_t mask_count = tw_min(list->header->mask_count, list->slots);
    uint16_t found = SN_NO_SLOT;

    for (uint32_t i = 0; i < mask_count; i++) {
        const uint64_t mask = list->masks[i].mask;
        const uint16_t first = oldest_of_key(list, tag & mask, mask);
        uint64_t candidate = 0;
        const uint16_t slot = walk_ring(list, first, first, tag, &candidate);

        if (slot != SN_NO_SLOT && (found == SN_NO_SLOT || candidate < *state)) {
            *state = candidate;
            found = slot;
        }
    }
    if (found == SN_NO_SLOT)
        found =
            walk_ring(list, read_link(&list->tags[list->slots].younger), list->slots, tag, state);
    return found != SN_NO_SLOT && sn_tag_order(*state) < list->header->active_below ? found
                                                                                    : SN_NO_SLOT;
}
