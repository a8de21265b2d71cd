/* SPDX-License-Identifier: BSD-3-Clause */
/* connections [DEVICE]: how connections begin and end, their credits, and RQ inline in the port. */

#include "device/hns/soft.h"
#include "hns/rc/call.h"
#include "rig.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#define INLINE_PAYLOAD 112

static struct node a, b;
static struct tw_endpoint a_to_b, b_to_a;
static struct node others[TW_HNS_WIDE_STARTS];
static struct tw_endpoint others_to_b[TW_COUNT(others)];

static void open_pair(void)
{
    assert_true(node_open(&a) && node_open(&b));
    assert_true(node_connect(&a, &b, &a_to_b) && node_connect(&b, &a, &b_to_a));
}

static int set_up(TW_UNUSED void **state)
{
    rig_reset();
    return !rig_open_device();
}

static int tear_down(TW_UNUSED void **state)
{
    rig_close_device();
    if (rig.logged[0])
        print_error("unexpected in the log: %s\n", rig.logged);
    return rig.logged[0];
}

static void expect_logged(const char *text)
{
    if (!strstr(rig.logged, text))
        fail_msg("'%s' is not in '%s'", text, rig.logged);
    rig.logged[0] = '\0';
}

static void exchange(void)
{
    const uint64_t before = b.received;

    assert_int_equal(endpoint_send(&a_to_b, before, 8), UCS_OK);
    rig_wait(b.received == before + 1);
}

static void flush(struct tw_endpoint *endpoint)
{
    while (tw_endpoint_flush(endpoint, 0, NULL) == UCS_INPROGRESS)
        tw_transport_progress(tw_endpoint_transport(endpoint));
}

TEST(a_qp_is_made_on_first_use_and_serves_all_endpoints)
{
    struct tw_endpoint second;

    open_pair();
    assert_int_equal(tw_endpoint_flush(&a_to_b, 0, NULL), UCS_OK);
    assert_int_equal(node_qp_count(&a) + node_qp_count(&b), 0);
    exchange();
    tw_endpoint_close(&a_to_b);
    assert_true(node_connect(&a, &b, &second));
    assert_int_equal(endpoint_try(&second, 1, 0), UCS_OK);
    assert_int_equal(endpoint_send(&b_to_a, 0, 0), UCS_OK);
    rig_wait(a.received == 1 && b.received == 2);
    tw_endpoint_close(&second);
    assert_int_equal(node_qp_count(&a), 1);
    assert_int_equal(node_qp_count(&b), 1);
}

static int dial(const struct node *node)
{
    const struct tw_rc_manager *manager = &node_port(node)->manager;
    const int fd = tw_rc_socket_dial(&manager->address, manager->interface, &rig.error);

    assert_int_equal(poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 20000), 1);
    return fd;
}

/* With the async thread held up by a third node, neither hears the other before it has called. */
TEST(both_sides_start_at_once)
{
    struct node gate;

    assert_true(node_open(&gate));
    for (unsigned round = 0; round < 20; round++) {
        struct tw_rc_manager *manager = &node_port(&gate)->manager;

        open_pair();
        pthread_mutex_lock(&manager->lock);
        const int caller = dial(&gate);
        usleep(2000);
        assert_int_equal(endpoint_try(&a_to_b, 0, 0), UCS_ERR_NO_RESOURCE);
        assert_int_equal(endpoint_try(&b_to_a, 0, 0), UCS_ERR_NO_RESOURCE);
        pthread_mutex_unlock(&manager->lock);
        close(caller);

        assert_int_equal(endpoint_send(&a_to_b, 0, 8), UCS_OK);
        assert_int_equal(endpoint_send(&b_to_a, 0, 8), UCS_OK);
        rig_wait(a.received == 1 && b.received == 1);
        assert_int_equal(node_qp_count(&a) + node_qp_count(&b), 2);

        const struct tw_rc_connection *connection = &tw_hns_peer_of(a_to_b.peer)->connection;
        for (bool has_both = true; has_both;) {
            pthread_mutex_lock(&node_port(&a)->manager.lock);
            has_both = connection->incoming && connection->outgoing;
            pthread_mutex_unlock(&node_port(&a)->manager.lock);
        }
        exchange(); /* the spare socket has gone, and the connection has not */
        node_close(&a);
        node_close(&b);
    }
    node_close(&gate);
}

