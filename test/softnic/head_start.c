/* SPDX-License-Identifier: BSD-3-Clause */
/* The chunk that a source copies ahead of a rendezvous's read is never a stale or a foreign one. */

#include "softnic/assist.h"
#include "test/harness/transfer.h"

static uint8_t payloads[2][TRANSFER_LENGTH];

static struct sn_port *source(void)
{
    return &node_nic(&sender)->port;
}

static void start(uint8_t *payload, uint32_t id)
{
    transfer_start(payload, id);
    assert_int_equal(source()->head_start.length, TRANSFER_LENGTH);
}

/* The sender writes the data itself, so its head start is left over. */
static void send_without_a_read(uint8_t *payload, uint32_t id)
{
    start(payload, id);
    sn_assist(source()->links);
    transfer_finish(id);
    assert_int_equal(source()->head_start.length, TRANSFER_LENGTH);
}

TEST(a_buffer_that_is_sent_again_is_copied_again)
{
    send_without_a_read(payloads[0], 1);
    start(payloads[0], 2);
    transfer_finish(2);
    assert_int_equal(source()->head_start.length, 0);
}

TEST(another_buffer_does_not_get_it)
{
    send_without_a_read(payloads[0], 1);
    start(payloads[1], 2);
    transfer_finish(2);
    assert_int_equal(source()->head_start.length, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_buffer_that_is_sent_again_is_copied_again),
        CASE(another_buffer_does_not_get_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
