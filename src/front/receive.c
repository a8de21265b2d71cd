/* SPDX-License-Identifier: BSD-3-Clause */
/* The receives that the front follows to their completion. */
#include "front/receive.h"

#include "front/depth.h"
#include "front/handles.h"
#include "front/lock.h"

#include <alloca.h>
#include <stdlib.h>
#include <string.h>

/* From the start of a receive to UCP's part of its stand-in, which stays as aligned as malloc's. */
#define STAND_IN_OFFSET tw_align_up(sizeof(struct tw_front_receive) + sizeof(void *), 16)

/* Later versions of UCX add fields after memh, none of them for a receive. */
#define PARAM_SIZE   (offsetof(ucp_request_param_t, memh) + sizeof(ucp_mem_h))
#define LATER_FIELDS (UCP_OP_ATTR_FLAG_NO_IMM_CMPL - 2 * UCP_OP_ATTR_FIELD_MEMH)

static void *stand_in_of(struct tw_front_receive *receive)
{
    return (char *)receive + STAND_IN_OFFSET + tw_ucp.request_size;
}

/* Deep queues outgrow the caches. This fetches a receive's lines at once, and not one by one. */
static void prefetch(struct tw_front_receive *receive)
{
    for (char *line = (char *)receive; line <= (char *)stand_in_of(receive); line += TW_CACHE_LINE)
        tw_prefetch_exclusive(line);
}

bool tw_front_receives_can_wait(void)
{
    char *zeros = memset(alloca(tw_ucp.request_size), 0, tw_ucp.request_size);

    return tw_ucp.request_check_status(zeros + tw_ucp.request_size) == UCS_INPROGRESS;
}

/* As in UCP's pool, the program initialises a request once, however often it is used. */
TW_COLD static bool add_spare(struct tw_front *front)
{
    struct tw_front_receive *receive =
        calloc(1, STAND_IN_OFFSET + tw_ucp.request_size + front->settings.request_size);

    if (!receive)
        return false;
    receive->front = front;
    receive->next_made = front->receives;
    front->receives = receive;
    *tw_front_mark_of(stand_in_of(receive)) = TW_FRONT_MARK;
    ucs_list_add_head(&front->spare_receives, &receive->match.link);
    if (front->settings.request_init)
        front->settings.request_init(stand_in_of(receive));
    return true;
}

/* Like UCP, this cleans up only the requests that the program has given back. */
void tw_front_receives_destroy(struct tw_front *front)
{
    struct tw_front_receive *receive;

    ucs_list_for_each (receive, &front->spare_receives, match.link) {
        if (front->settings.request_cleanup)
            front->settings.request_cleanup(stand_in_of(receive));
    }
    for (; (receive = front->receives); free(receive)) {
        front->receives = receive->next_made;
        if (receive->is_listed)
            tw_front_handles_remove(receive);
    }
}

static void recycle(struct tw_front_receive *receive)
{
    ucs_list_add_head(&receive->front->spare_receives, &receive->match.link);
}

static void stop_following(struct tw_front_receive *receive)
{
    tw_front_remove_share(receive->front, &receive->share);
    if (--receive->front->waiting == 0)
        tw_front_put_off_sample(receive->front, &receive->front->receives_until_sample);
    receive->is_complete = true;
    if (receive->is_listed)
        tw_front_handles_remove(receive);
}

static void on_completion(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                          void *argument)
{
    struct tw_front_receive *receive = argument;
    /* Otherwise the program frees it, perhaps in the callback. */
    const bool is_unowned = receive->is_freed || request != stand_in_of(receive);

    if (status == UCS_OK)
        receive->front->counters.bytes += info->length;
    stop_following(receive);
    if (receive->callback)
        receive->callback(request, receive->failure ?: status, info, receive->user_data);
    if (is_unowned)
        recycle(receive);
}

