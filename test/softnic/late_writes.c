/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A writer that is stopped between its checks and its system call writes nothing once its target
 * has taken the buffer back. One that the kernel refuses there goes on through shared memory.
 */

#include "test/harness/victim.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE     (1 << 20)
#define TAG       1
#define VICTIM_ID 77

enum writer {
    FILLS_EAGER,
    FILLS_RENDEZVOUS,
    WRITES_THE_REST,
    PUTS,
};

enum event {
    NOTHING, /* the control: the write does land */
    CLOSE,
    FORCED_CANCEL,
    DEREGISTRATION,
    REFUSAL,
};

static struct plan {
    enum writer writer;
    enum event event;
} plan;

static struct node target;
static struct victim victim;
static struct receive receive;
static struct tw_mr *mr;
static struct {
    atomic_bool has_matched; /* the target */
    atomic_bool has_tried;   /* the writer has come back from its call */
    atomic_bool has_ended;   /* its request */
} * shared;
static uint8_t payload[LARGE], landing[LARGE];
static uint8_t *allocation;

static void share(void)
{
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(shared, MAP_FAILED);
}

static size_t length(void)
{
    return plan.writer == FILLS_EAGER ? 4096 : LARGE;
}

static void note_end(TW_UNUSED uct_completion_t *completion)
{
    shared->has_ended = true;
}

static void write_and_trip(struct node *node, struct tw_endpoint *parent)
{
    const uct_iov_t iov = {payload, LARGE, node->mr, 0, 1};
    static uct_completion_t completion = {note_end, 1, UCS_OK};
    static struct send send;

    victim_trip_on_cross_write();
    if (plan.event == REFUSAL)
        victim_refuse_cross_writes();
    if (plan.writer == PUTS)
        tw_put_zcopy(parent, &iov, 1, (uintptr_t)landing, mr->rkey, &completion);
    else
        node_send(node, parent, &send, TAG, payload, length(), plan.writer != FILLS_EAGER);
    repeat_until(plan.writer != WRITES_THE_REST || shared->has_matched, usleep(100));
    repeat_until(victim_has_tripped(), node_progress(node));
    shared->has_tried = true;
    repeat_until(send.done || shared->has_ended, node_progress(node));
    shared->has_ended = true;
}

static void stop_a_writer(void)
{
    struct tw_error error;

    node_open(&target, NULL, true);
    mr = target.device->ops->register_memory(
        target.device, landing, LARGE, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE, &error);
    assert_works(!mr, error);

    struct tw_mr *all = target.mr;
    target.mr = mr;
    node_post(&target, &receive, TAG, UINT64_MAX, landing, LARGE);
    target.mr = all;

    victim_start(&victim, (struct fate){SIGSTOP, true}, &target, write_and_trip);
    if (plan.writer == WRITES_THE_REST) {
        repeat_until(receive.consumed, node_progress(&target));
        shared->has_matched = true;
    }
    repeat_until(victim_is_down(&victim), usleep(100));
}

static bool is_untouched(void)
{
    return landing[0] == 0 && memcmp(landing, landing + 1, LARGE - 1) == 0;
}

static void late_write(void **state)
{
    plan = *(const struct plan *)*state;
    share();
    message_fill(payload, length(), VICTIM_ID);
    memset(landing, 0, LARGE);
    stop_a_writer();

    if (plan.event == CLOSE)
        node_close(&target);
    else if (plan.event == FORCED_CANCEL)
        assert_int_equal(tw_receive_cancel(target.transport, &receive.context, true), UCS_OK);
    else if (plan.event == DEREGISTRATION)
        target.device->ops->deregister_memory(target.device, mr);
    victim_continue(&victim);
    repeat_until(shared->has_tried, usleep(100));
    assert_int_equal(is_untouched(), plan.event != NOTHING);

    if (plan.event == NOTHING || plan.event == REFUSAL) {
        repeat_until(shared->has_ended && (plan.writer == PUTS || receive.done),
                     node_progress(&target));
        assert_true(plan.writer == PUTS || receive.status == UCS_OK);
        assert_int_equal(message_id(landing, length()), VICTIM_ID);
    } else if (plan.event == FORCED_CANCEL) {
        repeat_until(shared->has_ended, node_progress(&target));
        assert_true(is_untouched());
    } else if (plan.event == DEREGISTRATION) {
        repeat_until(plan.writer == PUTS ? shared->has_ended : receive.done,
                     node_progress(&target));
        assert_true(plan.writer == PUTS || receive.status != UCS_OK);
        assert_true(is_untouched());
    }
    victim_end(&victim);
    if (plan.event != CLOSE)
        node_close(&target);
    munmap(shared, sizeof(*shared));
}

