/* SPDX-License-Identifier: BSD-3-Clause */
/* What UCP hears of the messages that are handed back to it, and of those that cannot be. */

#include "test/harness/node.h"

#define TAG 5

static struct node receiver, sender;
static struct tw_endpoint forward, backward;
static struct receive receive;
static uint8_t payload[8000], landing[1024];
static ucs_status_t answer;

/* As UCP does when its own search finds the receive. */
static void take_receive(struct node *node, uint64_t tag, uint32_t id)
{
    assert_int_equal(tag, TAG);
    assert_false(receive.consumed);
    assert_int_equal(tw_receive_cancel(node->transport, &receive.context, true), UCS_OK);
    receive.length = id;
}

static void answer_request(TW_UNUSED uct_tag_context_t *context, TW_UNUSED uct_tag_t tag,
                           TW_UNUSED const void *header, TW_UNUSED unsigned length,
                           TW_UNUSED ucs_status_t status, TW_UNUSED unsigned flags)
{
    answer = node_send_id(&backward, TAG, 0);
    receive.done = true;
}

static void open_and_post(unsigned list_size)
{
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.list_size = list_size;
    node_open(&receiver, &settings, true);
    node_open(&sender, &settings, true);
    node_connect(&sender, &forward, receiver.address);
    node_connect(&receiver, &backward, sender.address);
    receiver.transport->callbacks.consumer_is_ucp = true;
    receiver.on_unexpected = take_receive;
    node_post(&receiver, &receive, TAG, UINT64_MAX, landing, sizeof(landing));
    receive.context.rndv_cb = answer_request;
    node_progress(&receiver);
}

static void close_both(void)
{
    assert_false(receiver.transport->has_fault);
    node_close(&sender);
    node_close(&receiver);
}

static size_t pack(void *to, void *length)
{
    message_fill(to, *(size_t *)length, 7);
    return *(size_t *)length;
}

static void send_synchronous(size_t length)
{
    assert_int_equal(tw_eager_bcopy(&forward, TAG, 1, pack, &length), length);
}

static void send_request(void)
{
    message_fill(payload, 40, 7);
    assert_int_equal(tw_rndv_request(&forward, TAG, payload, 40), UCS_OK);
}

static void await_hand_back(void)
{
    repeat_until(receiver.unexpected || receive.done, node_progress(&receiver));
    assert_false(receive.consumed || receive.done);
}

/* The NIC reports the longer one in two CQEs. */
TEST(a_synchronous_message_that_is_too_long_is_handed_back)
{
    for (unsigned list_size = 0; list_size <= 1; list_size++)
        for (size_t length = sizeof(landing) + 1; length <= sizeof(payload); length += 6000) {
            open_and_post(list_size);
            send_synchronous(length);
            await_hand_back();
            close_both();
        }
}

TEST(one_that_fits_completes_its_receive)
{
    open_and_post(1);
    send_synchronous(sizeof(landing));
    repeat_until(receive.done, node_progress(&receiver));
    assert_true(receive.consumed);
    assert_int_equal(message_id(landing, sizeof(landing)), 7);
    close_both();
}

TEST(a_software_rendezvous_is_handed_back_intact)
{
    for (unsigned list_size = 0; list_size <= 1; list_size++) {
        open_and_post(list_size);
        send_request();
        await_hand_back();
        assert_int_equal(receive.length, 7);
        close_both();
    }
}

TEST(after_a_late_cancel_its_answer_has_to_wait)
{
    struct tw_mlx5_context *context;

    open_and_post(1);
    send_request();
    context = node_port(&receiver)->context;
    context->ops->step(context);
    assert_int_equal(tw_receive_cancel(receiver.transport, &receive.context, false), UCS_OK);
    repeat_until(receive.done, node_progress(&receiver));
    assert_int_equal(receiver.unexpected, 0);
    assert_int_equal(answer, UCS_ERR_NO_RESOURCE);
    assert_int_equal(node_send_id(&backward, TAG, 0), UCS_OK);
    close_both();
}

static uct_tag_t fragment_tags[2];
static unsigned fragments, discarded;

static ucs_status_t take_fragment(TW_UNUSED void *argument, TW_UNUSED void *data, size_t length,
                                  unsigned flags, uct_tag_t tag, uint64_t immediate, void **message)
{
    assert_in_range(fragments, 0, 1);
    assert_int_equal(length, 0);
    assert_int_equal(flags, fragments ? 0 : UCT_CB_PARAM_FLAG_FIRST | UCT_CB_PARAM_FLAG_MORE);
    assert_int_equal(immediate, fragments); /* the last has that of send_synchronous */
    fragment_tags[fragments++] = tag;
    *message = fragment_tags;
    return UCS_OK;
}

static void discard(TW_UNUSED void *argument, uct_tag_t tag)
{
    assert_int_equal(fragments, 2);
    assert_int_equal(tag, fragment_tags[0]);
    discarded++;
}

TEST(after_a_late_cancel_an_empty_message_is_acknowledged_instead)
{
    struct tw_mlx5_context *context;

    open_and_post(1);
    receiver.transport->callbacks.unexpected_eager = take_fragment;
    tw_transport_set_discard(receiver.transport, discard, NULL);
    send_synchronous(sizeof(landing) + 1);
    context = node_port(&receiver)->context;
    context->ops->step(context);
    assert_int_equal(tw_receive_cancel(receiver.transport, &receive.context, false), UCS_OK);
    repeat_until(receive.done, node_progress(&receiver));
    assert_int_equal(receive.status, UCS_ERR_MESSAGE_TRUNCATED);
    assert_int_equal(discarded, 1);
    assert_int_not_equal(fragment_tags[0], TAG);
    assert_int_equal(fragment_tags[1], TAG);
    close_both();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_synchronous_message_that_is_too_long_is_handed_back),
        cmocka_unit_test(one_that_fits_completes_its_receive),
        cmocka_unit_test(a_software_rendezvous_is_handed_back_intact),
        cmocka_unit_test(after_a_late_cancel_its_answer_has_to_wait),
        cmocka_unit_test(after_a_late_cancel_an_empty_message_is_acknowledged_instead),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