/* B makes no call until A has sent a whole window, flushed and closed. */
TEST(what_was_sent_before_a_close_arrives)
{
    open_pair();
    const uint32_t window = node_port(&b)->window;

    for (uint32_t i = 0; i < window; i++)
        assert_int_equal(endpoint_send(&a_to_b, i, i % 100), UCS_OK);
    flush(&a_to_b);
    node_close(&a);
    usleep(20000); /* for B to find the end ahead of the messages */
    rig_wait(b.received == window && node_qp_count(&b) == 0);
    assert_true(b.is_in_order);
    assert_int_equal(b.failures, 0);
    assert_int_equal(tw_endpoint_flush(&b_to_a, 0, NULL), UCS_OK);

    assert_int_equal(endpoint_send(&b_to_a, 0, 0), UCS_ERR_ENDPOINT_TIMEOUT);
    rig_wait(b.failures == 1);
}

TEST(a_slow_receiver_stalls_its_sender_and_loses_nothing)
{
    static const unsigned windows[] = {1, 2, 7, TW_DEFAULT_WINDOW};

    for (size_t i = 0; i < TW_COUNT(windows); i++) {
        uint64_t sent = 0;

        rig.settings.window = windows[i];
        open_pair();
        const uint32_t window = tw_min(windows[i], TW_DEFAULT_RX_DEPTH - TW_RC_CREDIT_BUFFERS);
        while (sent < window)
            assert_int_equal(endpoint_send(&a_to_b, sent++, 8), UCS_OK);
        flush(&a_to_b);
        assert_int_equal(endpoint_try(&a_to_b, sent, 8), UCS_ERR_NO_RESOURCE);

        while (sent < 1000) {
            rig_wait(endpoint_try(&a_to_b, sent, sent % 200) == UCS_OK);
            assert_true(++sent - b.received <= window);
        }
        rig_wait(b.received == sent);
        assert_true(b.is_in_order);
        node_close(&a);
        node_close(&b);
    }
}

/* Connects A to B after so many others that the connection starts narrow at B. */
static const struct tw_hns_rq *open_narrow_pair(void)
{
    open_pair();
    for (size_t i = 0; i < TW_COUNT(others); i++) {
        assert_true(node_open(&others[i]) && node_connect(&others[i], &b, &others_to_b[i]));
        assert_int_equal(endpoint_send(&others_to_b[i], i, 0), UCS_OK);
        rig_wait(b.received == i + 1);
    }
    exchange();
    /* A's message may overtake the greeting that lets B send. */
    rig_wait(tw_hns_peer_of(b_to_a.peer)->state == TW_HNS_OPEN);
    return &tw_hns_peer_of(b_to_a.peer)->qp.rq;
}

