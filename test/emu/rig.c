/* SPDX-License-Identifier: BSD-3-Clause */
/* An open emulated device, reached through the stock libraries only. */
#include "rig.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#define RIG_PATIENCE_MS 20000

struct rig rig;

int rig_open(void **state)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);

    (void)state;
    assert_true(devices && devices[0] && !devices[1]);
    assert_string_equal(ibv_get_device_name(devices[0]), "mlx5_0");
    assert_non_null(rig.context = ibv_open_device(devices[0]));
    ibv_free_device_list(devices);
    memset(rig.memory, 0, sizeof(rig.memory));
    assert_int_equal(ibv_query_port(rig.context, 1, &rig.port), 0);
    assert_int_equal(ibv_query_gid(rig.context, 1, 0, &rig.gid), 0);
    assert_non_null(rig.pd = ibv_alloc_pd(rig.context));
    assert_non_null(rig.mr = ibv_reg_mr(rig.pd, rig.memory, sizeof(rig.memory),
                                        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
    assert_non_null(rig.channel = ibv_create_comp_channel(rig.context));
    assert_non_null(rig.send_cq = ibv_create_cq(rig.context, RIG_DEPTH, NULL, NULL, 0));
    assert_non_null(rig.recv_cq = ibv_create_cq(rig.context, RIG_DEPTH, NULL, rig.channel, 0));
    assert_non_null(rig.sender = rig_create_qp(IBV_QPT_RC, rig.recv_cq, NULL));
    assert_non_null(rig.receiver = rig_create_qp(IBV_QPT_RC, rig.recv_cq, NULL));
    rig_connect(rig.sender, rig.receiver);
    rig_connect(rig.receiver, rig.sender);
    return 0;
}

int rig_close(void **state)
{
    (void)state;
    return ibv_destroy_qp(rig.receiver) || ibv_destroy_qp(rig.sender) ||
           ibv_destroy_cq(rig.recv_cq) || ibv_destroy_cq(rig.send_cq) ||
           ibv_destroy_comp_channel(rig.channel) || ibv_dereg_mr(rig.mr) ||
           ibv_dealloc_pd(rig.pd) || ibv_close_device(rig.context);
}

struct ibv_ah_attr rig_address(void)
{
    return (struct ibv_ah_attr){
        .grh = {.dgid = rig.gid, .hop_limit = 1},
        .dlid = rig.port.lid,
        .is_global = rig.port.link_layer == IBV_LINK_LAYER_ETHERNET,
        .port_num = 1,
    };
}

struct ibv_qp *rig_create_qp(enum ibv_qp_type type, struct ibv_cq *recv_cq, struct ibv_srq *srq)
{
    struct ibv_qp_init_attr attr = {
        .send_cq = rig.send_cq,
        .recv_cq = recv_cq,
        .srq = srq,
        .cap = {RIG_DEPTH, RIG_DEPTH, 1, 1, 0},
        .qp_type = type,
    };

    return ibv_create_qp(rig.pd, &attr);
}

void rig_connect(struct ibv_qp *qp, const struct ibv_qp *peer)
{
    const int rc_masks[] = {
        IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
            IBV_QP_MIN_RNR_TIMER,
        IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
            IBV_QP_MAX_QP_RD_ATOMIC,
    };
    const int ud_masks[] = {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN};
    const int *masks = qp->qp_type == IBV_QPT_UD ? ud_masks : rc_masks;
    struct ibv_qp_attr attr = {
        .path_mtu = IBV_MTU_4096,
        .dest_qp_num = peer->qp_num,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .ah_attr = rig_address(),
        .port_num = 1,
        .rnr_retry = 7,
    };

    for (int step = 0; step < 3; step++) {
        attr.qp_state = IBV_QPS_INIT + step;
        assert_int_equal(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[step]), 0);
    }
}

struct ibv_sge rig_span(size_t offset, uint32_t length)
{
    return (struct ibv_sge){(uintptr_t)rig.memory + offset, length, rig.mr->lkey};
}

void rig_receive(struct ibv_qp *qp, uint32_t length)
{
    struct ibv_sge span = rig_span(sizeof(rig.memory) / 2, length);
    struct ibv_recv_wr *bad, request = {.sg_list = &span, .num_sge = 1};

    assert_int_equal(qp->srq ? ibv_post_srq_recv(qp->srq, &request, &bad)
                             : ibv_post_recv(qp, &request, &bad),
                     0);
}

void rig_send(struct ibv_qp *qp, uint32_t length, unsigned flags)
{
    struct ibv_sge span = rig_span(0, length);
    struct ibv_send_wr *bad, request = {
                                 .sg_list = &span,
                                 .num_sge = 1,
                                 .opcode = IBV_WR_SEND,
                                 .send_flags = IBV_SEND_SIGNALED | flags,
                             };

    assert_int_equal(ibv_post_send(qp, &request, &bad), 0);
}

struct ibv_wc rig_complete(struct ibv_cq *cq, enum ibv_wc_status status)
{
    struct ibv_wc completion;

    for (int waited = 0; ibv_poll_cq(cq, 1, &completion) != 1; waited++) {
        assert_true(waited < RIG_PATIENCE_MS);
        usleep(1000);
    }
    assert_int_equal(completion.status, status);
    return completion;
}

/* The emulator gives the NIC a turn before each command. */
void rig_settle(void)
{
    for (int i = 0; i < 4; i++)
        assert_int_equal(ibv_query_port(rig.context, 1, &rig.port), 0);
}

bool rig_is_readable(int fd, bool wait)
{
    rig_settle();
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait ? RIG_PATIENCE_MS : 0) == 1;
}

void rig_expect_event(enum ibv_event_type type)
{
    struct ibv_async_event event;

    assert_true(rig_is_readable(rig.context->async_fd, true));
    assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
    ibv_ack_async_event(&event);
    assert_int_equal(event.event_type, type);
}
