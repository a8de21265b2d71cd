/* SPDX-License-Identifier: BSD-3-Clause */
/* Where contiguous data lands on its way into a buffer with gaps. */
#include "mtl/stage.h"

#include <stdlib.h>

/* The first stages have pieces that outweigh the cost of a read. Many peers at once hide it. */
#define LARGE_STAGES 8
#define LARGE_PIECE  (128 << 10)
#define SMALL_PIECE  (16 << 10)

struct tw_mtl_stage {
    ucs_list_link_t link;
    ucs_list_link_t requests; /* the first has its turn; without any, the stage is free */
    uct_ep_h ep;
    uct_mem_h memh;
    size_t piece;
    char bytes[];
};

static ucs_status_t stage_create(size_t piece, struct tw_mtl_stage **created)
{
    struct tw_mtl_stage *stage = malloc(sizeof(*stage) + 2 * piece);
    const ucs_status_t status = stage ? uct_md_mem_reg(tw_mtl.md, stage->bytes, 2 * piece,
                                                       UCT_MD_MEM_ACCESS_LOCAL_WRITE, &stage->memh)
                                      : UCS_ERR_NO_MEMORY;

    if (status != UCS_OK) {
        free(stage);
        return status;
    }
    stage->piece = piece;
    ucs_list_head_init(&stage->requests);
    ucs_list_add_tail(&tw_mtl.stages, &stage->link);
    *created = stage;
    return UCS_OK;
}

/* The stage that serves the endpoint now, or else the first free one, or else a new one. */
static ucs_status_t stage_find(uct_ep_h ep, struct tw_mtl_stage **found)
{
    struct tw_mtl_stage *stage;
    unsigned count = 0;

    *found = NULL;
    ucs_list_for_each (stage, &tw_mtl.stages, link) {
        if (ucs_list_is_empty(&stage->requests) ? !*found : stage->ep == ep)
            *found = stage;
        count++;
    }
    return *found ? UCS_OK : stage_create(count < LARGE_STAGES ? LARGE_PIECE : SMALL_PIECE, found);
}

static void stage_start_first(struct tw_mtl_stage *stage)
{
    struct tw_mtl_request *first = tw_mtl_request_of(stage->requests.next, receive.stage_link);

    tw_mtl_request_queue(first, first->pending.func);
}

ucs_status_t tw_mtl_stage_enter(struct tw_mtl_request *request, uct_pending_callback_t step)
{
    struct tw_mtl_stage *stage;
    const ucs_status_t status = stage_find(request->ep, &stage);

    if (status != UCS_OK)
        return status;
    request->receive.stage = stage;
    request->pending.func = step;
    stage->ep = request->ep;
    ucs_list_add_tail(&stage->requests, &request->receive.stage_link);
    if (stage->requests.next == &request->receive.stage_link)
        stage_start_first(stage);
    return UCS_OK;
}

void tw_mtl_stage_leave(struct tw_mtl_request *request)
{
    ucs_list_del(&request->receive.stage_link);
    if (!ucs_list_is_empty(&request->receive.stage->requests))
        stage_start_first(request->receive.stage);
}

uct_iov_t tw_mtl_stage_piece(struct tw_mtl_stage *stage, size_t offset)
{
    return (uct_iov_t){stage->bytes + offset % (2 * stage->piece), stage->piece, stage->memh,
                       .count = 1};
}

void tw_mtl_stages_destroy(void)
{
    struct tw_mtl_stage *stage, *next;

    ucs_list_for_each_safe (stage, next, &tw_mtl.stages, link) {
        uct_md_mem_dereg(tw_mtl.md, stage->memh);
        free(stage);
    }
}