TEST(no_send_is_accepted_behind_a_put_that_waits_for_its_target)
{
    static uint64_t word;

    if (!rig.device->capabilities.is_host_local)
        return; /* a NIC goes on by itself */
    struct tw_mr *mr = must_register(rig.device, &word, sizeof(word),
                                     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

    open_pair();
    exchange();
    tw_hns_soft_nic(node_port(&a)->context)->port.links->peer->reach = SN_REACH_NONE;
    assert_int_equal(
        tw_put_short(&a_to_b, &(uint64_t){7}, sizeof(word), (uintptr_t)&word, mr->rkey), UCS_OK);
    assert_int_equal(endpoint_try(&a_to_b, b.received, 8), UCS_ERR_NO_RESOURCE);
    rig_wait(word == 7);
    exchange();
    rig.device->ops->deregister_memory(rig.device, mr);
}

/* B's send finds A gone, and may do so before the socket tells of it. */
TEST(a_send_to_a_closed_peer_loses_nothing_that_it_had_sent)
{
    open_narrow_pair();
    uint64_t sent = b.received;

    for (unsigned i = 1; i < TW_RC_NARROW_WINDOW; i++)
        assert_int_equal(endpoint_try(&a_to_b, sent++, 1000), UCS_OK);
    flush(&a_to_b);
    node_close(&a);
    assert_int_equal(endpoint_try(&b_to_a, 0, 0), UCS_OK);
    rig_wait(b.received == sent && b.failures == 1);
    assert_true(b.is_in_order);
}

TEST(a_quiet_connection_stays_narrow)
{
    const struct tw_hns_rq *rq = open_narrow_pair();

    /* Every length around the end of a head, and some of the others. */
    for (unsigned i = 0; i < 3 * TW_DEFAULT_RX_DEPTH; i++) {
        const uint64_t before = b.received;

        assert_int_equal(
            endpoint_send(&a_to_b, before, i % 2 ? TW_HNS_HEAD_SIZE - 100 + i / 2 : i * 21),
            UCS_OK);
        rig_wait(b.received == before + 1);
        rig_wait(tw_hns_peer_of(a_to_b.peer)->credits.held > TW_RC_NARROW_WINDOW / 2);
    }
    assert_true(b.is_in_order);
    assert_int_equal(rq->posted - rq->completed, node_port(&b)->context->path_bytes
                                                     ? TW_HNS_FEWEST_POSTED
                                                     : TW_RC_NARROW_BUFFERS);
}

TEST(a_sender_that_runs_out_gets_the_whole_window)
{
    const struct tw_hns_rq *rq = open_narrow_pair();
    const struct tw_rc_credits *credits = &tw_hns_peer_of(a_to_b.peer)->credits;
    uint64_t sent = b.received;

    while (endpoint_try(&a_to_b, sent, 200) == UCS_OK)
        sent++;
    assert_int_equal(sent - b.received, TW_RC_NARROW_WINDOW - 1);
    rig_wait(credits->held == TW_HNS_MIN_DEPTH - TW_RC_CREDIT_BUFFERS);
    assert_int_equal(rq->posted - rq->completed, rq->depth);

    for (; sent < 1000; sent++)
        rig_wait(endpoint_try(&a_to_b, sent, sent * 8) == UCS_OK);
    rig_wait(b.received == sent);
    assert_true(b.is_in_order);
}

/* With these sizes each message costs one credit, and takes the most padding in the lane. */
TEST(a_whole_window_arrives_with_no_call_from_its_sender)
{
    const size_t length = 2020;
    uint64_t sent = 0;

    if (!rig.device->capabilities.is_host_local)
        return; /* a NIC goes on by itself */
    rig.settings.max_message = 2048;
    rig.settings.window = TW_HNS_MIN_DEPTH - TW_RC_CREDIT_BUFFERS;
    open_pair();
    assert_int_equal(endpoint_send(&a_to_b, sent++, length), UCS_OK);
    while (sent < rig.settings.window && endpoint_try(&a_to_b, sent, length) == UCS_OK)
        sent++;
    for (int polls = 0; polls < 1000; polls++)
        tw_transport_progress(b.transport);
    assert_int_equal(b.received, sent);
}

static const struct tw_device_ops *real_ops;
static atomic_int registrations;
static atomic_bool refuses_registration;

static struct tw_mr *register_or_refuse(struct tw_device *device, void *address, size_t length,
                                        unsigned access, struct tw_error *error)
{
    if (refuses_registration) {
        tw_error_set(error, ENOMEM, "no locked memory left");
        return NULL;
    }
    registrations++;
    return real_ops->register_memory(device, address, length, access, error);
}

static void deregister(struct tw_device *device, struct tw_mr *mr)
{
    registrations--;
    real_ops->deregister_memory(device, mr);
}

static void intercept_registrations(void)
{
    static struct tw_device_ops ops;

    real_ops = rig.device->ops;
    ops = *real_ops;
    ops.register_memory = register_or_refuse;
    ops.deregister_memory = deregister;
    rig.device->ops = &ops;
}

TEST(a_connection_that_cannot_widen_fails_alone)
{
    intercept_registrations();
    open_narrow_pair();
    const int registered = registrations;
    const unsigned descriptors = count_descriptors();
    uint64_t sent = b.received;
    ucs_status_t status;

    refuses_registration = true;
    for (unsigned i = 1; i < TW_RC_NARROW_WINDOW; i++)
        assert_int_equal(endpoint_try(&a_to_b, sent++, 200), UCS_OK);
    assert_int_equal(endpoint_try(&a_to_b, sent, 200), UCS_ERR_NO_RESOURCE); /* which asks */
    rig_wait(b.failures == 1);
    expect_logged("more buffers: no locked memory left");
    assert_int_equal(endpoint_try(&b_to_a, 0, 0), UCS_ERR_NO_MEMORY);

    /* Credits that B returned before it failed may admit a few more. */
    rig_wait((status = endpoint_try(&a_to_b, sent, 200)) != UCS_OK &&
             status != UCS_ERR_NO_RESOURCE);
    assert_int_equal(status, UCS_ERR_ENDPOINT_TIMEOUT);
    rig_wait(a.failures == 1);
    assert_int_equal(b.received, sent);

    /* Each end has given back its QP, its buffers and its socket. */
    assert_int_equal(node_qp_count(&a), 0);
    assert_int_equal(node_qp_count(&b), TW_COUNT(others));
    assert_int_equal(registrations, registered - 2);
    assert_null(tw_hns_peer_of(b_to_a.peer)->memory);
    rig_wait(count_descriptors() == descriptors - 2);

    for (size_t i = 0; i < TW_COUNT(others); i++) {
        assert_int_equal(endpoint_send(&others_to_b[i], sent++, 200), UCS_OK);
        rig_wait(b.received == sent);
        assert_int_equal(others[i].failures, 0);
    }

    refuses_registration = false;
    tw_endpoint_close(&a_to_b);
    assert_true(node_connect(&a, &b, &a_to_b));
    exchange();
    assert_true(b.is_in_order);
}

static uint64_t send_around_the_inline_limit(void)
{
    const uint64_t count = 3 * 4 * TW_DEFAULT_RX_DEPTH;

    open_pair();
    for (uint64_t i = 0; i < count; i++)
        rig_wait(endpoint_try(&a_to_b, i, INLINE_PAYLOAD - 1 + i % 3) == UCS_OK);
    rig_wait(b.received == count);
    assert_true(b.is_in_order);
    assert_int_equal(b.payload_bytes, count * INLINE_PAYLOAD);
    return count;
}

TEST(sizes_around_the_inline_limit_arrive_intact)
{
    const uint64_t count = send_around_the_inline_limit();

    assert_int_equal(node_port(&b)->rq_inline, count / 3 * 2);
}

TEST(nothing_is_inline_when_it_is_switched_off)
{
    rig_close_device();
    rig.device_settings.rq_inline = 0;
    assert_true(rig_open_device());
    send_around_the_inline_limit();
    exchange();
    assert_int_equal(node_port(&b)->rq_inline, 0);
}

/* More than the first two CQs serve, and than the software NIC has lanes to own. */
TEST(many_peers_come_and_go)
{
    static struct node senders[80];
    static struct tw_endpoint endpoints[TW_COUNT(senders)];

    assert_true(node_open(&b));
    const unsigned descriptors = count_descriptors();

    for (size_t i = 0; i < TW_COUNT(senders); i++)
        assert_true(node_open(&senders[i]) && node_connect(&senders[i], &b, &endpoints[i]));
    for (size_t i = 0; i < 3 * TW_COUNT(senders); i++)
        assert_int_equal(endpoint_send(&endpoints[i % TW_COUNT(senders)], i, 100), UCS_OK);
    rig_wait(b.received == 3 * TW_COUNT(senders));
    assert_int_equal(node_qp_count(&b), TW_COUNT(senders));
    assert_int_equal(node_port(&b)->polled_cqs, 3);

    for (size_t i = 0; i < TW_COUNT(senders); i++)
        node_close(&senders[i]);
    rig_wait(node_qp_count(&b) == 0);
    assert_int_equal(count_descriptors(), descriptors);
}

TEST(a_wrong_token_is_turned_away)
{
    struct tw_endpoint endpoint;

    open_pair();
    struct node mistaken = b;
    mistaken.address.connection.token.bytes[15] ^= 1;
    assert_true(node_connect(&a, &mistaken, &endpoint));
    assert_int_equal(endpoint_send(&endpoint, 0, 0), UCS_ERR_UNREACHABLE);
    expect_logged("the peer hung up");
    tw_endpoint_close(&endpoint);
    assert_int_equal(node_port(&b)->cq_count, 0);
    exchange();
}

static void expect_hang_up(int fd)
{
    char byte;

    assert_int_equal(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 20000), 1);
    assert_true(read(fd, &byte, 1) <= 0);
    close(fd);
}

