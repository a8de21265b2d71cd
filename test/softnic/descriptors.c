/* SPDX-License-Identifier: BSD-3-Clause */
/* A process with no descriptor or no memory free leaves no peer waiting. */

#include "test/harness/node.h"

#include <sys/resource.h>
#include <unistd.h>

#define FEW_DESCRIPTORS 64

static struct node sender, receiver;
static struct tw_endpoint endpoint;
static struct rlimit usual_limit;
static int taken[FEW_DESCRIPTORS];
static size_t taken_count;

static void take_free_descriptors(void)
{
    while (taken_count < FEW_DESCRIPTORS && (taken[taken_count] = dup(STDERR_FILENO)) >= 0)
        taken_count++;
}

/* With one initiator, only the receiver's answer brings credits back. */
static int open_all(TW_UNUSED void **state)
{
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.initiators = 1;
    node_open(&sender, &settings, true);
    node_open(&receiver, &settings, true);
    node_connect(&sender, &endpoint, receiver.address);
    getrlimit(RLIMIT_NOFILE, &usual_limit);
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, usual_limit.rlim_max});
}

static int close_all(TW_UNUSED void **state)
{
    while (taken_count > 0)
        close(taken[--taken_count]);
    node_close(&sender);
    node_close(&receiver);
    return setrlimit(RLIMIT_NOFILE, &usual_limit);
}

TEST(a_sender_wakes_its_receiver)
{
    for (uint32_t id = 0; id < 3; id++) {
        take_free_descriptors();
        repeat_until(tw_transport_arm(receiver.transport) == UCS_OK, node_progress(&receiver));
        assert_false(node_is_woken(&receiver));
        assert_int_equal(node_send_id(&endpoint, 0, id), UCS_OK);
        assert_true(node_is_woken(&receiver));
        repeat_until(receiver.unexpected > id, node_progress(&receiver));
    }
}

TEST(a_receiver_grants_credits_to_a_new_peer)
{
    take_free_descriptors();
    for (uint32_t id = 0; id < 3 * TW_DEFAULT_WINDOW; id++)
        repeat_until(node_send_id(&endpoint, 0, id) == UCS_OK,
                     (node_progress(&receiver), node_progress(&sender)));
    repeat_until(receiver.unexpected == 3 * TW_DEFAULT_WINDOW, node_progress(&receiver));
}

/* The receiver has yet to map the sender's NIC, and for a while has no address space for it. */
TEST(a_request_for_credits_that_finds_no_memory_is_answered_later)
{
    struct rlimit usual;
    uint32_t id = 0;

#ifdef __SANITIZE_ADDRESS__
    print_message("ASan stops a process that has no address space left\n");
    skip();
#endif
    while (node_send_id(&endpoint, 0, id) == UCS_OK)
        id++;
    getrlimit(RLIMIT_AS, &usual);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max});
    for (int polls = 0; polls < 1000; polls++)
        node_progress(&receiver);
    setrlimit(RLIMIT_AS, &usual);
    assert_int_equal(node_port(&receiver)->credits.postponed_count, 1);
    repeat_until(node_send_id(&endpoint, 0, id) == UCS_OK,
                 (node_progress(&receiver), node_progress(&sender)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_sender_wakes_its_receiver, open_all, close_all),
        cmocka_unit_test_setup_teardown(a_receiver_grants_credits_to_a_new_peer, open_all,
                                        close_all),
        cmocka_unit_test_setup_teardown(
            a_request_for_credits_that_finds_no_memory_is_answered_later, open_all, close_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
