/* SPDX-License-Identifier: BSD-3-Clause */
/* Errors and events, as the stock provider reports them from the emulated NIC. */
#include "rig.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRH_SIZE 40

static void exchange(unsigned flags)
{
    rig_receive(rig.receiver, 8);
    rig_send(rig.sender, 8, flags);
    rig_complete(rig.send_cq, IBV_WC_SUCCESS);
}

static void take_completion_event(void)
{
    struct ibv_cq *cq;
    void *context;

    assert_true(rig_is_readable(rig.channel->fd, true));
    assert_int_equal(ibv_get_cq_event(rig.channel, &cq, &context), 0);
    assert_ptr_equal(cq, rig.recv_cq);
    ibv_ack_cq_events(cq, 1);
}

static void arming_gives_one_event(void **state)
{
    (void)state;
    for (int round = 0; round < 5; round++) { /* the sequence number has two bits */
        ibv_req_notify_cq(rig.recv_cq, 0);
        assert_false(rig_is_readable(rig.channel->fd, false));
        exchange(0);
        exchange(0);
        take_completion_event();
        assert_false(rig_is_readable(rig.channel->fd, false));
        ibv_req_notify_cq(rig.recv_cq, 0); /* with entries waiting */
        take_completion_event();
        rig_complete(rig.recv_cq, IBV_WC_SUCCESS);
        rig_complete(rig.recv_cq, IBV_WC_SUCCESS);
    }
}

static void arming_may_wait_for_a_solicited_message(void **state)
{
    (void)state;
    exchange(0);
    ibv_req_notify_cq(rig.recv_cq, 1);
    exchange(0);
    assert_false(rig_is_readable(rig.channel->fd, false));
    exchange(IBV_SEND_SOLICITED);
    take_completion_event();
    ibv_req_notify_cq(rig.recv_cq, 1);
    assert_false(rig_is_readable(rig.channel->fd, false)); /* that one has had its event */
    exchange(IBV_SEND_SOLICITED);
    take_completion_event();
    exchange(IBV_SEND_SOLICITED);
    ibv_req_notify_cq(rig.recv_cq, 1);
    take_completion_event();
}

/* Or rig_close would wait for ever for their acknowledgement. */
static void unread_events_go_with_their_cq(void **state)
{
    (void)state;
    ibv_req_notify_cq(rig.recv_cq, 0);
    exchange(0);
    assert_true(rig_is_readable(rig.channel->fd, true));
}

static void a_send_waits_for_its_receive(void **state)
{
    struct ibv_wc completion;

    (void)state;
    rig_send(rig.sender, 100, 0);
    rig_settle();
    assert_int_equal(ibv_poll_cq(rig.send_cq, 1, &completion), 0);
    rig_receive(rig.receiver, 100);
    rig_complete(rig.send_cq, IBV_WC_SUCCESS);
    assert_int_equal(rig_complete(rig.recv_cq, IBV_WC_SUCCESS).byte_len, 100);
}

static void a_long_message_fails_both_ends(void **state)
{
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr init;

    (void)state;
    memset(rig.memory, 1, 101);
    rig_receive(rig.receiver, 100);
    rig_send(rig.sender, 101, 0);
    rig_complete(rig.recv_cq, IBV_WC_LOC_LEN_ERR);
    rig_complete(rig.send_cq, IBV_WC_REM_INV_REQ_ERR);
    assert_int_equal(rig.memory[sizeof(rig.memory) / 2 + 100], 0);
    assert_int_equal(ibv_query_qp(rig.sender, &attr, IBV_QP_STATE, &init), 0);
    assert_int_equal(attr.qp_state, IBV_QPS_ERR);

    rig_send(rig.sender, 8, 0);
    rig_complete(rig.send_cq, IBV_WC_WR_FLUSH_ERR);
    rig_receive(rig.receiver, 8);
    rig_complete(rig.recv_cq, IBV_WC_WR_FLUSH_ERR);
}

