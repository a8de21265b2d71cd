/* SPDX-License-Identifier: BSD-3-Clause */
/* Posts receives, and records how they end. */

#include "cli/check/posted.h"

#include "base/compiler.h"

#include <string.h>

static struct tw_posted *posted_of(uct_tag_context_t *context)
{
    return tw_container_of(context, struct tw_posted, context);
}

static void on_consumed(uct_tag_context_t *context)
{
    struct tw_posted *posted = posted_of(context);

    tw_require(!posted->consumed && !posted->done);
    posted->consumed = true;
}

static void end(struct tw_posted *posted, uct_tag_t tag, size_t length, ucs_status_t status)
{
    tw_require(!posted->done);
    tw_require(posted->consumed || status == UCS_ERR_CANCELED);
    tw_node_renew_patience();
    posted->done = true;
    posted->tag = tag;
    posted->length = length;
    posted->status = status;
}

static void on_completed(uct_tag_context_t *context, uct_tag_t tag, uint64_t immediate,
                         size_t length, void *inline_data, ucs_status_t status)
{
    struct tw_posted *posted = posted_of(context);

    end(posted, tag, length, status);
    posted->immediate = immediate;
    if (status != UCS_OK)
        return;
    tw_require(length <= posted->buffer->length);
    if (inline_data)
        memcpy(posted->buffer->data, inline_data, length);
}

static void on_software_rndv(uct_tag_context_t *context, uct_tag_t tag, const void *header,
                             unsigned length, ucs_status_t status, unsigned flags)
{
    struct tw_posted *posted = posted_of(context);

    end(posted, tag, length, status);
    posted->software_rndv = true;
    if (status != UCS_OK)
        return;
    tw_require(length <= sizeof(posted->header));
    tw_require((flags & UCT_TAG_RECV_CB_INLINE_DATA) || header == posted->buffer->data);
    memcpy(posted->header, header, length);
}

void tw_posted_start(struct tw_node *node, struct tw_posted *posted, uct_tag_t tag, uct_tag_t mask,
                     size_t length)
{
    struct tw_buffer *buffer = tw_buffer_create(node, length, TW_BLANK);
    const uct_iov_t iov = {
        .buffer = buffer->data, .length = length, .memh = buffer->memh, .count = 1};

    *posted = (struct tw_posted){
        .context = {.tag_consumed_cb = on_consumed,
                    .completed_cb = on_completed,
                    .rndv_cb = on_software_rndv},
        .buffer = buffer,
    };
    tw_require_ok(uct_iface_tag_recv_zcopy(node->uct.iface, tag, mask, &iov, 1, &posted->context));
}

ucs_status_t tw_posted_finish(struct tw_node *node, struct tw_posted *posted)
{
    tw_node_wait(node, posted->done);
    return posted->status;
}

void tw_posted_expect(struct tw_node *node, struct tw_posted *posted, uct_tag_t tag, size_t length)
{
    tw_require_ok(tw_posted_finish(node, posted));
    tw_require(!posted->software_rndv);
    tw_require(posted->tag == tag);
    tw_require(posted->length == length);
    tw_require(tw_pattern_holds(posted->buffer->data, length, (unsigned)tag));
}
