/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A NIC may fetch a WQE at any time after its doorbell, so the transport never changes one. A short
 * or packed send, or a short put, is done with its buffer all the same, even when its WQE has to
 * wait.
 */

#include "test/harness/node.h"

enum {
    MESSAGES = 720,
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

static size_t pack(void *to, void *argument)
{
    const struct iovec *message = argument;

    memcpy(to, message->iov_base, message->iov_len);
    return message->iov_len;
}

/* A packed message goes from a buffer of the transport's, which the next one overwrites. */
static void send_short_or_packed(struct tw_endpoint *endpoint, struct iovec message, uint64_t *seed)
{
    if (random_below(seed, 2))
        assert_int_equal(tw_eager_short(endpoint, 0, message.iov_base, message.iov_len), UCS_OK);
    else
        assert_int_equal(tw_eager_bcopy(endpoint, 0, random_below(seed, 2), pack, &message),
                         message.iov_len);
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
        send_short_or_packed(&endpoint, (struct iovec){payload, length}, &seed);
        memset(payload, 0, sizeof(payload));
        assert_wqes_unchanged();
        waited += node_nic(&sender)->port.stalled != NULL;
        /* The NIC catches up in part, and now and then in full. */
        if (id % 7 == 6)
            node_progress(&receiver), node_progress(&sender);
        if (id % 120 == 119)
            repeat_until(next_id > id, (node_progress(&receiver), node_progress(&sender)));
        assert_wqes_unchanged();
    }
    assert_int_equal(next_id, MESSAGES);
    assert_in_range(waited, MESSAGES / 4, MESSAGES - 1);
    node_close(&receiver);
    node_close(&sender);
    free(watch.blocks);
}

static void flush(struct node *sender, struct node *receiver)
{
    repeat_until(tw_transport_flush(sender->transport) == UCS_OK,
                 (node_progress(receiver), node_progress(sender)));
}

TEST(a_short_put_that_waits_is_done_with_its_buffer)
{
    static uint8_t payload[LONGEST], expected[LONGEST], target[LONGEST];
    struct node sender, receiver;
    struct tw_endpoint endpoint;

    open_pair(&sender, &receiver, &endpoint);
    for (uint32_t id = 0; !node_nic(&sender)->port.stalled; id++) {
        message_fill(payload, LONGEST, id);
        assert_int_equal(tw_eager_short(&endpoint, 0, payload, LONGEST), UCS_OK);
    }
    memcpy(expected, payload, LONGEST);
    assert_int_equal(
        tw_put_short(&endpoint, payload, LONGEST, (uintptr_t)target, receiver.mr->rkey), UCS_OK);
    memset(payload, 0, LONGEST);
    flush(&sender, &receiver);
    assert_memory_equal(target, expected, LONGEST);
    node_close(&receiver);
    node_close(&sender);
}

static size_t pack_page(void *to, TW_UNUSED void *argument)
{
    memset(to, 1, SN_PAGE);
    return SN_PAGE;
}

TEST(puts_and_adds_with_no_progress_take_no_memory)
{
    struct node sender, receiver;
    struct tw_endpoint endpoint;
    struct tw_error error;
    const struct tw_pool_chunk *buffers = NULL, *requests = NULL;
    uint64_t *words;

    open_pair(&sender, &receiver, &endpoint);
    struct tw_mr *mr = receiver.device->ops->allocate_memory(
        receiver.device, sizeof(*words) + SN_PAGE,
        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
        (void **)&words, &error);

    assert_works(!mr, error);
    const struct tw_atomic add = {.op = UCT_ATOMIC_OP_ADD,
                                  .size = sizeof(*words),
                                  .operand = 1,
                                  .address = (uintptr_t)words,
                                  .rkey = mr->rkey};

    for (unsigned i = 0; i < 10 * MESSAGES; i++) {
        assert_int_equal(tw_put_bcopy(&endpoint, pack_page, NULL, (uintptr_t)&words[1], mr->rkey),
                         SN_PAGE);
        assert_int_equal(tw_atomic(&endpoint, &add, NULL, NULL), UCS_OK);
        buffers = buffers ?: sender.transport->buffers.chunks;
        requests = requests ?: sender.transport->requests.chunks;
    }
    assert_ptr_equal(sender.transport->buffers.chunks, buffers);
    assert_ptr_equal(sender.transport->requests.chunks, requests);
    flush(&sender, &receiver);
    assert_int_equal(words[0], 10 * MESSAGES);
    receiver.device->ops->free_memory(receiver.device, mr);
    node_close(&receiver);
    node_close(&sender);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_wqe_changes_after_its_doorbell),
        cmocka_unit_test(a_short_put_that_waits_is_done_with_its_buffer),
        cmocka_unit_test(puts_and_adds_with_no_progress_take_no_memory)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