/* The child dies with a message waiting for its receive. */
static void a_dead_peer_gives_a_retry_error(void **state)
{
    struct rig *other =
        mmap(NULL, sizeof(*other), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct ibv_qp *qp = rig_create_qp(IBV_QPT_RC, rig.recv_cq, NULL);
    struct ibv_qp *peer = (struct ibv_qp *)other->memory;
    const pid_t child = fork();
    struct ibv_wc completion;

    if (child == 0) {
        rig_open(state);
        *other = rig;
        *peer = *rig.receiver;
        raise(SIGSTOP);
        _exit(1);
    }
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    rig.port = other->port;
    rig.gid = other->gid;
    rig_connect(qp, peer);
    rig_send(qp, 8, 0);
    rig_settle();

    const int early = ibv_poll_cq(rig.send_cq, 1, &completion);

    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(early, 0);
    rig_complete(rig.send_cq, IBV_WC_RETRY_EXC_ERR);
    assert_int_equal(ibv_destroy_qp(qp) || munmap(other, sizeof(*other)), 0);
}

static void keys_are_checked(void **state)
{
    struct ibv_sge span = rig_span(0, 64);
    struct ibv_send_wr *bad, write = {
                                 .sg_list = &span,
                                 .num_sge = 1,
                                 .opcode = IBV_WR_RDMA_WRITE,
                                 .wr.rdma = {span.addr + sizeof(rig.memory) - 63, rig.mr->rkey},
                             };

    (void)state;
    assert_int_equal(ibv_post_send(rig.sender, &write, &bad), 0);
    rig_complete(rig.send_cq, IBV_WC_REM_ACCESS_ERR);

    struct ibv_qp *qp = rig_create_qp(IBV_QPT_RC, rig.recv_cq, NULL);

    rig_connect(qp, qp);
    rig_send(qp, sizeof(rig.memory) + 1, 0);
    rig_complete(rig.send_cq, IBV_WC_LOC_PROT_ERR);
    assert_int_equal(ibv_destroy_qp(qp), 0);
}

static void an_srq_reports_its_limit_and_its_last_wqe(void **state)
{
    struct ibv_srq *srq = ibv_create_srq(rig.pd, &(struct ibv_srq_init_attr){.attr = {16, 1, 0}});
    struct ibv_qp *qp = rig_create_qp(IBV_QPT_RC, rig.recv_cq, srq);

    (void)state;
    rig_connect(qp, qp);
    rig_receive(qp, 8);
    rig_receive(qp, 8);
    assert_int_equal(ibv_modify_srq(srq, &(struct ibv_srq_attr){.srq_limit = 2}, IBV_SRQ_LIMIT), 0);
    assert_false(rig_is_readable(rig.context->async_fd, false));
    rig_send(qp, 8, 0);
    rig_expect_event(IBV_EVENT_SRQ_LIMIT_REACHED);
    assert_int_equal(
        ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE), 0);
    rig_expect_event(IBV_EVENT_QP_LAST_WQE_REACHED);
    assert_int_equal(ibv_destroy_qp(qp) || ibv_destroy_srq(srq), 0);
}

static void a_full_cq_overruns(void **state)
{
    struct ibv_cq *cq = ibv_create_cq(rig.context, 1, NULL, NULL, 0);
    struct ibv_qp *qp = rig_create_qp(IBV_QPT_RC, cq, NULL);

    (void)state;
    rig_connect(qp, qp);
    for (int i = 0; i < cq->cqe + 2; i++) {
        rig_receive(qp, 8);
        rig_send(qp, 8, 0);
    }
    rig_expect_event(IBV_EVENT_CQ_ERR);
    assert_int_equal(ibv_destroy_qp(qp) || ibv_destroy_cq(cq), 0);
}

/* A server answers at the address that it makes from the completion and the header. */
static void a_datagram_says_where_it_is_from(void **state)
{
    struct ibv_qp *qp = rig_create_qp(IBV_QPT_UD, rig.recv_cq, NULL);
    struct ibv_ah_attr address = rig_address();
    struct ibv_sge span = rig_span(0, 8);
    struct ibv_send_wr *bad, send = {.sg_list = &span, .num_sge = 1, .opcode = IBV_WR_SEND};
    struct ibv_ah_attr back;

    (void)state;
    address.is_global = 1;
    send.wr.ud.ah = ibv_create_ah(rig.pd, &address);
    send.wr.ud.remote_qpn = qp->qp_num;
    rig_connect(qp, qp);
    rig_receive(qp, GRH_SIZE + 8);
    assert_int_equal(ibv_post_send(qp, &send, &bad), 0);

    struct ibv_wc completion = rig_complete(rig.recv_cq, IBV_WC_SUCCESS);

    assert_int_equal(completion.byte_len, GRH_SIZE + 8);
    assert_int_equal(completion.src_qp, qp->qp_num);
    assert_int_equal(ibv_init_ah_from_wc(rig.context, 1, &completion,
                                         (struct ibv_grh *)&rig.memory[sizeof(rig.memory) / 2],
                                         &back),
                     0);
    if (rig.port.link_layer == IBV_LINK_LAYER_ETHERNET)
        assert_memory_equal(&back.grh.dgid, &rig.gid, sizeof(rig.gid));
    else
        assert_int_equal(back.dlid, rig.port.lid);
    assert_int_equal(ibv_destroy_qp(qp) || ibv_destroy_ah(send.wr.ud.ah), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(arming_gives_one_event),
        RIG_TEST(arming_may_wait_for_a_solicited_message),
        RIG_TEST(unread_events_go_with_their_cq),
        RIG_TEST(a_send_waits_for_its_receive),
        RIG_TEST(a_long_message_fails_both_ends),
        RIG_TEST(a_dead_peer_gives_a_retry_error),
        RIG_TEST(keys_are_checked),
        RIG_TEST(an_srq_reports_its_limit_and_its_last_wqe),
        RIG_TEST(a_full_cq_overruns),
        RIG_TEST(a_datagram_says_where_it_is_from),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