TEST(bad_greetings_get_no_answer_and_hold_up_nobody)
{
    open_pair();
    const struct tw_rc_token token = b.address.connection.token;
    const struct tw_rc_greeting greetings[] = {
        {.wire_version = TW_WIRE_VERSION, .kind = TW_RC_HELLO},
        {.wire_version = TW_WIRE_VERSION + 1, .kind = TW_RC_HELLO, .token = token},
        {.wire_version = TW_WIRE_VERSION, .kind = TW_RC_WELCOME, .token = token},
    };
    const int unfinished = dial(&b);

    assert_int_equal(write(unfinished, greetings, 10), 10);
    for (size_t i = 0; i < TW_COUNT(greetings); i++) {
        const int fd = dial(&b);

        assert_int_equal(write(fd, &greetings[i], sizeof(greetings[i])), sizeof(greetings[i]));
        expect_hang_up(fd);
    }
    assert_int_equal(node_qp_count(&b), 0);
    exchange();
    node_close(&b);
    expect_hang_up(unfinished);
}

TEST(a_caller_is_told_when_descriptors_have_run_out)
{
    struct rlimit limit;

    open_pair();
    const int lowest_free = dup(STDIN_FILENO);
    close(lowest_free);
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free + 1, limit.rlim_max}); /* the caller's */
    const ucs_status_t status = endpoint_send(&a_to_b, 0, 0);
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(status, UCS_ERR_UNREACHABLE);
    expect_logged("no file descriptor left");
}

