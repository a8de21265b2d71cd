/* SPDX-License-Identifier: BSD-3-Clause */
/* For the fuzzer: a DC initiator, and a target whose list has one entry that matches all. */

#include "test/fuzz/family.h"
#include "test/harness/rings.h"

static struct rings *rings;
static struct tw_receive receive;
static bool is_listed;
static void (*true_doorbell)(void *handle, const void *wqe, unsigned blocks);

static void mutating_doorbell(void *handle, const void *wqe, unsigned blocks)
{
    const struct tw_mlx5_sq *sq = &rings->initiator;
    const uint16_t first = sq->posted - blocks;
    struct mlx5_wqe_ctrl_seg *ctrl = tw_mlx5_sq_block(sq, first);

    fuzz_mutate(tw_mlx5_sq_block(sq, first + fuzz_below(blocks)), MLX5_SEND_WQE_BB);
    ctrl->fm_ce_se |= MLX5_WQE_CTRL_CQ_UPDATE;
    true_doorbell(handle, wqe, blocks);
}

static struct sn_port *open_queues(void)
{
    rings = rings_open(3);
    is_listed = false;
    true_doorbell = rings->initiator.doorbell;
    rings->initiator.doorbell = mutating_doorbell;
    zones_open(rings->device, LOCAL_KEYS);
    return &tw_mlx5_soft_nic(rings->context)->port;
}

static void close_queues(void)
{
    zones_close();
    rings_close(rings);
}

static size_t compose(uint8_t message[FUZZ_LONGEST], struct sn_packet *packet)
{
    const struct ibv_sge source = zones_pick(FUZZ_LONGEST);
    const struct {
        struct ibv_tmh tmh;
        struct ibv_rvh rvh;
        struct tw_mlx5_ravh ravh;
    } headers = {
        {.opcode = fuzz_below(IBV_TMH_EAGER + 1)},
        {htobe64(source.addr), htobe32(source.lkey), htobe32(source.length)},
        {.sl_dct = rings->av.dqp_dct, .dc_access_key = rings->av.key.dc_key},
    };

    memcpy(message, &headers, sizeof(headers));
    packet->target = sn_qpn_index(be32toh(rings->av.dqp_dct));
    return fuzz_below(2) ? sizeof(headers) : fuzz_below(160);
}

static uint8_t *put_range(uint8_t *at, struct ibv_sge range)
{
    return tw_mlx5_put_pointer(at, range.addr, range.length, range.lkey);
}

static uint8_t *put_segments(uint8_t *at, unsigned opcode)
{
    const struct ibv_sge remote = zones_pick(FUZZ_LONGEST);
    uint8_t message[FUZZ_LONGEST] = {0};

    if (opcode == MLX5_OPCODE_SEND && fuzz_below(2))
        return tw_mlx5_put_inline(at, message, compose(message, &(struct sn_packet){0}));
    if (opcode != MLX5_OPCODE_SEND && opcode != MLX5_OPCODE_SEND_IMM)
        at = tw_mlx5_put_remote(at, remote.addr, remote.lkey);
    if (opcode >= MLX5_OPCODE_ATOMIC_CS)
        return put_range((uint8_t *)memset(at, 1, TW_MLX5_SEGMENT) + TW_MLX5_SEGMENT,
                         zones_pick(8));
    for (unsigned count = 1 + fuzz_below(3); count > 0; count--)
        at = put_range(at, zones_pick(remote.length / 3 + 1));
    return at;
}

static bool post(void)
{
    static const uint8_t opcodes[] = {
        MLX5_OPCODE_SEND,           MLX5_OPCODE_SEND_IMM,         MLX5_OPCODE_RDMA_WRITE,
        MLX5_OPCODE_RDMA_WRITE_IMM, MLX5_OPCODE_RDMA_READ,        MLX5_OPCODE_ATOMIC_CS,
        MLX5_OPCODE_ATOMIC_FA,      MLX5_OPCODE_ATOMIC_MASKED_FA,
    };
    const unsigned opcode = opcodes[fuzz_below(TW_COUNT(opcodes))];
    uint8_t *next;
    uint8_t *wqe = rings_begin(rings, &next);
    const bool accepted = rings_finish(rings, wqe, put_segments(next, opcode), opcode) == 0;

    /* A WQE that has shrunk leaves a block behind, which the NIC refuses as the next one. */
    if (tw_mlx5_cq_peek(&rings->send_cq)) {
        struct tw_error error;

        assert_int_equal(tw_mlx5_cqe_opcode(tw_mlx5_cq_peek(&rings->send_cq)), MLX5_CQE_REQ_ERR);
        tw_mlx5_cq_pop(&rings->send_cq);
        assert_works(
            rings->context->ops->reset_initiator(rings->context, &rings->initiator, &error), error);
        rings->initiator.posted = rings->initiator.completed = 0;
    }
    return accepted;
}

static void take_cqe(uint8_t event)
{
    const struct mlx5_cqe64 cqe = rings_expect(rings, event);

    if (event == TW_MLX5_TM_UNEXPECTED) {
        rings->list.handled++;
    } else if (event == TW_MLX5_TM_APPEND || event == TW_MLX5_TM_NOOP) {
        tw_taglist_complete_op(&rings->list, &cqe);
    } else if (event != TW_MLX5_TM_NO_TAG && event != TW_MLX5_TM_CONSUMED) {
        assert_ptr_equal(tw_taglist_receive(&rings->list, be16toh(cqe.app_info)), &receive);
        tw_taglist_complete_receive(&rings->list, receive.slot);
        is_listed = false;
    }
}

static void recover(void)
{
    for (const struct mlx5_cqe64 *cqe; (cqe = tw_mlx5_cq_peek(&rings->recv_cq));)
        take_cqe(cqe->app_op);
    assert_null(rings->context->fault);
    if (is_listed || fuzz_below(4) == 0)
        return;

    const struct ibv_sge buffer = zones_pick(FUZZ_LONGEST);
    receive = (struct tw_receive){
        .buffer = (void *)(uintptr_t)buffer.addr, .length = buffer.length, .lkey = buffer.lkey};
    is_listed = tw_taglist_add(&rings->list, &receive, false);
}

const struct family family_mlx5 = {"mlx5", open_queues, close_queues, post, recover, compose};
