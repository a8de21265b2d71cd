/* SPDX-License-Identifier: BSD-3-Clause */
/* Stands in front of UCP's tagged send, and looks at one call in TW_PACE. */
#include "stub/pacing.h"

#include "front/datatype.h"
#include "stub/launcher.h"
#include "stub/next.h"
#include "uct/plugin.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_size_t paced_up_to;

/* A thread's first send is looked at, and fills this in. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    long sends_until_look;
    __typeof__(ucp_tag_send_nbx) *send;
} thread;

void tw_pacing_start(size_t up_to)
{
    /* The peers of a rank that is alone on its host are reached by UCX, with limits of its own. */
    if (strcmp(tw_launcher_find_place(environ).ranks_on_host ?: "", "1") != 0)
        paced_up_to = up_to;
}

TW_NOINLINE static ucs_status_ptr_t look_and_send(ucp_ep_h ep, const void *buffer, size_t count,
                                                  ucp_tag_t tag, const ucp_request_param_t *param)
{
    const uint32_t unsuited = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | UCP_OP_ATTR_FIELD_MEMH;
    const bool may_wait = thread.send && paced_up_to && !(param->op_attr_mask & unsuited);

    thread.sends_until_look = TW_PACE - 1;
    thread.send = TW_NEXT(ucp_tag_send_nbx);
    if (!may_wait)
        return thread.send(ep, buffer, count, tag, param);

    /* The caller's structure may be that of an older UCX, and shorter. */
    ucp_request_param_t measured = {0};

    memcpy(&measured, param, offsetof(ucp_request_param_t, recv_info));

    const size_t length = tw_front_measure_send(&buffer, count, &measured);

    if (length > TW_PACED_ABOVE && length <= paced_up_to)
        return TW_NEXT(ucp_tag_send_sync_nbx)(ep, buffer, count, tag, &measured);
    return thread.send(ep, buffer, count, tag, &measured);
}

TW_EXPORT ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count,
                                            ucp_tag_t tag, const ucp_request_param_t *param)
{
    if (tw_likely(--thread.sends_until_look >= 0))
        return thread.send(ep, buffer, count, tag, param);
    return look_and_send(ep, buffer, count, tag, param);
}