TEST(silent_callers_get_only_a_share_of_the_descriptors)
{
    int callers[64];
    struct rlimit limit;

    open_pair();
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){4 * TW_COUNT(callers) - 16, limit.rlim_max});
    for (size_t i = 0; i < TW_COUNT(callers); i++)
        callers[i] = dial(&b);
    expect_hang_up(callers[0]);
    exchange();
    setrlimit(RLIMIT_NOFILE, &limit);
    for (size_t i = 1; i < TW_COUNT(callers); i++)
        close(callers[i]);
}

TEST(an_open_rendezvous_fails_when_its_peer_closes)
{
    static char buffer[4096];
    struct tw_mr *mr = must_register(rig.device, buffer, sizeof(buffer), IBV_ACCESS_REMOTE_READ);
    const uct_iov_t iov = {buffer, sizeof(buffer), mr, 0, 1};
    uct_completion_t completion = {.count = 2}; /* so that its callback is not due */

    open_pair();
    exchange();
    assert_false(UCS_PTR_IS_ERR(tw_rndv_zcopy(&a_to_b, 1, "", 0, &iov, 1, &completion)));
    flush(&a_to_b);
    node_close(&b);
    rig_wait(a.failures == 1);
    assert_int_equal(completion.status, UCS_ERR_ENDPOINT_TIMEOUT);
    rig.device->ops->deregister_memory(rig.device, mr);
}

