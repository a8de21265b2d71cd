/* SPDX-License-Identifier: BSD-3-Clause */
/* UCP's own functions, for those that the front stands in for or calls. The stub fills them in. */
#pragma once

#include <ucp/api/ucp.h>

#define TW_UCP_FUNCTIONS(EACH)                                                                     \
    EACH(request_cancel)                                                                           \
    EACH(request_check_status)                                                                     \
    EACH(request_free)                                                                             \
    EACH(request_release)                                                                          \
    EACH(request_test)                                                                             \
    EACH(tag_msg_recv_nbx)                                                                         \
    EACH(tag_probe_nb)                                                                             \
    EACH(tag_recv_nbx)                                                                             \
    EACH(worker_progress)                                                                          \
    EACH(worker_query)

#define TW_UCP_FIELD(name) __typeof__(ucp_##name) *(name);

extern __attribute__((visibility("hidden"))) struct tw_ucp {
    TW_UCP_FUNCTIONS(TW_UCP_FIELD)
    size_t request_size;   /* UCP's part of a request, which lies before the handle */
    ptrdiff_t mark_offset; /* from the handle to the word before that part */
} tw_ucp;
