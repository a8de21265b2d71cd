/* SPDX-License-Identifier: BSD-3-Clause */
/* Posts, probes, cancels and matches, across UCP's queues and the front's. */
#include "front/depth.h"
#include "front/handles.h"
#include "front/lock.h"
#include "front/messages.h"
#include "front/receive.h"

struct probe {
    struct tw_front *front;
    ucp_tag_t tag;
    ucp_tag_t mask;
    int remove;
    ucp_tag_recv_info_t *info;
    ucp_tag_message_h result;
};

struct cancel {
    struct tw_front *front;
    void *request;
};

struct progress {
    struct tw_front *front;
    unsigned events;
};

static struct tw_front_receive *receive_at(ucs_list_link_t *link)
{
    return tw_container_of(link, struct tw_front_receive, match.link);
}

static struct tw_front_receive *stop_holding(struct tw_front *front, struct tw_match_entry *entry)
{
    struct tw_front_receive *receive = receive_at(&entry->link);

    tw_matcher_remove(&front->held, entry);
    receive->is_held = false;
    return receive;
}

static ucs_status_ptr_t hold(const struct tw_front_post *post)
{
    struct tw_front *front = post->front;
    struct tw_front_receive *receive;

    if (post->param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL)
        return UCS_STATUS_PTR(UCS_ERR_NO_RESOURCE);
    if (!tw_matcher_reserve(&front->held) || !(receive = tw_front_receive_make_waiting(post)))
        return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    receive->is_held = true;
    tw_matcher_append(&front->held, &receive->match);
    /* Otherwise a few long-lived receives would keep all later ones from UCP and the NIC. */
    front->wants_hand_back = front->load <= tw_front_limit(front) / 2;
    return receive->param.request;
}

/* The message is the receive's from now on, but only progress completes it. */
static ucs_status_ptr_t defer(const struct tw_front_post *post, ucp_tag_message_h message)
{
    struct tw_front_receive *receive = tw_front_receive_make_waiting(post);

    if (!receive)
        return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
    receive->message = message;
    ucs_list_add_tail(&post->front->due, &receive->match.link);
    return receive->param.request;
}

/* For a sampled receive while none is held: whether this one is the first to be. */
static bool starts_holding(const struct tw_front_post *post)
{
    struct tw_front *front = post->front;

    tw_front_sample_unexpected(front, post->tag, post->mask);
    if (front->load < tw_front_limit(front) || !tw_front_close_gate(front))
        return false;
    tw_front_index_all(front);
    return true;
}

/*
 * While receives are held, the messages in UCP's queue wait for progress to offer them to the older
 * receives first. Until then they have not arrived, as far as a post or a probe can tell.
 */
TW_INLINE ucs_status_ptr_t post_receive(const struct tw_front_post *post)
{
    struct tw_front *front = post->front;
    const bool defers = tw_front_defers(front, post->mask);
    const bool is_sample = !front->held.count && tw_front_is_sample(&front->receives_until_sample);
    const bool holds = front->held.count || (is_sample && starts_holding(post));
    const size_t stands_for = is_sample ? tw_front_plan_receive_sample(front) : 0;
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message = tw_front_search_index(front, post->tag, post->mask, true, &info);

    tw_front_note_receive(front);
    if (!message && defers && !holds)
        message = tw_ucp.tag_probe_nb(front->worker, post->tag, post->mask, true, &info);
    if (tw_unlikely(front->settings.counts)) {
        if (tw_front_count_receive(post, message, holds))
            return tw_front_post_and_count(post, stands_for);
        front->counters.bytes += message && !defers ? info.length : 0;
    }

    if (message && defers)
        return defer(post, message);
    if (message)
        return tw_ucp.tag_msg_recv_nbx(front->worker, post->buffer, post->count, message,
                                       post->param);
    if (holds)
        return hold(post);
    if (is_sample)
        return tw_front_receive_sample(post, stands_for);
    return tw_ucp.tag_recv_nbx(front->worker, post->buffer, post->count, post->tag, post->mask,
                               post->param);
}

TW_FLATTEN TW_NOINLINE static void post_locked(void *argument)
{
    struct tw_front_post *post = argument;

    post->result = post_receive(post);
    tw_front_update_gate(post->front);
}

/*
 * Whether the index is all that a call has to mind: no other thread, no held receive, no counter
 * and no sample. Then the steps above shrink to a search there, and another in UCP.
 */
TW_INLINE bool needs_only_index(struct tw_front *front, long *countdown)
{
    return front->gate == TW_GATE_INDEXED && --*countdown >= 0;
}

TW_INLINE ucp_tag_message_h search_only_index(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask,
                                              bool remove, ucp_tag_recv_info_t *info)
{
    ucp_tag_message_h message = tw_front_search_index(front, tag, mask, remove, info);

    if (tw_unexpected_is_empty(&front->index))
        tw_front_update_gate(front);
    return message;
}

