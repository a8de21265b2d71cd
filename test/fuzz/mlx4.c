/* SPDX-License-Identifier: BSD-3-Clause */
/* For the fuzzer: an mlx4 send queue, and one receive queue behind RSS and a steering rule. */

#include "device/mlx4/soft.h"
#include "test/fuzz/family.h"

#define DEPTH 16

static struct tw_device *device;
static struct tw_mlx4_context *context;
static struct tw_mlx4_cq send_cq, recv_cq;
static struct tw_mlx4_sq sq;
static struct tw_mlx4_wq wq;
static void *rss, *rule;
static unsigned posted_receives;
static struct tw_error error;
static void (*true_doorbell)(void *handle);

static void mutating_doorbell(void *handle)
{
    struct mlx4_wqe_ctrl_seg *ctrl = tw_mlx4_sq_wqe(&sq, ((struct sn_mlx4_sq *)handle)->head);

    /* Without its first byte, which has the owner bit, there would be no WQE. */
    fuzz_mutate((uint8_t *)ctrl + 1, 2 * TW_MLX4_BLOCK - 1);
    ctrl->srcrb_flags |= htobe32(MLX4_WQE_CTRL_CQ_UPDATE);
    true_doorbell(handle);
}

static struct sn_port *open_queues(void)
{
    static const uint8_t key[TW_MLX4_RSS_KEY_SIZE] = {0x6d, 0x5a};

    device = tw_device_open(&(struct tw_device_settings){.name = "soft-mlx4"}, &error);
    assert_works(!device, error);
    struct tw_mlx4_device *mlx4 = tw_container_of(device, struct tw_mlx4_device, base);
    context = mlx4->open_context(mlx4, &error);
    if (!context)
        fuzz_give_up(&error);

    const struct tw_mlx4_context_ops *ops = context->ops;
    assert_works(ops->create_cq(context, DEPTH, &send_cq, &error), error);
    assert_works(ops->create_cq(context, DEPTH, &recv_cq, &error), error);
    assert_works(ops->create_wq(context, DEPTH, 0, &recv_cq, &wq, &error), error);
    assert_works(ops->modify_wq(context, &wq, IBV_WQS_RDY, &error), error);
    assert_works(!(rss = ops->create_rss(context, &wq, 1, key, SN_MLX4_HASH_FIELDS, &error)),
                 error);
    assert_works(!(rule = ops->create_rule(context, rss, &error)), error);
    assert_works(
        ops->create_sq(context, &(struct ibv_qp_cap){7, 0, 4, 0, 200}, &send_cq, &sq, &error),
        error);
    true_doorbell = sq.doorbell;
    sq.doorbell = mutating_doorbell;
    posted_receives = 0;
    zones_open(device, LOCAL_KEYS);
    return &tw_mlx4_soft_of(context)->nic.port;
}

static void close_queues(void)
{
    assert_in_range(tw_mlx4_soft_of(context)->nic.counters.received, fuzz_rounds / 50, fuzz_rounds);
    zones_close();
    context->ops->destroy_sq(context, &sq);
    context->ops->destroy_rule(context, rule);
    context->ops->destroy_rss(context, rss);
    context->ops->destroy_wq(context, &wq);
    context->ops->destroy_cq(context, &recv_cq);
    context->ops->destroy_cq(context, &send_cq);
    context->ops->close(context);
    device->ops->close(device);
}

static size_t compose_frame(uint8_t message[FUZZ_LONGEST])
{
    const size_t length = ETH_ZLEN + fuzz_below(140);
    struct {
        struct ethhdr mac;
        struct tw_ipv4 ip;
        struct tw_udp udp;
    } __attribute__((packed)) headers = {
        .mac.h_proto = htobe16(ETH_P_IP),
        .ip = {.version_length = TW_IPV4_PLAIN,
               .length = htobe16(length - ETH_HLEN),
               .protocol = IPPROTO_UDP,
               .destination = context->station.ip},
        .udp = {.destination = context->station.udp_port,
                .length = htobe16(length - ETH_HLEN - sizeof(struct tw_ipv4))},
    };

    memcpy(headers.mac.h_dest, context->station.mac, ETH_ALEN);
    memcpy(message, &headers, sizeof(headers));
    return length;
}

static size_t compose(uint8_t message[FUZZ_LONGEST], struct sn_packet *packet)
{
    const size_t length = compose_frame(message);

    packet->immediate = fuzz_below(8); /* the wire's flags, which may recall an earlier header */
    return packet->immediate & SN_MLX4_RECALL ? fuzz_below(SN_PACKET_INLINE + 2) : length;
}

static bool post(void)
{
    const struct ibv_sge entries[] = {zones_pick(FUZZ_LONGEST), zones_pick(FUZZ_LONGEST)};
    uint8_t frame[FUZZ_LONGEST] = {0};

    /* The producer reads the MAC address from the first entry, which is readable if not keyed. */
    if (fuzz_below(2) && zones_may_write(&entries[0]))
        tw_mlx4_sq_send_gather(&sq, entries, TW_COUNT(entries), true);
    else
        tw_mlx4_sq_send_inline(&sq, frame, compose_frame(frame), true);

    const struct mlx4_cqe *cqe = tw_mlx4_cq_peek(&send_cq);
    assert_non_null(cqe);
    const bool accepted = !tw_mlx4_cqe_failed(cqe);
    tw_mlx4_cq_pop(&send_cq);
    sq.completed = sq.posted;
    if (!accepted)
        assert_works(context->ops->reset_sq(context, &sq, &error), error);
    return accepted;
}

static void recover(void)
{
    for (; tw_mlx4_cq_peek(&recv_cq); posted_receives--)
        tw_mlx4_cq_pop(&recv_cq);
    assert_null(context->fault);
    if (((struct sn_mlx4_wq *)wq.handle)->state == IBV_WQS_ERR) {
        assert_works(context->ops->modify_wq(context, &wq, IBV_WQS_RESET, &error), error);
        tw_mlx4_wq_rewind(&wq);
        assert_works(context->ops->modify_wq(context, &wq, IBV_WQS_RDY, &error), error);
    }
    for (; posted_receives == 0; posted_receives++) {
        const struct ibv_sge buffer = zones_pick(FUZZ_LONGEST);

        tw_mlx4_wq_post(&wq, (void *)(uintptr_t)buffer.addr, buffer.length, buffer.lkey);
    }
}

const struct family family_mlx4 = {"mlx4", open_queues, close_queues, post, recover, compose};
