/* SPDX-License-Identifier: BSD-3-Clause */
/* hedges PATTERN: what the transport does on a real ConnectX alone. It needs the emulator. */

#include "test/harness/node.h"

#include <sched.h>

#define ANY_TAG 0
#define LARGE   (64 << 10)

static struct node sender, receiver;
static struct tw_endpoint endpoint;
static struct {
    uint8_t out[2][LARGE];
    uint8_t in[2][LARGE];
} memory;

static int set_up(void **state TW_UNUSED)
{
    memset(&memory, 0, sizeof(memory));
    node_open_on(&sender, "mlx5_0:1", &memory, sizeof(memory));
    node_open_on(&receiver, "mlx5_0:1", &memory, sizeof(memory));
    node_connect(&sender, &endpoint, receiver.address);
    return 0;
}

static int tear_down(void **state TW_UNUSED)
{
    node_close(&sender);
    node_close(&receiver);
    return 0;
}

static void progress(void)
{
    node_progress(&sender);
    node_progress(&receiver);
}

/* The receiver's NIC has then taken all messages, though the receiver has made no call. */
static void flush_sender(void)
{
    repeat_until(tw_transport_flush(sender.transport) == UCS_OK, node_progress(&sender));
}

/* Sends LENGTH bytes, and returns the receive of ROOM bytes that they went to. */
static struct receive transfer(size_t length, size_t room)
{
    struct receive receive;
    struct send send;

    message_fill(memory.out[0], length, length);
    node_post(&receiver, &receive, 0, ANY_TAG, memory.in[0], room);
    assert_true(node_send(&sender, &endpoint, &send, 1, memory.out[0], length, false));
    repeat_until(receive.done && send.done, progress());
    return receive;
}

TEST(a_rendezvous_is_answered_by_the_nic_or_the_host)
{
    assert_int_equal(transfer(LARGE, LARGE).status, UCS_OK);
    assert_int_equal(message_id(memory.in[0], LARGE), LARGE);
    assert_int_equal(receiver.transport->counters.rndv_offloaded, 1);
    repeat_until(tw_transport_leave_list(receiver.transport), progress());
    assert_int_equal(transfer(LARGE - 1, LARGE).status, UCS_OK);
    assert_int_equal(message_id(memory.in[0], LARGE - 1), LARGE - 1);
    assert_int_equal(receiver.transport->counters.host_matched, 1);
    flush_sender();
}

/*
 * The transport never does this. It shows that the emulator can take each reading of the key rule.
 */
TEST(a_second_target_gives_the_receive_queue_another_key)
{
    struct tw_dc_target *first = &node_port(&receiver)->target;
    struct tw_mlx5_context *context = first->context;
    struct tw_mlx5_target_attr attr = first->attr;
    struct tw_error error;
    struct receive receive;
    struct send send;

    attr.access_key++;

    void *second = context->ops->create_target(context, &attr, &error);

    assert_works(!second, error);
    for (enum ibv_qp_state to = IBV_QPS_INIT; to <= IBV_QPS_RTR; to++)
        assert_works(context->ops->modify_target(context, second, to, &(uint32_t){0}, &error),
                     error);
    node_post(&receiver, &receive, 0, ANY_TAG, memory.in[0], LARGE);
    assert_true(node_send(&sender, &endpoint, &send, 1, memory.out[0], LARGE, false));
    repeat_until((receive.done && send.done) || receiver.transport->has_fault, progress());
    print_message("the rendezvous has %s\n", receive.done && !receive.status ? "landed" : "failed");
    context->ops->destroy_target(context, second);
}

TEST(targets_with_one_number_on_two_hosts_are_two_peers)
{
    struct tw_endpoint other;
    uint8_t address[TW_PORT_ADDRESS_MAX];
    struct tw_dc_address *elsewhere = memcpy(address, receiver.address, sizeof(address));

    if (elsewhere->location.lid)
        elsewhere->location.lid ^= htobe16(0x4000);
    else
        elsewhere->location.gid.raw[14] ^= 0x40;
    node_connect(&sender, &other, address);
    assert_ptr_not_equal(other.peer, endpoint.peer);
    assert_false(tw_endpoint_leads_to(&endpoint, address));
    tw_endpoint_close(&other);
}

static void announce(struct tw_dc_directory *directory, uint8_t host,
                     const struct tw_rndv_request *request)
{
    const struct tw_dc_announcement announcement = {
        .sender = {.number = 7, .location.gid.raw = {host}},
        .request = tw_dc_request_name(request)};

    assert_true(tw_dc_directory_add(directory, &announcement));
}

TEST(a_request_leads_to_the_host_that_announced_it)
{
    const struct tw_rndv_request first = {.tmh.tag = 1}, second = {.tmh.tag = 2};
    struct tw_dc_directory directory = {0};

    announce(&directory, 1, &first);
    announce(&directory, 2, &second);
    assert_int_equal(tw_dc_directory_find(&directory, 7, &first)->location.gid.raw[0], 1);
    assert_int_equal(tw_dc_directory_find(&directory, 7, &second)->location.gid.raw[0], 2);
    assert_null(tw_dc_directory_find(&directory, 8, &first));
    announce(&directory, 1, &second);
    assert_int_equal(tw_dc_directory_find(&directory, 7, &second)->location.gid.raw[0], 1);
    assert_null(tw_dc_directory_find(&directory, 7, &first));
    tw_dc_directory_destroy(&directory);
}

