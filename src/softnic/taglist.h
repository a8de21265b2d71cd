/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The NIC's tag list: one hash lookup per mask in use, ties by posting order.
 *
 * Entries start in a queue of recent ones, and move to the index only when a message passes them,
 * so messages that come in posting order cost no hashing.
 *
 * Only the owner changes the index, with the version odd meanwhile. A sender that matches for the
 * owner reads the index, checks that the version stood still, and takes its entry with one
 * compare-and-swap, as the owner does. So nobody waits for anybody.
 */
#pragma once

#include "softnic/layout.h"

#define SN_MAX_LIST_SLOTS 32768

/* sn_tag.state packs the entry's place in posting order, a sender's lane, and one of these. */
enum sn_tag_phase {
    SN_TAG_FREE,
    SN_TAG_POSTED,
    SN_TAG_TAKEN,   /* by the owner, whose transfer is under way */
    SN_TAG_CLAIMED, /* by a sender, which describes the message in its lane's claim */
    SN_TAG_FILLED,  /* by that sender, which has moved the description to matches[] */
};

enum sn_tag_place {
    SN_TAG_UNLISTED,
    SN_TAG_RECENT,
    SN_TAG_INDEXED,
};

struct sn_tag {
    _Alignas(TW_CACHE_LINE) uint64_t tag; /* in wire order, and masked */
    uint64_t mask;
    uint64_t address;
    uint32_t length;
    uint32_t lkey;
    _Atomic uint64_t state;
    uint16_t next_key; /* chains the oldest entries of the keys in one bucket */
    uint16_t younger;  /* the entries of one key form a ring, and so do the recent ones */
    uint16_t older;
    uint8_t place;
};

struct sn_tag_mask {
    uint64_t mask;
    uint64_t users;
};

struct sn_taglist_header {
    _Alignas(TW_CACHE_LINE) _Atomic uint32_t version;
    uint32_t mask_count;
    uint32_t pd;
    uint64_t next_order;
    /* Entries from this order on match nothing until the phase counts agree. */
    uint64_t active_below;
};

/* One process's view of a list. */
struct sn_taglist {
    struct sn_taglist_header *header;
    struct sn_tag *tags; /* with one extra entry, the head of the ring of recent ones */
    struct sn_match *matches;
    struct sn_tag_mask *masks;
    uint16_t *buckets;
    uint32_t slots;
};

size_t sn_taglist_size(uint32_t slots);
/* MEMORY has sn_taglist_size bytes, aligned to a cache line. */
void sn_taglist_view(struct sn_taglist *list, void *memory, uint32_t slots);
/* For zeroed memory. */
void sn_taglist_init(struct sn_taglist *list, uint32_t pd);

/* The owner's calls. */
void sn_taglist_unlist(struct sn_taglist *list, uint16_t slot);
/* The oldest active listed entry that matches, even if a sender has it; or SN_NO_SLOT. */
uint16_t sn_taglist_find(struct sn_taglist *list, uint64_t tag);
/* Moves a posted entry to PHASE and off the list. False if it is not posted. */
bool sn_taglist_take(struct sn_taglist *list, uint16_t slot, enum sn_tag_phase phase);

/* A sender's search, which passes over claimed entries. Valid if the version stood still. */
uint16_t sn_taglist_find_posted(const struct sn_taglist *list, uint64_t tag, uint64_t *state);

static inline enum sn_tag_phase sn_tag_phase(uint64_t state)
{
    return state & 0xf;
}

static inline uint32_t sn_tag_lane(uint64_t state)
{
    return state >> 4 & 0xfff;
}

static inline uint64_t sn_tag_order(uint64_t state)
{
    return state >> 16;
}

static inline uint64_t sn_tag_state(uint64_t order, uint32_t lane, enum sn_tag_phase phase)
{
    return order << 16 | lane << 4 | phase;
}

/* While senders may assist, each change to the list or to active_below is between these two. */
TW_INLINE uint32_t sn_taglist_change_begin(struct sn_taglist_header *header)
{
    const uint32_t version = atomic_load_explicit(&header->version, memory_order_relaxed);

    atomic_store_explicit(&header->version, version + 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    return version;
}

TW_INLINE void sn_taglist_change_end(struct sn_taglist_header *header, uint32_t version)
{
    atomic_store_explicit(&header->version, version + 2, memory_order_release);
}

/* Makes the entry in SLOT the youngest of the ring whose oldest, or closing, entry is in FIRST. */
TW_INLINE void sn_tags_link(struct sn_tag *tags, size_t slot, size_t first)
{
    const size_t last = tags[first].older;

    tags[slot].younger = first;
    tags[slot].older = last;
    tags[last].younger = tags[first].older = slot;
}

TW_INLINE void sn_tags_unlink(struct sn_tag *tags, struct sn_tag *entry)
{
    const size_t older = entry->older;
    const size_t younger = entry->younger;

    tags[older].younger = younger;
    tags[younger].older = older;
    entry->place = SN_TAG_UNLISTED;
}

TW_INLINE bool sn_taglist_is_empty(const struct sn_taglist *list)
{
    return list->tags[list->slots].younger == list->slots && list->header->mask_count == 0;
}

TW_INLINE bool sn_tag_matches(const struct sn_tag *entry, uint64_t tag)
{
    return (tag & entry->mask) == entry->tag;
}

/*
 * Appends an entry, which is inactive until active_below passes it. The caller fills it in within
 * the same change.
 */
TW_INLINE struct sn_tag *sn_taglist_append(const struct sn_taglist *list, size_t slot)
{
    struct sn_tag *tags = list->tags;
    struct sn_tag *entry = &tags[slot];
    const uint64_t order = list->header->next_order++;

    __builtin_prefetch(entry + 4, 1); /* slots mostly come round in order */
    sn_tags_link(tags, slot, list->slots);
    atomic_store_explicit(&entry->state, sn_tag_state(order, 0, SN_TAG_POSTED),
                          memory_order_relaxed);
    entry->place = SN_TAG_RECENT;
    return entry;
}
