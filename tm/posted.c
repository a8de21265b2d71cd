/* SPDX-License-Identifier: BSD-3-Clause */
/* All posted receives, in order: the oldest in the NIC's list, the rest on the host. */

#include "tm/posted.h"

static struct tw_receive *receive_at(ucs_list_link_t *link)
{
    return tw_container_of(link, struct tw_receive, match.link);
}

bool tw_posted_init(struct tw_posted *posted, struct tw_taglist *list)
{
    *posted = (struct tw_posted){.overflow = &posted->matcher.entries, .list = list};
    return tw_matcher_init(&posted->matcher);
}

void tw_posted_destroy(struct tw_posted *posted)
{
    tw_matcher_destroy(&posted->matcher);
}

void tw_posted_add(struct tw_posted *posted, struct tw_receive *receive)
{
    receive->slot = TW_NO_SLOT;
    receive->is_posted = true;
    tw_matcher_append(&posted->matcher, &receive->match);

    /* It enters the NIC's list only if all older ones have, or it could take their messages. */
    if (tw_likely(posted->overflow == &posted->matcher.entries) &&
        !tw_likely(posted->list && tw_taglist_add(posted->list, receive, false))) {
        posted->overflow = &receive->match.link;
        posted->is_behind = posted->list != NULL;
    }
}

void tw_posted_remove(struct tw_posted *posted, struct tw_receive *receive)
{
    if (tw_unlikely(!receive->is_posted))
        return;
    if (tw_unlikely(posted->overflow == &receive->match.link))
        posted->overflow = receive->match.link.next;
    tw_matcher_remove(&posted->matcher, &receive->match);
    receive->is_posted = false;
}

bool tw_posted_cancel(struct tw_posted *posted, struct tw_receive *receive)
{
    if (!receive->is_posted)
        return false;
    tw_posted_remove(posted, receive);
    if (receive->slot == TW_NO_SLOT)
        return true;
    tw_taglist_del(posted->list, receive);
    return false;
}

struct tw_receive *tw_posted_match(struct tw_posted *posted, uint64_t tag)
{
    struct tw_taglist *list = posted->list;

    if (list)
        tw_posted_count_unexpected(posted);
    if (tw_posted_were_all_tried(posted))
        return NULL;
    posted->is_behind = list != NULL;

    struct tw_match_entry *entry = tw_matcher_find(&posted->matcher, tag);
    if (!entry)
        return NULL;

    struct tw_receive *receive = tw_container_of(entry, struct tw_receive, match);
    tw_posted_remove(posted, receive);
    /* No WQE has reported this message yet, so the NIC removes the entry before activating it. */
    if (list && receive->slot != TW_NO_SLOT)
        tw_taglist_del_inactive(list, receive);
    return receive;
}

void tw_posted_catch_up(struct tw_posted *posted)
{
    while (posted->overflow != &posted->matcher.entries &&
           tw_taglist_add(posted->list, receive_at(posted->overflow), false))
        posted->overflow = posted->overflow->next;
    posted->is_behind =
        !tw_taglist_catch_up(posted->list) || posted->overflow != &posted->matcher.entries;
}

bool tw_posted_leave_list(struct tw_posted *posted)
{
    struct tw_receive *receive;

    if (!posted->list)
        return true;
    /* The newest goes first, so that the list never has a receive without the older ones. */
    while (posted->overflow != posted->matcher.entries.next) {
        posted->overflow = posted->overflow->prev;
        tw_taglist_del(posted->list, receive_at(posted->overflow));
    }
    tw_taglist_close(posted->list);
    ucs_list_for_each (receive, &posted->matcher.entries, match.link) {
        if (receive->slot != TW_NO_SLOT)
            return false;
    }
    return true;
}
