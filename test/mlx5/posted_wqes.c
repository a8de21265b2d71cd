/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A NIC may fetch a WQE at any time after its doorbell, so the transport never changes one. A short
 * send is done with its buffer all the same, even when its WQE has to wait.
 */

#include "test/harness/node.h"

enum {
    MESSAGES = 400,
    LONGEST = SN_MAX_FRAGMENT - TW_HEADER_SIZE
};

static struct {
    struct tw_mlx5_sq *sq;
    void (*doorbell)(void *handle, const void *wqe, unsigned blocks);
    uint8_t (*blocks)[MLX5_SEND_WQE_BB]; /* each as it was at its doorbell */
} watch;

static uint32_t next_id;

static void copy_and_ring(void *handle, const void *wqe, unsigned blocks)
{
    for (uint16_t number = watch.sq->posted - blocks; number != watch.sq->posted; number++)
        memcpy(watch.blocks[number % watch.sq->depth], tw_mlx5_sq_block(watch.sq, number),
               MLX5_SEND_WQE_BB);
    watch.doorbell(handle, wqe, blocks);
}

static void assert_wqes_unchanged(void)
{
    assert_memory_equal(watch.blocks, watch.sq->ring, watch.sq->depth * sizeof(*watch.blocks));
}

static void check_order(TW_UNUSED struct node *node, TW_UNUSED uint64_t tag, uint32_t id)
{
    assert_int_equal(id, next_id++);
}

static void open_pair(struct node *sender, struct node *receiver, struct tw_endpoint *endpoint)
{
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.initiators = 1;
    node_open(sender, &settings, true);
    node_open(receiver, NULL, true);
    node_connect(sender, endpoint, receiver->address);
    receiver->on_unexpected = check_order;
    next_id = 0;
    /* More than any window, so that the lane fills. */
    tw_dc_peer_of(endpoint->peer)->credits = INT32_MAX;
}

TEST(no_wqe_changes_after_its_doorbell)
{
    static uint8_t payload[LONGEST];
    struct node sender, receiver;
    struct tw_endpoint endpoint;
    uint64_t seed = 1;
    unsigned waited = 0;

    open_pair(&sender, &receiver, &endpoint);
    watch.sq = &node_port(&sender)->pool.dcis[0].sq;
    watch.doorbell = watch.sq->doorbell;
    watch.blocks = calloc(watch.sq->depth, sizeof(*watch.blocks));
    watch.sq->doorbell = copy_and_ring;

    for (uint32_t id = 0; id < MESSAGES; id++) {
        const size_t most = random_below(&seed, 3) ? LONGEST : 256;
        const size_t length = MESSAGE_LEAST + random_below(&seed, most - MESSAGE_LEAST + 1);

        message_fill(payload, length, id);
        assert_int_equal(tw_eager_short(&endpoint, 0, payload, length), UCS_OK);
        memset(payload, 0, sizeof(payload));
        assert_wqes_unchanged();
        waited += node_nic(&sender)->port.stalled != NULL;
        /* The NIC catches up in part, and now and then in full. */
        if (id % 7 == 6)
            node_progress(&receiver), node_progress(&sender);
        if (id % 50 == 49)
            repeat_until(next_id > id, (node_progress(&receiver), node_progress(&sender)));
        assert_wqes_unchanged();
    }
    assert_int_equal(next_id, MESSAGES);
    assert_in_range(waited, MESSAGES / 4, MESSAGES - 1);
    node_close(&receiver);
    node_close(&sender);
    free(watch.blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_wqe_changes_after_its_doorbell)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