static void put_from_a_tripwire(struct node *node, struct tw_endpoint *parent)
{
    static _Alignas(65536) uint8_t source[65536];
    const uct_iov_t iov = {memset(source, 1, sizeof(source)), sizeof(source), node->mr, 0, 1};

    victim_trip_on_page(source);
    tw_put_zcopy(parent, &iov, 1, (uintptr_t)allocation, mr->rkey, NULL);
    shared->has_tried = true;
}

/* It copies with no system call, so there is nothing to revoke. */
static void late_write_to_an_allocation(void **state)
{
    const bool closes = *state;
    struct tw_error error;

    share();
    node_open(&target, NULL, true);
    mr = target.device->ops->allocate_memory(target.device, LARGE,
                                             IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
                                             (void **)&allocation, &error);
    assert_works(!mr, error);
    allocation[LARGE - 1] = 2;
    victim_start(&victim, (struct fate){SIGSTOP, true}, &target, put_from_a_tripwire);
    repeat_until(victim_is_down(&victim), usleep(100));
    if (closes)
        tw_transport_close(target.transport);
    victim_continue(&victim);
    repeat_until(shared->has_tried, usleep(100));
    assert_int_equal(allocation[0], !closes);
    assert_int_equal(allocation[LARGE - 1], 2);
    victim_end(&victim);
    target.device->ops->free_memory(target.device, mr);
    if (!closes)
        tw_transport_close(target.transport);
    target.device->ops->deregister_memory(target.device, target.mr);
    target.device->ops->close(target.device);
}

static void send_and_stop(struct node *node, struct tw_endpoint *parent)
{
    static struct send send;

    node_send(node, parent, &send, TAG, payload, LARGE, true);
    raise(SIGSTOP);
}

TEST(a_forced_cancel_stops_a_read_that_the_host_has_posted)
{
    static struct receive first;
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.list_size = 1;
    node_open(&target, &settings, false);
    node_post(&target, &first, TAG + 1, UINT64_MAX, payload, 8);
    message_fill(payload, LARGE, VICTIM_ID);
    node_post(&target, &receive, TAG, UINT64_MAX, memset(landing, 0, LARGE), LARGE);
    victim_start(&victim, (struct fate){SIGSTOP, false}, &target, send_and_stop);
    repeat_until(victim_is_down(&victim), usleep(100));
    repeat_until(receive.consumed, node_progress(&target));
    assert_int_equal(target.transport->counters.host_matched, 1);

    assert_int_equal(tw_receive_cancel(target.transport, &receive.context, true), UCS_OK);
    victim_continue(&victim);
    repeat_until(ucs_list_is_empty(&target.transport->fetches), node_progress(&target));
    assert_true(is_untouched());
    victim_end(&victim);
    node_close(&target);
}

#define EVENT_CASE(writer, event)                                                                  \
    {                                                                                              \
#writer ", " #event, late_write, NULL, NULL, &(struct plan)                                \
        {                                                                                          \
            writer, event                                                                          \
        }                                                                                          \
    }
#define CASES(writer)                                                                              \
    EVENT_CASE(writer, NOTHING), EVENT_CASE(writer, CLOSE), EVENT_CASE(writer, DEREGISTRATION),    \
        EVENT_CASE(writer, REFUSAL)
#define RECEIVE_CASES(writer) CASES(writer), EVENT_CASE(writer, FORCED_CANCEL)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECEIVE_CASES(FILLS_EAGER),
        RECEIVE_CASES(FILLS_RENDEZVOUS),
        RECEIVE_CASES(WRITES_THE_REST),
        CASES(PUTS),
        {"allocation, NOTHING", late_write_to_an_allocation, NULL, NULL, NULL},
        {"allocation, CLOSE", late_write_to_an_allocation, NULL, NULL, &target},
        cmocka_unit_test(a_forced_cancel_stops_a_read_that_the_host_has_posted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
