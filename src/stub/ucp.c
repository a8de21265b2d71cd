/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hands UCP's receives, probes, requests and progress to the front. Each function first tests, in
 * a few instructions, whether the call may go straight on to UCP.
 *
 * tw_ucp is filled in before the first front opens. A program that takes UCP's functions from dlsym
 * has no front, but UCP calls some of these itself, so the slow paths look the function up.
 */
#include "front/handles.h"
#include "front/lock.h"
#include "front/receive.h"
#include "stub/mpich.h"
#include "stub/next.h"

enum passage {
    PASSAGE_CLOSED,
    PASSAGE_OPEN,
    PASSAGE_SHARED, /* open, and tw_front_passed must follow the call */
};

/* For a call that the gate's quickest test has not let pass. */
TW_INLINE enum passage find_passage(struct tw_front *front, ucp_worker_h worker, long *countdown,
                                    ucp_tag_t tag, ucp_tag_t mask)
{
    if (tw_front_start_passing(front, worker, countdown, tag, mask))
        return PASSAGE_SHARED;
    return tw_front_lets_pass_index(front, worker, countdown, tag, mask) ? PASSAGE_OPEN
                                                                         : PASSAGE_CLOSED;
}

/* Each of these two makes the call and returns true, if the call may pass FRONT. */
TW_INLINE bool pass_receive(struct tw_front *front, ucp_worker_h worker, void *buffer, size_t count,
                            ucp_tag_t tag, ucp_tag_t mask, const ucp_request_param_t *param,
                            ucs_status_ptr_t *result)
{
    const enum passage passage =
        tw_front_lets_receive_pass(front, worker, mask)
            ? PASSAGE_OPEN
            : find_passage(front, worker, &front->receives_until_sample, tag, mask);

    if (passage != PASSAGE_CLOSED)
        *result = tw_ucp.tag_recv_nbx(worker, buffer, count, tag, mask, param);
    if (passage == PASSAGE_SHARED)
        tw_front_passed(front);
    return passage != PASSAGE_CLOSED;
}

TW_INLINE bool pass_probe(struct tw_front *front, ucp_worker_h worker, ucp_tag_t tag,
                          ucp_tag_t mask, int remove, ucp_tag_recv_info_t *info,
                          ucp_tag_message_h *result)
{
    long *countdown = &front->probes_until_sample;
    const enum passage passage = tw_front_lets_pass(front, worker, countdown)
                                     ? PASSAGE_OPEN
                                     : find_passage(front, worker, countdown, tag, mask);

    if (passage != PASSAGE_CLOSED)
        *result = tw_ucp.tag_probe_nb(worker, tag, mask, remove, info);
    if (passage == PASSAGE_SHARED)
        tw_front_passed(front);
    return passage != PASSAGE_CLOSED;
}

TW_NOINLINE static ucs_status_ptr_t receive_elsewhere(ucp_worker_h worker, void *buffer,
                                                      size_t count, ucp_tag_t tag, ucp_tag_t mask,
                                                      const ucp_request_param_t *param)
{
    struct tw_front *front = tw_front_find(worker);
    ucs_status_ptr_t result;

    if (!front)
        return TW_NEXT(ucp_tag_recv_nbx)(worker, buffer, count, tag, mask, param);
    if (pass_receive(front, worker, buffer, count, tag, mask, param, &result))
        return result;
    return tw_front_tag_recv(front, buffer, count, tag, mask, param);
}

TW_EXPORT ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                            ucp_tag_t tag, ucp_tag_t tag_mask,
                                            const ucp_request_param_t *param)
{
    ucs_status_ptr_t result;

    if (pass_receive(&tw_first_front, worker, buffer, count, tag, tag_mask, param, &result))
        return result;
    return tw_front_names(&tw_first_front.worker, worker)
               ? tw_front_tag_recv(&tw_first_front, buffer, count, tag, tag_mask, param)
               : receive_elsewhere(worker, buffer, count, tag, tag_mask, param);
}

