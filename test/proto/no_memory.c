/* SPDX-License-Identifier: BSD-3-Clause */
/* A rendezvous finishes at both ends, though its receiver has had no memory for a while. */

#include "test/harness/node.h"

#include <errno.h>

static struct node receiver, sender;
static struct tw_endpoint endpoint;
static struct receive receive;
static struct send sending;
static uint8_t payload[4096], landing[sizeof(payload)];

/* The compiler takes it that malloc touches no variable. */
static volatile unsigned allowed = UINT_MAX, refused;

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

void *__wrap_malloc(size_t size)
{
    if (allowed > 0) {
        allowed--;
        return __real_malloc(size);
    }
    refused++;
    errno = ENOMEM;
    return NULL;
}

/* The host matches a message of LENGTH bytes, and may allocate ALLOCATIONS times meanwhile. */
static void starve(size_t length, unsigned allocations)
{
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.list_size = 0;
    node_open(&receiver, &settings, true);
    node_open(&sender, &settings, true);
    node_connect(&sender, &endpoint, receiver.address);
    memset(landing, 0, sizeof(landing));
    message_fill(payload, length, 7);
    node_post(&receiver, &receive, 1, UINT64_MAX, landing, length);
    assert_true(node_send(&sender, &endpoint, &sending, 1, payload, length, true));
    allowed = allocations;
    refused = 0;
    repeat_until(refused > 10 || receive.done, node_progress(&receiver));
    allowed = UINT_MAX;
}

static void finish_and_close(void)
{
    repeat_until(receive.done, node_progress(&receiver));
    assert_int_equal(receive.status, UCS_OK);
    repeat_until(sending.done, node_progress(&sender));
    node_close(&sender);
    node_close(&receiver);
}

TEST(whichever_allocation_fails)
{
    const size_t lengths[] = {100, sizeof(payload)}; /* with and without the bounce buffer */

    for (size_t i = 0; i < TW_COUNT(lengths); i++)
        for (unsigned allocations = 0; allocations < 4; allocations++) {
            starve(lengths[i], allocations);
            assert_true(refused > 0 || allocations > 1);
            finish_and_close();
            assert_int_equal(message_id(landing, lengths[i]), 7);
        }
}

TEST(after_a_forced_cancel)
{
    starve(sizeof(payload), 0);
    assert_int_equal(tw_receive_cancel(receiver.transport, &receive.context, true), UCS_OK);
    repeat_until(sending.done, (node_progress(&receiver), node_progress(&sender)));
    assert_memory_equal(landing, (uint8_t[sizeof(landing)]){0}, sizeof(landing));
    node_close(&sender);
    node_close(&receiver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whichever_allocation_fails),
        cmocka_unit_test(after_a_forced_cancel),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
