/* SPDX-License-Identifier: BSD-3-Clause */
/* Waking a port that sleeps. */

#include "test/unit/node.h"

#include <sys/resource.h>
#include <unistd.h>

#define FEW_DESCRIPTORS 64

TEST(a_sender_without_free_descriptors_wakes_its_receiver)
{
    struct node sender, receiver;
    struct tw_endpoint endpoint;
    struct rlimit limit;
    int taken[FEW_DESCRIPTORS];
    size_t count = 0;

    node_open(&sender, NULL, true);
    node_open(&receiver, NULL, true);
    node_connect(&sender, &endpoint, receiver.address);
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, limit.rlim_max});
    for (uint32_t id = 0; id < 3; id++) {
        while (count < FEW_DESCRIPTORS && (taken[count] = dup(STDERR_FILENO)) >= 0)
            count++;
        repeat_until(tw_transport_arm(receiver.transport) == UCS_OK, node_progress(&receiver));
        assert_false(node_is_woken(&receiver));
        assert_int_equal(node_send_id(&endpoint, 0, id), UCS_OK);
        assert_true(node_is_woken(&receiver));
        repeat_until(receiver.unexpected > id, node_progress(&receiver));
    }
    while (count > 0)
        close(taken[--count]);
    setrlimit(RLIMIT_NOFILE, &limit);
    tw_endpoint_close(&endpoint);
    node_close(&sender);
    node_close(&receiver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sender_without_free_descriptors_wakes_its_receiver),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
