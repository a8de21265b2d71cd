/* SPDX-License-Identifier: BSD-3-Clause */
/* Stands in front of UCP's tagged send, and looks at one call in TW_PACE. */
#include "stub/pacing.h"

#include "front/datatype.h"
#include "stub/launcher.h"
#include "stub/next.h"
#include "uct/plugin.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

typedef __typeof__(ucp_tag_send_nbx) send_fn;

static ucs_status_ptr_t find_and_send(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                      const ucp_request_param_t *param)
{
    return TW_NEXT(ucp_tag_send_nbx)(ep, buffer, count, tag, param);
}

/* These are set as workers are created, before they can send. */
static send_fn *sender = find_and_send, *ucp_send;
static size_t paced_up_to;

static _Thread_local __attribute__((tls_model("initial-exec"))) long sends_since_look;

TW_NOINLINE static ucs_status_ptr_t look_and_send(ucp_ep_h ep, const void *buffer, size_t count,
                                                  ucp_tag_t tag, const ucp_request_param_t *param)
{
    sends_since_look = 0;
    if (param->op_attr_mask & (UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | UCP_OP_ATTR_FIELD_MEMH))
        return ucp_send(ep, buffer, count, tag, param);

    /* The caller's structure may be that of an older UCX, and shorter. */
    ucp_request_param_t measured = {0};

    memcpy(&measured, param, offsetof(ucp_request_param_t, recv_info));

    const size_t length = tw_front_measure_send(&buffer, count, &measured);

    if (length > TW_PACED_ABOVE && length <= paced_up_to)
        return TW_NEXT(ucp_tag_send_sync_nbx)(ep, buffer, count, tag, &measured);
    return ucp_send(ep, buffer, count, tag, &measured);
}

static ucs_status_ptr_t count_and_send(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t *param)
{
    if (tw_likely(++sends_since_look < TW_PACE))
        return ucp_send(ep, buffer, count, tag, param);
    return look_and_send(ep, buffer, count, tag, param);
}

void tw_pacing_note_worker(size_t up_to)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    /* The peers of a rank that is alone on its host are reached by UCX, with limits of its own. */
    const bool is_alone = tw_place_is_alone_on_host(tw_launcher_find_place(environ));

    pthread_mutex_lock(&lock);
    if (!ucp_send)
        sender = ucp_send = TW_NEXT(ucp_tag_send_nbx);
    if (up_to && !paced_up_to && !is_alone) {
        paced_up_to = up_to;
        sender = count_and_send;
    }
    pthread_mutex_unlock(&lock);
}

TW_EXPORT ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count,
                                            ucp_tag_t tag, const ucp_request_param_t *param)
{
    return sender(ep, buffer, count, tag, param);
}