ucs_status_ptr_t tw_front_tag_recv(struct tw_front *front, void *buffer, size_t count,
                                   ucp_tag_t tag, ucp_tag_t mask, const ucp_request_param_t *param)
{
    if (!tw_front_defers(front, mask) && needs_only_index(front, &front->receives_until_sample)) {
        ucp_tag_message_h message =
            search_only_index(front, tag, mask, true, &(ucp_tag_recv_info_t){0});

        return message ? tw_ucp.tag_msg_recv_nbx(front->worker, buffer, count, message, param)
                       : tw_ucp.tag_recv_nbx(front->worker, buffer, count, tag, mask, param);
    }

    struct tw_front_post post = {front, buffer, count, tag, mask, param, NULL};

    tw_front_run_locked(front, post_locked, &post);
    return post.result;
}

TW_FLATTEN TW_NOINLINE static void probe_locked(void *argument)
{
    struct probe *probe = argument;
    struct tw_front *front = probe->front;

    if (!front->held.count && tw_front_is_sample(&front->probes_until_sample)) {
        tw_front_sample_unexpected(front, probe->tag, probe->mask);
        tw_front_plan_probe_sample(front);
        tw_front_put_off_sample(front, &front->probes_until_sample);
    }
    probe->result =
        tw_front_search_index(front, probe->tag, probe->mask, probe->remove, probe->info);
    if (!probe->result && !front->held.count)
        probe->result =
            tw_ucp.tag_probe_nb(front->worker, probe->tag, probe->mask, probe->remove, probe->info);

    front->counters.probes++;
    if (tw_unlikely(front->settings.counts) && probe->result && probe->remove)
        tw_front_count_matched_probe(front, probe->mask, probe->info->length);
    tw_front_update_gate(front);
}

ucp_tag_message_h tw_front_tag_probe(struct tw_front *front, ucp_tag_t tag, ucp_tag_t mask,
                                     int remove, ucp_tag_recv_info_t *info)
{
    if (needs_only_index(front, &front->probes_until_sample))
        return search_only_index(front, tag, mask, remove, info)
                   ?: tw_ucp.tag_probe_nb(front->worker, tag, mask, remove, info);

    struct probe probe = {front, tag, mask, remove, info, NULL};

    tw_front_run_locked(front, probe_locked, &probe);
    return probe.result;
}

static void cancel_locked(void *argument)
{
    const struct cancel *cancel = argument;
    struct tw_front *front = cancel->front;

    /* The receives that are not listed yet are the youngest. */
    for (ucs_list_link_t *link = front->held.entries.prev;
         link != &front->held.entries && !receive_at(link)->is_listed; link = link->prev)
        tw_front_handles_add(receive_at(link));

    struct tw_front_receive *receive = tw_front_handles_find(cancel->request);

    if (receive && receive->is_held)
        tw_front_receive_cancel(stop_holding(front, &receive->match));
    else
        tw_ucp.request_cancel(front->worker, cancel->request);
    tw_front_update_gate(front);
}

void tw_front_request_cancel(struct tw_front *front, void *request)
{
    tw_front_run_locked(front, cancel_locked, &(struct cancel){front, request});
}

/* Gives UCP's oldest message to its held receive, or indexes it. False if there is none. */
static bool match_oldest(struct tw_front *front)
{
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message = tw_front_take_oldest(front, &info);

    if (!message)
        return false;

    struct tw_match_entry *entry = tw_matcher_find(&front->held, info.sender_tag);

    if (!entry) {
        tw_unexpected_append(&front->index, info.sender_tag, message, info.length);
        return true;
    }
    if (entry != tw_matcher_oldest(&front->held))
        tw_front_note_search(front);
    tw_front_receive_deliver(stop_holding(front, entry), message);
    return true;
}

/* Each step may run a callback that calls the front again, so each looks at the queues anew. */
TW_FLATTEN static void progress_locked(void *argument)
{
    struct progress *progress = argument;
    struct tw_front *front = progress->front;

    for (; !ucs_list_is_empty(&front->due); progress->events++) {
        struct tw_front_receive *receive =
            ucs_list_extract_head(&front->due, struct tw_front_receive, match.link);

        tw_front_receive_deliver(receive, receive->message);
    }
    while (front->held.count && match_oldest(front))
        progress->events++;
    while (front->held.count && front->wants_hand_back)
        tw_front_receive_hand_back(stop_holding(front, tw_matcher_oldest(&front->held)));
    tw_front_update_gate(front);
}

unsigned tw_front_progress(struct tw_front *front)
{
    struct progress progress = {front, 0};

    tw_front_run_locked(front, progress_locked, &progress);
    return progress.events;
}
