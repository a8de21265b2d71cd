/* SPDX-License-Identifier: BSD-3-Clause */
/* As MPICH expects, the cancel of a receive with a wildcard needs no progress. */
#include "test/harness/pair.h"

#include <stdlib.h>

int main(void)
{
    static const ucp_request_param_t plain;
    static char buffer[4096];

    pair_open(UCP_FEATURE_TAG);
    /* UCP offloads nothing before its first message. */
    pair_wait(ucp_tag_send_nbx(pair.ep, buffer, sizeof(buffer), 0, &plain));
    pair_wait(ucp_tag_recv_nbx(pair.worker, buffer, sizeof(buffer), 0, UINT64_MAX, &plain));

    void *request = ucp_tag_recv_nbx(pair.worker, buffer, sizeof(buffer), 0, 0, &plain);

    ucp_request_cancel(pair.worker, request);
    REQUIRE(ucp_request_check_status(request) == UCS_ERR_CANCELED, "the cancel is not complete");
    ucp_request_free(request);
    pair_close();
    return EXIT_SUCCESS;
}