/* UCP builds the two older calls on the newer one too, but its call may be bound inside libucp. */
TW_EXPORT ucs_status_ptr_t ucp_tag_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
                                           ucp_datatype_t datatype, ucp_tag_t tag,
                                           ucp_tag_t tag_mask, ucp_tag_recv_callback_t cb)
{
    const ucp_request_param_t param = {
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
        .cb.recv = (ucp_tag_recv_nbx_callback_t)(void (*)(void))cb,
        .datatype = datatype,
    };

    if (tw_first_front.worker != worker && !tw_front_find(worker))
        return TW_NEXT(ucp_tag_recv_nb)(worker, buffer, count, datatype, tag, tag_mask, cb);
    return ucp_tag_recv_nbx(worker, buffer, count, tag, tag_mask, &param);
}

TW_EXPORT ucs_status_t ucp_tag_recv_nbr(ucp_worker_h worker, void *buffer, size_t count,
                                        ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t tag_mask,
                                        void *req)
{
    const ucp_request_param_t param = {
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
        .request = req,
        .datatype = datatype,
    };

    if (tw_first_front.worker != worker && !tw_front_find(worker))
        return TW_NEXT(ucp_tag_recv_nbr)(worker, buffer, count, datatype, tag, tag_mask, req);

    ucs_status_ptr_t result = ucp_tag_recv_nbx(worker, buffer, count, tag, tag_mask, &param);

    return UCS_PTR_IS_ERR(result) ? UCS_PTR_STATUS(result) : UCS_OK;
}

TW_NOINLINE static ucp_tag_message_h probe_elsewhere(ucp_worker_h worker, ucp_tag_t tag,
                                                     ucp_tag_t mask, int remove,
                                                     ucp_tag_recv_info_t *info)
{
    struct tw_front *front = tw_front_find(worker);
    ucp_tag_message_h result;

    if (!front)
        return TW_NEXT(ucp_tag_probe_nb)(worker, tag, mask, remove, info);
    if (pass_probe(front, worker, tag, mask, remove, info, &result))
        return result;
    return tw_front_tag_probe(front, tag, mask, remove, info);
}

TW_EXPORT ucp_tag_message_h ucp_tag_probe_nb(ucp_worker_h worker, ucp_tag_t tag, ucp_tag_t tag_mask,
                                             int remove, ucp_tag_recv_info_t *info)
{
    ucp_tag_message_h result;

    if (pass_probe(&tw_first_front, worker, tag, tag_mask, remove, info, &result))
        return result;
    return tw_front_names(&tw_first_front.worker, worker)
               ? tw_front_tag_probe(&tw_first_front, tag, tag_mask, remove, info)
               : probe_elsewhere(worker, tag, tag_mask, remove, info);
}

static struct tw_front *find_busy(ucp_worker_h worker)
{
    struct tw_front *front = tw_front_find(worker);

    return front && front->has_work ? front : NULL;
}

TW_NOINLINE static unsigned progress(ucp_worker_h worker)
{
    unsigned events = TW_NEXT(ucp_worker_progress)(worker);
    struct tw_front *front = tw_front_find(worker);

    if (front && front->has_work)
        events += tw_front_progress(front);
    if (front && front->follows_polls)
        events += tw_mpich_deliver(worker);
    if (front && front->yields)
        front->settings.note_poll(events);
    return events;
}

/* Until a context has tags, no worker has a front and no request is a stand-in. */
TW_INLINE bool has_tags(void)
{
    return tw_ucp.mark_offset != 0;
}

TW_NOINLINE static unsigned progress_without_tags(ucp_worker_h worker)
{
    return TW_NEXT(ucp_worker_progress)(worker);
}

/* If a callback starts the front's work, the events that this returns bring the caller back. */
TW_EXPORT unsigned ucp_worker_progress(ucp_worker_h worker)
{
    if (tw_likely(tw_front_names(&tw_first_front.worker_if_idle, worker)))
        return tw_ucp.worker_progress(worker);
    return has_tags() ? progress(worker) : progress_without_tags(worker);
}

