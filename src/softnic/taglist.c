/* SPDX-License-Identifier: BSD-3-Clause */
/* The NIC's tag list: one hash lookup per mask in use, ties by posting order. */

#include "softnic/taglist.h"

#include <string.h>

#define BUCKETS_PER_SLOT 2

size_t sn_taglist_size(uint32_t slots)
{
    return tw_align_up(sizeof(struct sn_taglist_header) +
                           (size_t)slots *
                               (sizeof(struct sn_tag) + sizeof(struct sn_match) +
                                sizeof(struct sn_tag_mask) + BUCKETS_PER_SLOT * sizeof(uint16_t)),
                       TW_CACHE_LINE);
}

void sn_taglist_view(struct sn_taglist *list, void *memory, uint32_t slots)
{
    list->header = memory;
    list->tags = (struct sn_tag *)(list->header + 1);
    list->matches = (struct sn_match *)(list->tags + slots);
    list->masks = (struct sn_tag_mask *)(list->matches + slots);
    list->buckets = (uint16_t *)(list->masks + slots);
    list->slots = slots;
}

void sn_taglist_init(struct sn_taglist *list, uint32_t pd)
{
    list->header->pd = pd;
    memset(list->buckets, 0xff, (size_t)list->slots * BUCKETS_PER_SLOT * sizeof(uint16_t));
}

TW_INLINE void change_begin(struct sn_taglist_header *header)
{
    atomic_store_explicit(&header->version,
                          atomic_load_explicit(&header->version, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
}

TW_INLINE void change_end(struct sn_taglist_header *header)
{
    atomic_store_explicit(&header->version,
                          atomic_load_explicit(&header->version, memory_order_relaxed) + 1,
                          memory_order_release);
}

TW_INLINE uint16_t *bucket_of(const struct sn_taglist *list, uint64_t tag, uint64_t mask)
{
    uint64_t hash = tag + mask;

    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return &list->buckets[(hash >> 48) & (list->slots * BUCKETS_PER_SLOT - 1)];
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

void sn_taglist_append(struct sn_taglist *list, uint16_t slot, uint64_t tag, uint64_t mask,
                       uint64_t address, uint32_t length, uint32_t lkey)
{
    struct sn_taglist_header *header = list->header;
    struct sn_tag *entry = &list->tags[slot];
    struct sn_tag_mask *record = record_of(list, mask);
    uint16_t *link = link_to_key(list, tag & mask, mask);

    change_begin(header);
    entry->tag = tag & mask;
    entry->mask = mask;
    entry->address = address;
    entry->length = length;
    entry->lkey = lkey;
    entry->indexed = true;
    atomic_store_explicit(&entry->state, sn_tag_state(header->next_order++, 0, SN_TAG_POSTED),
                          memory_order_relaxed);

    if (*link == SN_NO_SLOT) {
        entry->next_key = SN_NO_SLOT;
        entry->younger = entry->older = slot;
        *link = slot;
    } else {
        entry->younger = *link;
        entry->older = list->tags[*link].older;
        list->tags[entry->older].younger = list->tags[*link].older = slot;
    }
    if (record == list->masks + header->mask_count) {
        *record = (struct sn_tag_mask){.mask = mask};
        header->mask_count++;
    }
    record->users++;
    change_end(header);
    __builtin_prefetch(entry + 2, 1); /* slots mostly come round in order */
}

void sn_taglist_activate(struct sn_taglist *list)
{
    if (list->header->active_below == list->header->next_order)
        return;
    change_begin(list->header);
    list->header->active_below = list->header->next_order;
    change_end(list->header);
}

void sn_taglist_unindex(struct sn_taglist *list, uint16_t slot)
{
    struct sn_tag *entry = &list->tags[slot];
    struct sn_tag_mask *record = record_of(list, entry->mask);
    uint16_t *link = link_to_key(list, entry->tag, entry->mask);

    change_begin(list->header);
    if (entry->younger == slot) {
        *link = entry->next_key;
    } else {
        list->tags[entry->older].younger = entry->younger;
        list->tags[entry->younger].older = entry->older;
        if (*link == slot) {
            list->tags[entry->younger].next_key = entry->next_key;
            *link = entry->younger;
        }
    }
    entry->indexed = false;
    if (--record->users == 0)
        *record = list->masks[--list->header->mask_count];
    change_end(list->header);
}

uint16_t sn_taglist_find(const struct sn_taglist *list, uint64_t tag)
{
    uint64_t oldest = list->header->active_below;
    uint16_t found = SN_NO_SLOT;

    for (uint32_t i = 0; i < list->header->mask_count; i++) {
        const uint64_t mask = list->masks[i].mask;
        const uint16_t slot = *link_to_key(list, tag & mask, mask);

        if (slot == SN_NO_SLOT)
            continue;
        const uint64_t order =
            sn_tag_order(atomic_load_explicit(&list->tags[slot].state, memory_order_relaxed));
        if (order < oldest) {
            oldest = order;
            found = slot;
        }
    }
    return found;
}

bool sn_taglist_take(struct sn_taglist *list, uint16_t slot, enum sn_tag_phase phase)
{
    _Atomic uint64_t *state = &list->tags[slot].state;
    const uint64_t order = sn_tag_order(atomic_load_explicit(state, memory_order_relaxed));
    uint64_t posted = sn_tag_state(order, 0, SN_TAG_POSTED);

    if (!atomic_compare_exchange_strong(state, &posted, sn_tag_state(order, 0, phase)))
        return false;
    sn_taglist_unindex(list, slot);
    return true;
}

/* The owner may be rewriting any link, so each is read once, checked, and followed a bounded number
 * of times. */
static uint16_t read_link(const uint16_t *link)
{
    return *(const volatile uint16_t *)link;
}

static uint16_t oldest_posted(const struct sn_taglist *list, uint64_t tag, uint64_t mask,
                              uint64_t *state)
{
    uint16_t first = read_link(bucket_of(list, tag, mask));
    uint32_t budget = list->slots;

    while (first < list->slots &&
           (list->tags[first].tag != tag || list->tags[first].mask != mask) && --budget)
        first = read_link(&list->tags[first].next_key);

    for (uint16_t slot = first; slot < list->slots && budget-- > 0;) {
        *state = atomic_load(&list->tags[slot].state);
        if (sn_tag_phase(*state) == SN_TAG_POSTED)
            return slot;
        slot = read_link(&list->tags[slot].younger);
        if (slot == first)
            break;
    }
    return SN_NO_SLOT;
}

uint16_t sn_taglist_find_posted(const struct sn_taglist *list, uint64_t tag, uint64_t *state)
{
    const uint32_t mask_count = tw_min(list->header->mask_count, list->slots);
    uint64_t oldest = list->header->active_below;
    uint16_t found = SN_NO_SLOT;

    for (uint32_t i = 0; i < mask_count; i++) {
        const uint64_t mask = list->masks[i].mask;
        uint64_t candidate = 0;
        const uint16_t slot = oldest_posted(list, tag & mask, mask, &candidate);

        if (slot != SN_NO_SLOT && sn_tag_order(candidate) < oldest) {
            oldest = sn_tag_order(candidate);
            *state = candidate;
            found = slot;
        }
    }
    return found;
}
