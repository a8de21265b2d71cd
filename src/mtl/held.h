/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Held receives wait in the MTL and not in the iface, which hands their messages up as unexpected.
 *
 * The iface takes only a contiguous buffer that is as long as the message, which a receive with
 * gaps does not have. With two paths, a receive from any source is held too, or both ifaces could
 * match it at once. An iface's receives match first, so a later receive is held if it could take a
 * held one's message.
 */
#pragma once

#include "mtl/request.h"

TW_INLINE bool tw_mtl_held_may_overlap(struct tw_mtl_selector selector)
{
    return tw_mtl.held.count && (selector.pattern || tw_matcher_find(&tw_mtl.held, selector.key));
}

/* False without memory. */
static inline bool tw_mtl_held_add(struct tw_mtl_request *request, struct tw_mtl_selector selector)
{
    if (!tw_matcher_reserve(&tw_mtl.held))
        return false;
    request->place = TW_MTL_HELD;
    request->held.node.tag = selector.key;
    request->held.node.mask = tw_mtl_pattern_mask(selector.pattern);
    tw_matcher_append(&tw_mtl.held, &request->held);
    return true;
}

static inline void tw_mtl_held_remove(struct tw_mtl_request *request)
{
    request->place = TW_MTL_NOWHERE;
    tw_matcher_remove(&tw_mtl.held, &request->held);
}

/* Removes the oldest receive that matches. NULL if there is none. */
TW_INLINE struct tw_mtl_request *tw_mtl_held_take(uct_tag_t tag)
{
    struct tw_match_entry *entry =
        tw_unlikely(tw_mtl.held.count) ? tw_matcher_find(&tw_mtl.held, tag) : NULL;

    if (!entry)
        return NULL;
    tw_mtl_held_remove(tw_mtl_request_of(entry, held));
    return tw_mtl_request_of(entry, held);
}