/* A message that UCP has queued for the front would wake nobody. */
static bool finds_events(ucp_worker_h worker)
{
    struct tw_front *front = find_busy(worker);

    return front && tw_front_progress(front) > 0;
}

TW_EXPORT ucs_status_t ucp_worker_arm(ucp_worker_h worker)
{
    const ucs_status_t status = TW_NEXT(ucp_worker_arm)(worker);

    return status == UCS_OK && finds_events(worker) ? UCS_ERR_BUSY : status;
}

TW_EXPORT ucs_status_t ucp_worker_wait(ucp_worker_h worker)
{
    return finds_events(worker) ? UCS_OK : TW_NEXT(ucp_worker_wait)(worker);
}

TW_EXPORT void ucp_request_cancel(ucp_worker_h worker, void *request)
{
    struct tw_front *front = find_busy(worker);

    if (front)
        tw_front_request_cancel(front, request);
    else
        TW_NEXT(ucp_request_cancel)(worker, request);
}

TW_NOINLINE static void free_slowly(void *request, bool keeps_callback)
{
    if (has_tags() && tw_front_is_stand_in(request))
        tw_front_stand_in_free(request, keeps_callback);
    else if (keeps_callback)
        TW_NEXT(ucp_request_release)(request);
    else
        TW_NEXT(ucp_request_free)(request);
}

TW_EXPORT void ucp_request_free(void *request)
{
    if (tw_likely(has_tags() && !tw_front_is_stand_in(request)))
        tw_ucp.request_free(request);
    else
        free_slowly(request, false);
}

TW_EXPORT void ucp_request_release(void *request)
{
    if (tw_likely(has_tags() && !tw_front_is_stand_in(request)))
        tw_ucp.request_release(request);
    else
        free_slowly(request, true);
}

static ucs_status_t check_status_without_front(void *request)
{
    return TW_NEXT(ucp_request_check_status)(request);
}

static ucs_status_t test_without_front(void *request, ucp_tag_recv_info_t *info)
{
    return TW_NEXT(ucp_request_test)(request, info);
}

struct tw_front_tests tw_front_tests = {check_status_without_front, test_without_front};

TW_EXPORT ucs_status_t ucp_request_check_status(void *request)
{
    return tw_front_tests.check_status(request);
}

TW_EXPORT int ucp_request_is_completed(void *request)
{
    return ucp_request_check_status(request) != UCS_INPROGRESS;
}

TW_EXPORT ucs_status_t ucp_request_test(void *request, ucp_tag_recv_info_t *info)
{
    return tw_front_tests.test(request, info);
}

/* For a tagged receive, the older call does the same. */
TW_EXPORT ucs_status_t ucp_tag_recv_request_test(void *request, ucp_tag_recv_info_t *info)
{
    return ucp_request_test(request, info);
}

TW_EXPORT ucs_status_t ucp_request_query(void *request, ucp_request_attr_t *attr)
{
    const bool is_in_progress = tw_front_is_in_progress(request);
    const ucs_status_t status = TW_NEXT(ucp_request_query)(request, attr);

    if (is_in_progress && (attr->field_mask & UCP_REQUEST_ATTR_FIELD_STATUS))
        attr->status = UCS_INPROGRESS;
    return status;
}

TW_EXPORT ucs_status_t ucp_dt_create_generic(const ucp_generic_dt_ops_t *ops, void *context,
                                             ucp_datatype_t *datatype_p)
{
    __typeof__(ucp_dt_create_generic) *create = TW_NEXT(ucp_dt_create_generic);
    const ucs_status_t status = create(ops, context, datatype_p);

    if (status != UCS_OK || tw_front_datatype_add(*datatype_p, ops, context, create))
        return status;
    TW_NEXT(ucp_dt_destroy)(*datatype_p);
    return UCS_ERR_NO_MEMORY;
}

TW_EXPORT void ucp_dt_destroy(ucp_datatype_t datatype)
{
    tw_front_datatype_remove(datatype);
    TW_NEXT(ucp_dt_destroy)(datatype);
}
