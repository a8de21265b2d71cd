/* SPDX-License-Identifier: BSD-3-Clause */
/* A port that goes leaves no sender waiting, and its successor's memory is not taken for it. */

#include "softnic/dma.h"
#include "test/harness/node.h"

static struct node sender, receiver;

static void fill_lane(struct node *from, struct tw_endpoint *endpoint)
{
    const struct sn_port *port = &node_nic(from)->port;

    tw_dc_peer_of(endpoint->peer)->credits = 4 * SN_CELLS;
    do
        assert_int_equal(node_send_id(endpoint, 0, 0), UCS_OK);
    while (sn_link_reserve(port->links));

    struct sn_link *fin_link = sn_peer_fin_link(port->links->peer);

    assert_true(sn_link_claim(fin_link));
    for (struct sn_packet *packet; (packet = sn_link_reserve(fin_link));)
        sn_link_publish(fin_link, packet, SN_OP_VOID, 0, 0, 0, 0);
}

TEST(a_receiver_that_closes_delivers_the_fins_that_a_full_lane_held_back)
{
    enum {
        COUNT = 8
    };
    static uint8_t payload[20000], landings[COUNT][sizeof(payload)];
    struct tw_endpoint forth, back;
    struct receive receives[COUNT];
    struct send sends[COUNT];

    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    node_connect(&sender, &forth, receiver.address);
    node_connect(&receiver, &back, sender.address);
    fill_lane(&receiver, &back);
    for (int i = 0; i < COUNT; i++) {
        node_post(&receiver, &receives[i], 1, UINT64_MAX, landings[i], sizeof(payload));
        assert_true(node_send(&sender, &forth, &sends[i], 1, payload, sizeof(payload), true));
    }
    repeat_until(receives[COUNT - 1].done, node_progress(&receiver));
    assert_non_null(node_nic(&receiver)->port.fins);

    node_close(&receiver); /* the sender makes no call meanwhile, as if it were stopped */
    for (int polls = 0; polls < 1000; polls++)
        node_progress(&sender);
    for (int i = 0; i < COUNT; i++)
        assert_true(sends[i].done && sends[i].completion.status == UCS_OK);
    node_close(&sender);
}

/* The same program under the dead peer's process id would have the same key at the same address. */
TEST(a_key_of_another_table_opens_nothing)
{
    struct tw_error error;

    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    const struct sn_port *port = &node_nic(&receiver)->port;
    struct sn_region *region = &port->memory->regions[sn_key_index(receiver.mr->rkey)];
    const struct sn_remote range = {(uintptr_t)&error, 1, receiver.mr->rkey, region->pd};
    struct sn_peer *peer = sn_peer_get(&node_nic(&sender)->port, port->node, &error);

    assert_works(!peer, error);
    assert_true(sn_dma_is_direct(peer));
    assert_int_equal(sn_dma_check(peer, &range, IBV_ACCESS_REMOTE_READ), SN_OK);
    region->stamp = node_nic(&sender)->port.memory->stamp;
    assert_int_not_equal(sn_dma_check(peer, &range, IBV_ACCESS_REMOTE_READ), SN_OK);
    sn_peer_put(peer);
    node_close(&receiver);
    node_close(&sender);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_receiver_that_closes_delivers_the_fins_that_a_full_lane_held_back),
        cmocka_unit_test(a_key_of_another_table_opens_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
