/* SPDX-License-Identifier: BSD-3-Clause */
/* Tagged messages between buffers on the host and on a stand-in GPU, posted and unexpected. */
#include "stand_in_gpu.h"
#include "test/harness/pair.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST (1 << 20)

static void transfer(char *buffer, size_t length, bool is_posted)
{
    static unsigned char tag;
    const ucp_request_param_t plain = {0};
    unsigned char *bytes = stand_in_gpu_alias(buffer);
    void *request = NULL;

    tag++;
    for (size_t i = 0; i < length; i++)
        bytes[i] = pair.rank == 0 ? tag + i % 251 : 0;
    if (pair.rank == 1 && is_posted)
        request = ucp_tag_recv_nbx(pair.worker, buffer, length, tag, UINT64_MAX, &plain);
    pair_barrier();
    if (pair.rank == 0)
        request = ucp_tag_send_nbx(pair.ep, buffer, length, tag, &plain);
    pair_barrier();
    if (pair.rank == 1 && !is_posted)
        request = ucp_tag_recv_nbx(pair.worker, buffer, length, tag, UINT64_MAX, &plain);
    pair_wait(request);
    for (size_t i = 0; i < length; i++)
        REQUIRE(bytes[i] == (unsigned char)(tag + i % 251), "byte %zu of %zu is wrong", i, length);
}

int main(void)
{
    static char on_host[LARGEST];
    char *on_gpu = stand_in_gpu_create(2 * LARGEST);

    REQUIRE(on_gpu, "mmap: %m");
    pair_open(UCP_FEATURE_TAG);
    on_gpu += pair.rank * LARGEST;

    for (size_t length = 4; length <= LARGEST; length *= 8) {
        for (unsigned choice = 0; choice < 8; choice++)
            transfer(choice >> pair.rank & 1 ? on_gpu : on_host, length, choice & 4);
    }
    const size_t own = stand_in_gpu_direct_bytes();
    size_t *others = pair_exchange(&own, sizeof(own));

    REQUIRE(own + *others >= LARGEST, "the GPU's own transport moved %zu bytes", own + *others);
    free(others);
    pair_close();
    puts("passed");
    return EXIT_SUCCESS;
}
