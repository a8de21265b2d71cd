/* SPDX-License-Identifier: BSD-3-Clause */
/* Where contiguous data lands on its way into a buffer with gaps. */
#include "mtl/bounce.h"

#include <stdlib.h>

/*
 * A large piece spreads the fixed cost of a read over more bytes. With many peers at once their
 * reads overlap, so the later buffers can be small.
 */
#define LARGE_BOUNCES 8
#define LARGE_PIECE   (128 << 10)
#define SMALL_PIECE   (16 << 10)

struct tw_mtl_bounce {
    ucs_list_link_t link;
    ucs_list_link_t requests; /* the first is using the buffer; without any, it is free */
    uct_ep_h ep;
    uct_md_h md;
    uct_mem_h memh;
    size_t piece;
    char bytes[];
};

static ucs_status_t bounce_create(uct_md_h md, size_t piece, struct tw_mtl_bounce **created)
{
    struct tw_mtl_bounce *bounce = malloc(sizeof(*bounce) + 2 * piece);
    const ucs_status_t status = bounce
                                    ? uct_md_mem_reg(md, bounce->bytes, 2 * piece,
                                                     UCT_MD_MEM_ACCESS_LOCAL_WRITE, &bounce->memh)
                                    : UCS_ERR_NO_MEMORY;

    if (status != UCS_OK) {
        free(bounce);
        return status;
    }
    bounce->md = md;
    bounce->piece = piece;
    ucs_list_head_init(&bounce->requests);
    ucs_list_add_tail(&tw_mtl.bounces, &bounce->link);
    *created = bounce;
    return UCS_OK;
}

/* The buffer that serves the endpoint now, or else the first free one, or else a new one. */
static ucs_status_t bounce_find(uct_ep_h ep, struct tw_mtl_bounce **found)
{
    uct_md_h md = tw_mtl_path_of(ep)->uct.md;
    struct tw_mtl_bounce *bounce;
    unsigned count = 0;

    *found = NULL;
    ucs_list_for_each (bounce, &tw_mtl.bounces, link) {
        if (bounce->md != md)
            continue;
        if (ucs_list_is_empty(&bounce->requests) ? !*found : bounce->ep == ep)
            *found = bounce;
        count++;
    }
    return *found ? UCS_OK
                  : bounce_create(md, count < LARGE_BOUNCES ? LARGE_PIECE : SMALL_PIECE, found);
}

static void bounce_start_first(struct tw_mtl_bounce *bounce)
{
    struct tw_mtl_request *first = tw_mtl_request_of(bounce->requests.next, receive.bounce_link);

    tw_mtl_request_queue(first, first->pending.func);
}

ucs_status_t tw_mtl_bounce_enter(struct tw_mtl_request *request, uct_pending_callback_t attempt)
{
    struct tw_mtl_bounce *bounce;
    const ucs_status_t status = bounce_find(request->ep, &bounce);

    if (status != UCS_OK)
        return status;
    request->receive.bounce = bounce;
    request->pending.func = attempt;
    bounce->ep = request->ep;
    ucs_list_add_tail(&bounce->requests, &request->receive.bounce_link);
    if (bounce->requests.next == &request->receive.bounce_link)
        bounce_start_first(bounce);
    return UCS_OK;
}

void tw_mtl_bounce_leave(struct tw_mtl_request *request)
{
    ucs_list_del(&request->receive.bounce_link);
    if (!ucs_list_is_empty(&request->receive.bounce->requests))
        bounce_start_first(request->receive.bounce);
}

uct_iov_t tw_mtl_bounce_piece(struct tw_mtl_bounce *bounce, size_t offset)
{
    return (uct_iov_t){bounce->bytes + offset % (2 * bounce->piece), bounce->piece, bounce->memh,
                       .count = 1};
}

void tw_mtl_bounces_destroy(void)
{
    struct tw_mtl_bounce *bounce, *next;

    ucs_list_for_each_safe (bounce, next, &tw_mtl.bounces, link) {
        uct_md_mem_dereg(bounce->md, bounce->memh);
        free(bounce);
    }
}