TEST(a_closed_peer_is_named)
{
    open_pair();
    node_close(&b);
    assert_int_equal(endpoint_send(&a_to_b, 0, 0), UCS_ERR_UNREACHABLE);
    expect_logged(strerror(ECONNREFUSED));
    rig_wait(a.failures == 1);
    assert_int_equal(node_qp_count(&a), 0);
}

TEST(another_seg_size_is_refused)
{
    assert_true(node_open(&a));
    rig.settings.max_message = 2048;
    assert_true(node_open(&b));
    assert_false(node_connect(&a, &b, &a_to_b));
    assert_non_null(strstr(rig.error.text, "UCX_TAGWIRE_SEG_SIZE"));
}

TEST(a_failed_connection_is_made_afresh)
{
    open_pair();
    exchange();
    assert_int_equal(tw_put_short(&a_to_b, "x", 1, 4096, 0x1234), UCS_OK);
    rig_wait(a.failures == 1);
    expect_logged("remote access error");
    tw_endpoint_close(&a_to_b);
    assert_true(node_connect(&a, &b, &a_to_b));
    exchange();
    rig_wait(node_qp_count(&a) == 1 && node_qp_count(&b) == 1);
}

TEST(the_socket_stays_on_this_host)
{
    struct sockaddr_in name = {0};

    assert_true(node_open(&a));
    getsockname(node_port(&a)->manager.listener, (void *)&name, &(socklen_t){sizeof(name)});
    assert_int_equal(name.sin_family, rig.device->capabilities.is_host_local ? AF_UNIX : AF_INET);
    if (!rig.device->capabilities.is_host_local)
        assert_int_equal(ntohl(name.sin_addr.s_addr) >> IN_CLASSA_NSHIFT, IN_LOOPBACKNET);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(the_socket_stays_on_this_host),
        CASE(a_qp_is_made_on_first_use_and_serves_all_endpoints),
        CASE(both_sides_start_at_once),
        CASE(what_was_sent_before_a_close_arrives),
        CASE(a_slow_receiver_stalls_its_sender_and_loses_nothing),
        CASE(no_send_is_accepted_behind_a_put_that_waits_for_its_target),
        CASE(a_send_to_a_closed_peer_loses_nothing_that_it_had_sent),
        CASE(a_quiet_connection_stays_narrow),
        CASE(a_sender_that_runs_out_gets_the_whole_window),
        CASE(a_whole_window_arrives_with_no_call_from_its_sender),
        CASE(a_connection_that_cannot_widen_fails_alone),
        CASE(sizes_around_the_inline_limit_arrive_intact),
        CASE(nothing_is_inline_when_it_is_switched_off),
        CASE(many_peers_come_and_go),
        CASE(a_wrong_token_is_turned_away),
        CASE(bad_greetings_get_no_answer_and_hold_up_nobody),
        CASE(a_caller_is_told_when_descriptors_have_run_out),
        CASE(silent_callers_get_only_a_share_of_the_descriptors),
        CASE(an_open_rendezvous_fails_when_its_peer_closes),
        CASE(a_closed_peer_is_named),
        CASE(another_seg_size_is_refused),
        CASE(a_failed_connection_is_made_afresh),
    };

    if (argc > 1)
        rig.device_name = argv[1];
    alarm(50);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
