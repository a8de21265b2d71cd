/* SPDX-License-Identifier: BSD-3-Clause */
/* On a host with many ranks, UCP may keep unexpected messages from 1 KiB on where it gets them. */

#include "test/harness/node.h"

enum {
    HEADROOM = 80,
    KEPT = 300, /* more than one chunk of either pool */
    ROUNDS = 3,
};

static const size_t lengths[] = {1023, 1024, 2048, 2049, 8000};
static uint8_t *kept[KEPT];
static unsigned arrived;

static size_t length_of(uint32_t id)
{
    return lengths[id % TW_COUNT(lengths)];
}

static ucs_status_t keep(TW_UNUSED void *argument, void *data, size_t length, unsigned flags,
                         uct_tag_t tag, uint64_t immediate, TW_UNUSED void **context)
{
    assert_int_equal(tag, arrived++);
    assert_int_equal(length, length_of(tag));
    assert_int_equal(immediate, 0);
    assert_int_equal(!!(flags & UCT_CB_PARAM_FLAG_DESC), length >= 1024);
    if (!(flags & UCT_CB_PARAM_FLAG_DESC))
        return UCS_OK;
    memset((uint8_t *)data - HEADROOM, 0xff, HEADROOM);
    kept[tag % KEPT] = data;
    return UCS_INPROGRESS;
}

static void check_and_release(uint32_t id)
{
    uint8_t *data = kept[id % KEPT];

    if (length_of(id) < 1024)
        return;
    assert_int_equal(message_id(data, length_of(id)), id);
    uct_iface_release_desc(data - HEADROOM);
}

TEST(kept_messages_stay_whole)
{
    static uint8_t payload[8000];
    struct node receiver, sender;
    struct tw_endpoint endpoint;

    node_open(&receiver, NULL, true);
    node_open(&sender, NULL, true);
    node_connect(&sender, &endpoint, receiver.address);
    receiver.device->capabilities.has_many_peers = true;
    receiver.transport->callbacks.consumer_is_ucp = true;
    receiver.transport->callbacks.rx_headroom = HEADROOM;
    receiver.transport->callbacks.unexpected_eager = keep;
    tw_descriptors_init(receiver.transport);

    for (uint32_t id = 0; id < ROUNDS * KEPT; id++) {
        if (id >= KEPT)
            check_and_release(id - KEPT);
        message_fill(payload, length_of(id), id);
        repeat_until(tw_eager_short(&endpoint, id, payload, length_of(id)) == UCS_OK,
                     (node_progress(&receiver), node_progress(&sender)));
        repeat_until(arrived > id, node_progress(&receiver));
    }
    node_close(&sender);
    node_close(&receiver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(kept_messages_stay_whole)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
