/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Through UCP, messages that are too long for their offloaded receives: each receive ends in an
 * error with nothing written past it, and each send finishes, synchronous or not.
 */
#include "test/harness/pair.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST = 100000,
    UNTOUCHED = 0xee,
};

static const ucp_request_param_t plain;
static unsigned char buffer[LONGEST];

/* One with gaps goes by software rendezvous, where it is long enough. */
static void send_message(size_t length, bool is_synchronous, bool has_gaps)
{
    const ucp_dt_iov_t pieces[] = {{buffer, 1}, {buffer + 1, length - 1}};
    const ucp_request_param_t param = {.op_attr_mask = has_gaps ? UCP_OP_ATTR_FIELD_DATATYPE : 0,
                                       .datatype = ucp_dt_make_iov()};

    pair_barrier();
    pair_wait((is_synchronous ? ucp_tag_send_sync_nbx : ucp_tag_send_nbx)(
        pair.ep, has_gaps ? (const void *)pieces : buffer, has_gaps ? 2 : length, 0, &param));
}

static void receive_message(size_t length, size_t capacity)
{
    ucs_status_t status;

    memset(buffer, UNTOUCHED, sizeof(buffer));

    void *request = ucp_tag_recv_nbx(pair.worker, buffer, capacity, 0, UINT64_MAX, &plain);

    REQUIRE(UCS_PTR_IS_PTR(request), "a receive ended before its message was sent");
    pair_barrier();
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
        ucp_worker_progress(pair.worker);
    ucp_request_free(request);
    REQUIRE(status == (length > capacity ? UCS_ERR_MESSAGE_TRUNCATED : UCS_OK),
            "%zu bytes into %zu: %s", length, capacity, ucs_status_string(status));
    for (size_t i = capacity; i < sizeof(buffer); i++)
        REQUIRE(buffer[i] == UNTOUCHED, "%zu bytes into %zu: byte %zu is written", length, capacity,
                i);
    for (size_t i = 0; status == UCS_OK && i < length; i++)
        REQUIRE(buffer[i] == 0, "%zu bytes into %zu: byte %zu is wrong", length, capacity, i);
}

int main(void)
{
    /* UCP offloads nothing before its first message, and that must fit. */
    static const size_t cases[][2] = {{2000, 2000},     {2000, 1024},      {6000, 2000},
                                      {8000, 4096},     {20000, 1024},     {40000, 1024},
                                      {LONGEST, 20000}, {LONGEST, LONGEST}};

    pair_open(UCP_FEATURE_TAG);
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
        for (int kind = 0; kind < 4; kind++) {
            if (pair.rank == 0)
                receive_message(cases[i][0], cases[i][1]);
            else
                send_message(cases[i][0], kind & 1, kind & 2);
        }
    pair_close();
    puts("passed");
    return EXIT_SUCCESS;
}
