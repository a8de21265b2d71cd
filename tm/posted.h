/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All posted receives, in order: the oldest in the NIC's list, the rest on the host.
 *
 * A message that the NIC did not match may still belong to a receive: one that overflowed, or one
 * that was inactive when the message came. So the host's matcher has them all.
 */
#pragma once

#include "tm/taglist.h"

struct tw_posted {
    struct tw_matcher matcher;
    ucs_list_link_t *overflow; /* the first entry that the NIC lacks, or &matcher.entries */
    struct tw_taglist *list;   /* NULL where the host does all the matching */
    bool is_behind;            /* tw_posted_catch_up may have work */
};

/* False without memory. */
bool tw_posted_init(struct tw_posted *posted, struct tw_taglist *list);
void tw_posted_destroy(struct tw_posted *posted);

TW_INLINE bool tw_posted_has_room(const struct tw_posted *posted)
{
    return tw_matcher_has_room(&posted->matcher);
}

/* False without memory. */
TW_INLINE bool tw_posted_reserve(struct tw_posted *posted)
{
    return tw_matcher_reserve(&posted->matcher);
}

/* There must be room. */
void tw_posted_add(struct tw_posted *posted, struct tw_receive *receive);

/* The NIC has matched it. */
void tw_posted_remove(struct tw_posted *posted, struct tw_receive *receive);

/* True if it is gone now. Otherwise the NIC's CQEs will say that it was removed, or matched. */
bool tw_posted_cancel(struct tw_posted *posted, struct tw_receive *receive);

/* For each tagged message that the NIC did not match, in order: takes out its receive, if any. */
struct tw_receive *tw_posted_match(struct tw_posted *posted, uint64_t tag);

/*
 * Whether the NIC has tried every receive on such a message.
 * If so, tw_posted_match would only call tw_posted_count_unexpected.
 */
TW_INLINE bool tw_posted_were_all_tried(const struct tw_posted *posted)
{
    return tw_likely(posted->matcher.count == 0) ||
           (posted->list && !posted->list->may_be_inactive &&
            posted->overflow == &posted->matcher.entries);
}

/* The queue must have a list. Now and then the count is due to be reported for its age alone. */
TW_INLINE void tw_posted_count_unexpected(struct tw_posted *posted)
{
    if (tw_unlikely(++posted->list->handled % (TW_MOST_UNREPORTED / 4) == 0))
        posted->is_behind = true;
}

/* After CQEs, if it is behind: moves overflowed receives into free slots, and reports the count. */
void tw_posted_catch_up(struct tw_posted *posted);

/* Moves all receives, later ones too, to the host. False until the NIC's CQEs have confirmed it. */
bool tw_posted_leave_list(struct tw_posted *posted);
