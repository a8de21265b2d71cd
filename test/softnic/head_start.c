/* SPDX-License-Identifier: BSD-3-Clause */
/* The chunk that a source copies ahead of a rendezvous's read is never a stale or a foreign one. */

#include "softnic/assist.h"
#include "test/harness/node.h"

enum {
    LENGTH = 40000,
};

static struct node sender, receiver;
static struct tw_endpoint endpoint;
static uint8_t payloads[2][LENGTH], landing[LENGTH];
static struct receive receive;
static struct send outgoing;

static int set_up(TW_UNUSED void **state)
{
    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    node_connect(&sender, &endpoint, receiver.address);
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    node_close(&sender);
    node_close(&receiver);
    return 0;
}

static struct sn_port *source(void)
{
    return &node_nic(&sender)->port;
}

static void start(uint8_t *payload, uint32_t id)
{
    message_fill(payload, LENGTH, id);
    node_post(&receiver, &receive, 1, UINT64_MAX, landing, LENGTH);
    assert_true(node_send(&sender, &endpoint, &outgoing, 1, payload, LENGTH, true));
    assert_int_equal(source()->head_start.length, LENGTH);
}

/* The source answers each read before its reader polls again. */
static void finish(uint32_t id)
{
    repeat_until(outgoing.done && receive.done, (node_progress(&receiver), node_progress(&sender)));
    assert_int_equal(message_id(landing, LENGTH), id);
}

/* The sender writes the data itself, so its head start is left over. */
static void send_without_a_read(uint8_t *payload, uint32_t id)
{
    start(payload, id);
    sn_assist(source()->links);
    finish(id);
    assert_int_equal(source()->head_start.length, LENGTH);
}

TEST(a_buffer_that_is_sent_again_is_copied_again)
{
    send_without_a_read(payloads[0], 1);
    start(payloads[0], 2);
    finish(2);
    assert_int_equal(source()->head_start.length, 0);
}

TEST(another_buffer_does_not_get_it)
{
    send_without_a_read(payloads[0], 1);
    start(payloads[1], 2);
    finish(2);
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