TEST(a_truncated_message_fails_only_its_receive)
{
    static const size_t rooms[] = {4, 512, 513, 4096, 8000};

    for (size_t i = 0; i < TW_COUNT(rooms); i++) {
        assert_int_equal(transfer(8001, rooms[i]).status, UCS_ERR_MESSAGE_TRUNCATED);
        assert_int_equal(transfer(8200 + 50, rooms[i]).status, UCS_ERR_MESSAGE_TRUNCATED);
        assert_int_equal(transfer(LARGE, rooms[i]).status, UCS_ERR_MESSAGE_TRUNCATED);
        assert_int_equal(memory.in[0][rooms[i]], 0);
        assert_int_equal(transfer(rooms[i], rooms[i]).status, UCS_OK);
        assert_int_equal(message_id(memory.in[0], rooms[i]), rooms[i]);
    }
    assert_int_equal(receiver.transport->counters.nic_matched, 4 * TW_COUNT(rooms));
}

TEST(a_window_fits_a_receiver_that_makes_no_call)
{
    const int32_t window = node_port(&sender)->credits.window;

    for (int32_t id = 0; id < window; id++)
        repeat_until(node_send_id(&endpoint, 1, id) == UCS_OK, node_progress(&sender));
    flush_sender();
    repeat_until(receiver.unexpected == (uint32_t)window, progress());
    assert_int_equal(window, tw_min(TW_DEFAULT_WINDOW, node_port(&receiver)->srq.depth / 2));
    print_message("%u buffers\n", node_port(&receiver)->srq.depth);
}

TEST(a_buffer_is_listed_once_at_a_time)
{
    struct receive receives[2];
    struct send send;

    for (size_t i = 0; i < TW_COUNT(receives); i++)
        node_post(&receiver, &receives[i], 0, ANY_TAG, memory.in[0], LARGE);
    for (uint32_t i = 0; i < TW_COUNT(receives); i++) {
        message_fill(memory.out[0], LARGE, i);
        assert_true(node_send(&sender, &endpoint, &send, 1, memory.out[0], LARGE, false));
        repeat_until(receives[i].done && send.done, progress());
        assert_int_equal(message_id(memory.in[0], LARGE), i);
    }
    assert_int_equal(node_port(&receiver)->list.adds, 2);
}

TEST(a_fence_orders_two_puts)
{
    for (uint8_t value = 1; value <= 2; value++) {
        repeat_until(tw_put_short(&endpoint, &value, 1, (uintptr_t)memory.in[0],
                                  receiver.mr->rkey) == UCS_OK,
                     progress());
        tw_transport_fence(sender.transport);
    }
    flush_sender();
    assert_int_equal(memory.in[0][0], 2);
}

static void send_unseen(uint64_t tag)
{
    repeat_until(node_send_id(&endpoint, tag, tag) == UCS_OK, node_progress(&sender));
    flush_sender();
}

/* The NIC executes what has been posted, while the receiver polls nothing. */
static void step_nic(void)
{
    sched_yield();
    nanosleep(&(struct timespec){.tv_nsec = 20 * TW_MILLISECOND}, NULL);
}

TEST(a_receive_that_the_host_matches_is_removed_before_it_wakes)
{
    struct receive receive;

    send_unseen(1);
    node_post(&receiver, &receive, 1, UINT64_MAX, memory.in[0], MESSAGE_LEAST);
    repeat_until(receive.done, progress());
    step_nic();
    assert_int_equal(receiver.transport->counters.host_matched, 1);
}

TEST(a_receive_that_a_stale_count_left_inactive_gets_its_message)
{
    struct tw_taglist *list = &node_port(&receiver)->list;
    struct receive receive;

    send_unseen(1);
    node_post(&receiver, &receive, 2, UINT64_MAX, memory.in[0], MESSAGE_LEAST);
    assert_true(tw_taglist_sync(list, true)); /* with a count of 0, where the NIC's is 1 */
    step_nic();
    send_unseen(2);
    repeat_until(receive.done || receiver.unexpected == 2, progress());
    assert_true(receive.done);
}

TEST(a_cancel_that_comes_too_late_loses_no_message)
{
    for (uint32_t id = 0; id < 50; id++) {
        struct receive receive;

        node_post(&receiver, &receive, id, UINT64_MAX, memory.in[0], MESSAGE_LEAST);
        sched_yield(); /* steps the NIC */
        send_unseen(id);
        assert_int_equal(tw_receive_cancel(receiver.transport, &receive.context, false), UCS_OK);
        repeat_until(receive.done, (sched_yield(), progress()));
        if (receive.status == UCS_OK)
            assert_int_equal(message_id(memory.in[0], MESSAGE_LEAST), id);
    }
    repeat_until(node_port(&receiver)->list.used == 0, progress());
    assert_int_equal(receiver.transport->counters.nic_matched + receiver.unexpected, 50);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(a_rendezvous_is_answered_by_the_nic_or_the_host),
        CASE(a_second_target_gives_the_receive_queue_another_key),
        CASE(targets_with_one_number_on_two_hosts_are_two_peers),
        cmocka_unit_test(a_request_leads_to_the_host_that_announced_it),
        CASE(a_truncated_message_fails_only_its_receive),
        CASE(a_window_fits_a_receiver_that_makes_no_call),
        CASE(a_buffer_is_listed_once_at_a_time),
        CASE(a_fence_orders_two_puts),
        CASE(a_receive_that_the_host_matches_is_removed_before_it_wakes),
        CASE(a_receive_that_a_stale_count_left_inactive_gets_its_message),
        CASE(a_cancel_that_comes_too_late_loses_no_message),
    };

    cmocka_set_test_filter(argv[argc - 1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