TW_INLINE struct tw_front_receive *make(const struct tw_front_post *post, size_t stands_for)
{
    struct tw_front *front = post->front;
    const ucp_request_param_t *given = post->param;
    const uint32_t fields = given->op_attr_mask;

    if (ucs_list_is_empty(&front->spare_receives) && !add_spare(front))
        return NULL;

    struct tw_front_receive *receive =
        ucs_list_extract_head(&front->spare_receives, struct tw_front_receive, match.link);

    receive->callback = fields & UCP_OP_ATTR_FIELD_CALLBACK ? given->cb.recv : NULL;
    receive->user_data = fields & UCP_OP_ATTR_FIELD_USER_DATA ? given->user_data : NULL;
    receive->failure = UCS_OK;
    receive->is_complete = receive->is_freed = false;
    memcpy(&receive->param, given, PARAM_SIZE);
    receive->param.op_attr_mask = (fields & ~LATER_FIELDS) | UCP_OP_ATTR_FIELD_REQUEST |
                                  UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    receive->param.cb.recv = on_completion;
    receive->param.user_data = receive;
    if (!(fields & UCP_OP_ATTR_FIELD_REQUEST))
        receive->param.request = stand_in_of(receive);

    tw_front_add_share(front, &receive->share, post->tag, post->mask, stands_for);
    front->counters.posted_max = tw_max(front->counters.posted_max, ++front->waiting);
    if (atomic_load_explicit(&front->gate, memory_order_relaxed) & TW_GATE_SHARED)
        tw_front_handles_add(receive);
    return receive;
}

ucs_status_ptr_t tw_front_receive_sample(const struct tw_front_post *post, size_t stands_for)
{
    struct tw_front_receive *receive = make(post, stands_for);
    ucs_status_ptr_t result =
        tw_ucp.tag_recv_nbx(post->front->worker, post->buffer, post->count, post->tag, post->mask,
                            receive ? &receive->param : post->param);

    /* It has completed or failed with neither a request nor a callback. */
    if (receive && !UCS_PTR_IS_PTR(result)) {
        stop_following(receive);
        recycle(receive);
    }
    return result;
}

struct tw_front_receive *tw_front_receive_make_waiting(const struct tw_front_post *post)
{
    struct tw_front_receive *receive = make(post, 1);

    if (!receive)
        return NULL;
    if (!ucs_list_is_empty(&post->front->spare_receives))
        prefetch(ucs_list_head(&post->front->spare_receives, struct tw_front_receive, match.link));
    receive->match.node.tag = post->tag & post->mask;
    receive->match.node.mask = post->mask;
    receive->buffer = post->buffer;
    receive->count = post->count;
    receive->param.op_attr_mask &= ~UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    receive->param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    memset((char *)receive->param.request - tw_ucp.request_size, 0, tw_ucp.request_size);

    receive->unpacking.ops = NULL;
    if (tw_front_datatype_class(&receive->param) == UCP_DATATYPE_GENERIC)
        tw_front_unpacking_start(&receive->unpacking, &receive->buffer, receive->count,
                                 &receive->param.datatype);
    return receive;
}

void tw_front_receive_cancel(struct tw_front_receive *receive)
{
    if (receive->unpacking.ops)
        tw_front_unpacking_finish(&receive->unpacking);
    tw_front_post_and_cancel(receive->front, &receive->param);
}

/* The program has its request already, so a refusal has to reach it as a completion. */
static void check_accepted(struct tw_front_receive *receive, ucs_status_ptr_t result)
{
    if (tw_unlikely(UCS_PTR_IS_ERR(result))) {
        receive->failure = UCS_PTR_STATUS(result);
        tw_front_receive_cancel(receive);
    }
}

void tw_front_receive_deliver(struct tw_front_receive *receive, ucp_tag_message_h message)
{
    prefetch(receive);
    check_accepted(receive, tw_ucp.tag_msg_recv_nbx(receive->front->worker, receive->buffer,
                                                    receive->count, message, &receive->param));
}

void tw_front_receive_hand_back(struct tw_front_receive *receive)
{
    check_accepted(receive, tw_ucp.tag_recv_nbx(receive->front->worker, receive->buffer,
                                                receive->count, receive->match.node.tag,
                                                receive->match.node.mask, &receive->param));
}

static void release_locked(void *argument)
{
    struct tw_front_receive *receive = argument;

    if (receive->is_complete)
        recycle(receive);
    else
        receive->is_freed = true;
}

static void free_locked(void *argument)
{
    ((struct tw_front_receive *)argument)->callback = NULL;
    release_locked(argument);
}

void tw_front_stand_in_free(void *request, bool keeps_callback)
{
    struct tw_front_receive *receive =
        (void *)((char *)request - tw_ucp.request_size - STAND_IN_OFFSET);

    if (keeps_callback)
        tw_front_run_locked(receive->front, release_locked, receive);
    else
        tw_front_run_locked(receive->front, free_locked, receive);
}
