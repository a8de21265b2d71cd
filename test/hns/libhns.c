/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Under the emulator: Tagwire's port and the stock libhns make the same QP and post the same
 * requests. Their commands, rings, records and doorbells must agree.
 */

#include "device/hns/verbs.h"
#include "rig.h"
#include "spy.h"

#include <sys/mman.h>

#define DEPTH 64
#define KINDS 16 /* of requests; a slot gets the same kind on each lap */

#define OLD_FENCE_BIT (1 << 9)

struct stock {
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    const volatile __le64 *doorbell;
    struct spy_log commands;
};

static struct stock stock;
static struct spy_log ours;
static struct node node;
static struct tw_endpoint endpoint;
static struct tw_hns_peer *peer;
static uint8_t bytes[TW_HNS_MAX_COPIED];

static void connect_stock(const struct tw_verbs_nic *nic)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT,
        .port_num = 1,
        .qp_access_flags =
            IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
        .path_mtu = IBV_MTU_4096,
        .dest_qp_num = peer->qp.sq.qpn,
        .ah_attr = tw_verbs_port_path(&nic->port, 0, &nic->port.gid.gid, 0),
        .max_dest_rd_atomic = 16,
        .max_rd_atomic = 16,
        .min_rnr_timer = 12,
        .timeout = 18,
        .retry_cnt = 7,
        .rnr_retry = 7,
    };
    static const int masks[] = {
        [IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        [IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
        [IBV_QPS_RTS] = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                        IBV_QP_MAX_QP_RD_ATOMIC,
    };

    for (; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
        assert_int_equal(ibv_modify_qp(stock.qp, &attr, IBV_QP_STATE | masks[attr.qp_state]), 0);
}

static void open_stock(const struct tw_verbs_nic *nic)
{
    const struct tw_hns_shape *shape = &peer->qp.shape;

    stock.context = ibv_open_device(nic->context->device);
    assert_non_null(stock.context);
    stock.pd = ibv_alloc_pd(stock.context);
    stock.cq = ibv_create_cq(stock.context, peer->cq->depth, NULL, NULL, 0);
    stock.qp =
        ibv_create_qp(stock.pd, &(struct ibv_qp_init_attr){
                                    .send_cq = stock.cq,
                                    .recv_cq = stock.cq,
                                    .cap = {shape->sq_depth, shape->rq_depth, shape->send_sges,
                                            shape->rq_segments - 1, TW_HNS_WQE_BYTES},
                                    .qp_type = IBV_QPT_RC,
                                });
    assert_non_null(stock.qp);
    connect_stock(nic);

    const char *page = mmap(NULL, TW_HNS_PAGE, PROT_READ, MAP_SHARED, stock.context->cmd_fd, 0);
    stock.doorbell = (const void *)(page + TW_HNS_DOORBELL_OFFSET);
}

/* Both QPs end in ERR, where WQEs are written but not executed, so both can name the same keys. */
static int set_up(TW_UNUSED void **state)
{
    rig.device_name = "hns_0:1";
    rig_reset();
    rig.settings.tx_depth = DEPTH;
    rig.device_settings.service_level = 5;
    spy_start(&ours);
    assert_true(rig_open_device() && node_open(&node) && node_connect(&node, &node, &endpoint));
    peer = tw_hns_peer_of(endpoint.peer);
    rig_wait(tw_hns_reserve(endpoint.peer, TW_BEHIND_NOTHING) == UCS_OK);
    spy_start(&stock.commands);
    open_stock(tw_verbs_nic_of(rig.device));
    spy_start(NULL);

    struct tw_hns_context *context = node_port(&node)->context;
    assert_int_equal(context->ops->flush_qp(context, &peer->qp, &rig.error), 0);
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = i + 1;
    return ibv_modify_qp(stock.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
}

static int tear_down(TW_UNUSED void **state)
{
    const int result = ibv_destroy_qp(stock.qp) || ibv_destroy_cq(stock.cq) ||
                       ibv_dealloc_pd(stock.pd) || ibv_close_device(stock.context);

    rig_close_device();
    return result;
}

#define assert_same(field) assert_int_equal(ours.field, stock.commands.field)

TEST(creation_commands_agree)
{
    assert_int_equal(ours.context.config, TW_HNS_CONFIG_RQ_INLINE);
    assert_int_not_equal(ours.cq.cqe, 0);
    assert_same(cq.cqe);
    assert_same(cq.comp_vector);
    assert_same(cq_rings.cqe_size);
    assert_same(cq_rings.buf_addr % TW_HNS_PAGE);
    assert_same(qp_rings.buf_addr % TW_HNS_PAGE);
    assert_int_equal(ours.qp.max_send_wr, DEPTH);
    assert_same(qp.max_send_wr);
    assert_same(qp.max_recv_wr);
    assert_same(qp.max_send_sge);
    assert_same(qp.max_recv_sge);
    assert_same(qp.max_inline_data);
    assert_same(qp.sq_sig_all);
    assert_same(qp.qp_type);
    assert_same(qp.is_srq);
    assert_same(qp_rings.log_sq_bb_count);
    assert_same(qp_rings.log_sq_stride);
    assert_same(qp_rings.sq_no_prefetch);
    for (unsigned to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
        assert_int_equal(ours.moves[to].qp_state, to);
        assert_same(moves[to].attr_mask);
    }
    /* Older libraries leave what the mask does not name as it was on their stack. */
    assert_same(moves[IBV_QPS_INIT].pkey_index);
    assert_same(moves[IBV_QPS_INIT].port_num);
    assert_same(moves[IBV_QPS_INIT].qp_access_flags);
    assert_memory_equal(&ours.moves[IBV_QPS_RTR].dest, &stock.commands.moves[IBV_QPS_RTR].dest,
                        sizeof(struct ib_uverbs_qp_dest));
    assert_same(moves[IBV_QPS_RTR].path_mtu);
    assert_same(moves[IBV_QPS_RTR].dest_qp_num);
    assert_same(moves[IBV_QPS_RTR].rq_psn);
    assert_same(moves[IBV_QPS_RTR].max_dest_rd_atomic);
    assert_same(moves[IBV_QPS_RTR].min_rnr_timer);
    assert_same(moves[IBV_QPS_RTS].timeout);
    assert_same(moves[IBV_QPS_RTS].retry_cnt);
    assert_same(moves[IBV_QPS_RTS].rnr_retry);
    assert_same(moves[IBV_QPS_RTS].sq_psn);
    assert_same(moves[IBV_QPS_RTS].max_rd_atomic);
}

static const uint8_t *stock_buffer(void)
{
    return (const uint8_t *)(uintptr_t)stock.commands.qp_rings.buf_addr;
}

static uint32_t stock_record(uint64_t address)
{
    return *(const uint32_t *)(uintptr_t)address;
}

TEST(receive_wqes_agree)
{
    const struct tw_hns_port *port = node_port(&node);
    const size_t offset = tw_hns_rq_offset(&port->shape);
    const uint8_t *buffers = peer->memory + tw_hns_buffer_offset(peer, 0);
    struct ibv_recv_wr *bad;

    for (uint32_t i = 0; i < port->shape.rq_depth; i++) {
        struct ibv_sge sge = {(uintptr_t)buffers + i * port->buffer_size, port->max_message,
                              peer->mrs[0]->lkey};

        assert_int_equal(
            ibv_post_recv(stock.qp, &(struct ibv_recv_wr){.sg_list = &sge, .num_sge = 1}, &bad), 0);
    }
    assert_memory_equal(peer->qp.rq.ring, stock_buffer() + offset, tw_hns_rq_size(&port->shape));
    assert_int_equal(*peer->qp.rq.record, stock_record(stock.commands.qp_rings.db_addr));
}

static const struct kind {
    enum ibv_wr_opcode opcode;
    uint32_t copied;
    unsigned registered;
} kinds[KINDS] = {
    {IBV_WR_SEND, 16, 0},
    {IBV_WR_SEND, 32, 0},
    {IBV_WR_SEND, 33, 0},
    {IBV_WR_SEND, 8, 0},
    {IBV_WR_SEND, 0, 1},
    {IBV_WR_SEND, 16, 4},
    {IBV_WR_SEND_WITH_IMM, 24, 0},
    {IBV_WR_SEND_WITH_IMM, 16, 2},
    {IBV_WR_RDMA_WRITE, 0, 0},
    {IBV_WR_RDMA_WRITE, 5, 0},
    {IBV_WR_RDMA_WRITE, 200, 0},
    {IBV_WR_RDMA_WRITE, 0, 4},
    {IBV_WR_RDMA_READ, 0, 1},
    {IBV_WR_RDMA_READ, 0, 3},
    {IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 1},
    {IBV_WR_ATOMIC_CMP_AND_SWP, 0, 1},
};

static void post_ours(const struct ibv_send_wr *wr, const struct tw_data *data)
{
    const struct tw_port_ops *ops = peer->base.port->ops;
    const bool is_swap = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
    const struct tw_atomic atomic = {is_swap ? UCT_ATOMIC_OP_CSWAP : UCT_ATOMIC_OP_ADD,
                                     sizeof(uint64_t),
                                     is_swap ? wr->wr.atomic.swap : wr->wr.atomic.compare_add,
                                     wr->wr.atomic.compare_add,
                                     wr->wr.atomic.remote_addr,
                                     wr->wr.atomic.rkey};

    if (wr->opcode == IBV_WR_SEND && data->sge_count == 0 && data->length >= TW_HEADER_SIZE) {
        struct tw_header header;

        memcpy(&header, bytes, sizeof(header));
        assert_int_equal(ops->send_short(&peer->base, header, bytes + sizeof(header),
                                         data->length - sizeof(header)),
                         UCS_OK);
    } else if (wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM) {
        ops->send(&peer->base, data, wr->opcode == IBV_WR_SEND ? NULL : &wr->imm_data, NULL);
    } else if (wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_READ) {
        (wr->opcode == IBV_WR_RDMA_READ ? ops->read : ops->write)(
            &peer->base, data, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey, NULL);
    } else {
        ops->atomic(&peer->base, &atomic, data->sges, NULL);
    }
    peer->qp.sq.completed++;
    peer->credits.held = 1;
}

static void post_both(const struct kind *kind, unsigned flags)
{
    const uint32_t number = peer->qp.sq.posted;
    const bool is_inline = kind->copied && kind->copied <= TW_HNS_WQE_BYTES && !kind->registered;
    const uint8_t *cell = tw_hns_copy_ring(peer) +
                          (peer->copy_offset + kind->copied > tw_hns_copy_ring_size(&peer->qp.shape)
                               ? 0
                               : peer->copy_offset);
    struct ibv_sge sges[1 + TW_MAX_IOV] = {
        {(uintptr_t)(is_inline ? bytes : cell), kind->copied, peer->copy_lkey}};
    struct tw_data data = {bytes, kind->copied, sges + 1, kind->registered, .length = kind->copied};
    struct ibv_send_wr *bad;
    struct ibv_send_wr wr = {
        .opcode = kind->opcode,
        .sg_list = sges + !kind->copied,
        .num_sge = !!kind->copied + kind->registered,
        .send_flags = flags | (is_inline ? IBV_SEND_INLINE : 0) |
                      ((number + 1) % (DEPTH / 4) == 0 ? IBV_SEND_SIGNALED : 0),
        .imm_data = htobe32(0x01020304 + number),
        .wr.atomic = {0x1122334455667788, 0x0a0b0c0d0e0f1011 + number, 0x2122232425262728,
                      0x313233},
    };

    for (unsigned i = 1; i <= kind->registered; i++) {
        sges[i] = (struct ibv_sge){UINT64_C(0x7f0000001000) * i + number, 8 * i, 0x4100 + i};
        data.length += sges[i].length;
    }
    post_ours(&wr, &data);
    assert_int_equal(ibv_post_send(stock.qp, &wr, &bad), 0);
    while (ibv_poll_cq(stock.cq, 1, &(struct ibv_wc){0}) > 0)
        continue;
}

static const volatile __le64 *our_doorbell(void)
{
    return tw_hns_verbs_doorbell(tw_hns_verbs_context_of(node_port(&node)->context)->device);
}

/* Enough laps to wrap the extended segments too. */
TEST(send_wqes_and_doorbells_agree)
{
    for (unsigned i = 0; i < 10 * DEPTH; i++) {
        post_both(&kinds[i % KINDS], 0);
        assert_memory_equal(peer->qp.sq.ring, stock_buffer(), tw_hns_rq_offset(&peer->qp.shape));
        assert_int_equal(*peer->qp.sq.record, stock_record(stock.commands.qp_rings.sdb_addr));
        assert_int_equal(le64toh(*our_doorbell()) ^ peer->qp.sq.qpn,
                         le64toh(*stock.doorbell) ^ stock.qp->qp_num);
    }
}

TEST(fences_agree)
{
    const struct tw_hns_wqe *theirs = (const void *)stock_buffer();

    tw_transport_fence(node.transport);
    post_both(&kinds[0], IBV_SEND_FENCE);
    if (le32toh(theirs->control) & OLD_FENCE_BIT) {
        print_message("this libhns is from before the fence moved to the strong-order bit\n");
        skip();
    }
    assert_memory_equal(peer->qp.sq.ring, theirs, sizeof(*theirs));
}

TEST(arming_doorbells_agree)
{
    struct tw_hns_context *context = node_port(&node)->context;

    context->ops->arm(context, peer->cq, 1);
    assert_int_equal(ibv_req_notify_cq(stock.cq, 0), 0);
    assert_int_equal(le64toh(*our_doorbell()) >> 24, le64toh(*stock.doorbell) >> 24);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(creation_commands_agree),       CASE(receive_wqes_agree),
        CASE(send_wqes_and_doorbells_agree), CASE(fences_agree),
        CASE(arming_doorbells_agree),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
