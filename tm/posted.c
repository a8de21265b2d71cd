/* SPDX-License-Identifier: BSD-3-Clause */
/* All posted receives, in order: the oldest in the NIC's list, the rest on the host. */

#include "tm/posted.h"

static struct tw_receive *receive_at(ucs_list_link_t *link)
{
    return tw_container_of(link, struct tw_receive, link);
}

bool tw_posted_init(struct tw_posted *posted, struct tw_taglist *list)
{
    *posted = (struct tw_posted){.overflow = &posted->receives, .list = list};
    ucs_list_head_init(&posted->receives);
    return tw_matcher_init(&posted->matcher);
}

void tw_posted_destroy(struct tw_posted *posted)
{
    tw_matcher_destroy(&posted->matcher);
}

void tw_posted_add(struct tw_posted *posted, struct tw_receive *receive)
{
    posted->count++;
    receive->slot = TW_NO_SLOT;
    receive->is_posted = true;
    receive->is_indexed = false;
    ucs_list_add_tail(&posted->receives, &receive->link);

    /* In the NIC's list it could take a message from an older receive that is not. */
    if (tw_likely(posted->overflow == &posted->receives) &&
        !tw_likely(posted->list && tw_taglist_add(posted->list, receive, false)))
        posted->overflow = &receive->link;
}

void tw_posted_remove(struct tw_posted *posted, struct tw_receive *receive)
{
    if (tw_unlikely(!receive->is_posted))
        return;
    if (tw_unlikely(posted->overflow == &receive->link))
        posted->overflow = receive->link.next;
    if (tw_unlikely(receive->is_indexed))
        tw_matcher_remove(&posted->matcher, &receive->match);
    ucs_list_del(&receive->link);
    receive->is_posted = false;
    posted->count--;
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

TW_NOINLINE static struct tw_receive *look_up(struct tw_posted *posted, uint64_t tag)
{
    ucs_list_link_t *link = posted->receives.prev;

    while (link != &posted->receives && !receive_at(link)->is_indexed)
        link = link->prev;
    while ((link = link->next) != &posted->receives) {
        receive_at(link)->is_indexed = true;
        tw_matcher_insert(&posted->matcher, &receive_at(link)->match);
    }
    struct tw_match_entry *entry = tw_matcher_find(&posted->matcher, tag);
    return entry ? tw_container_of(entry, struct tw_receive, match) : NULL;
}

struct tw_receive *tw_posted_match(struct tw_posted *posted, uint64_t tag)
{
    struct tw_taglist *list = posted->list;

    if (list)
        list->handled++;
    if (posted->count == 0 ||
        (list && !list->may_be_inactive && posted->overflow == &posted->receives))
        return NULL;

    /* The common case needs no index: the message is for the oldest receive of all. */
    struct tw_receive *receive = receive_at(posted->receives.next);
    if ((tag & receive->match.node.mask) != receive->match.node.tag &&
        !(receive = look_up(posted, tag)))
        return NULL;
    tw_posted_remove(posted, receive);
    /* The DEL is the first WQE to report this message, so the entry goes before it could wake. */
    if (list && receive->slot != TW_NO_SLOT)
        tw_taglist_del_inactive(list, receive);
    return receive;
}

TW_NOINLINE static void promote(struct tw_posted *posted)
{
    while (posted->overflow != &posted->receives &&
           tw_taglist_add(posted->list, receive_at(posted->overflow), false))
        posted->overflow = posted->overflow->next;
}

void tw_posted_catch_up(struct tw_posted *posted)
{
    if (!posted->list)
        return;
    if (posted->overflow != &posted->receives)
        promote(posted);
    tw_taglist_catch_up(posted->list);
}

bool tw_posted_leave_list(struct tw_posted *posted)
{
    struct tw_receive *receive;

    if (!posted->list)
        return true;
    /* The newest goes first, so that the list never has a receive without the older ones. */
    while (posted->overflow != posted->receives.next) {
        posted->overflow = posted->overflow->prev;
        tw_taglist_del(posted->list, receive_at(posted->overflow));
    }
    tw_taglist_close(posted->list);
    ucs_list_for_each (receive, &posted->receives, link) {
        if (receive->slot != TW_NO_SLOT)
            return false;
    }
    return true;
}
