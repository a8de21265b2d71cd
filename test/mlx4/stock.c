/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends and receives through an RSS QP with libmlx4's stock verbs, and no code of Tagwire's. */

#include "test/harness/unit.h"
#include "test/mlx4/vectors.h"

#include <errno.h>
#include <infiniband/mlx4dv.h>
#include <poll.h>
#include <unistd.h>

#define LOG_QUEUES 4
#define QUEUES     (1 << LOG_QUEUES)
#define BUFFER     2048
#define ALL_FIELDS 0xff

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_comp_channel *channel;
static struct ibv_cq *send_cq;
static struct ibv_cq *recv_cq;
static struct ibv_mr *mr;
static struct ibv_wq *wqs[QUEUES];
static struct ibv_rwq_ind_table *table;
static struct ibv_qp *rss;
static struct ibv_qp *sender;
static struct ibv_flow *rule;
static uint8_t mac[ETH_ALEN];
static uint8_t buffers[QUEUES + 1][BUFFER]; /* the last is the sender's */

static struct ibv_qp *create_rss(uint64_t fields)
{
    return ibv_create_qp_ex(context,
                            &(struct ibv_qp_init_attr_ex){
                                .qp_type = IBV_QPT_RAW_PACKET,
                                .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
                                             IBV_QP_INIT_ATTR_RX_HASH,
                                .pd = pd,
                                .rwq_ind_tbl = table,
                                .rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(published_key),
                                                 (uint8_t *)published_key, fields},
                            });
}

static struct ibv_qp *create_raw(struct ibv_qp_cap *cap)
{
    struct ibv_qp_init_attr attr = {
        .send_cq = send_cq, .recv_cq = recv_cq, .cap = *cap, .qp_type = IBV_QPT_RAW_PACKET};
    struct ibv_qp *qp = ibv_create_qp(pd, &attr);

    assert_non_null(qp);
    *cap = attr.cap;
    return qp;
}

static void raise_qp(struct ibv_qp *qp, enum ibv_qp_state last)
{
    for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++)
        assert_int_equal(ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = state, .port_num = 1},
                                       IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0)),
                         0);
}

static int move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
    return ibv_modify_wq(wq,
                         &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state});
}

/* Two scatter entries, the first of them shorter than any frame. */
static void post_receive(unsigned index)
{
    struct ibv_sge entries[] = {{(uintptr_t)buffers[index], 33, mr->lkey},
                                {(uintptr_t)buffers[index] + 33, BUFFER - 33, mr->lkey}};
    struct ibv_recv_wr request = {.wr_id = index, .sg_list = entries, .num_sge = 2};
    struct ibv_recv_wr *bad;

    assert_int_equal(ibv_post_wq_recv(wqs[index], &request, &bad), 0);
}

/* With PORT 0, every frame for the port's MAC address. */
static struct ibv_flow *steer(struct ibv_qp *qp, uint16_t priority, uint16_t port)
{
    struct {
        struct ibv_flow_attr attr;
        struct ibv_flow_spec_eth ethernet;
        struct ibv_flow_spec_tcp_udp udp;
    } flow = {
        {.size = sizeof(flow), .priority = priority, .num_of_specs = port ? 2 : 1, .port = 1},
        {.type = IBV_FLOW_SPEC_ETH, .size = sizeof(flow.ethernet)},
        {IBV_FLOW_SPEC_UDP, sizeof(flow.udp), {.dst_port = htons(port)}, {.dst_port = UINT16_MAX}},
    };

    memcpy(flow.ethernet.val.dst_mac, mac, ETH_ALEN);
    memset(flow.ethernet.mask.dst_mac, UINT8_MAX, ETH_ALEN);
    return ibv_create_flow(qp, &flow.attr);
}

static void open_device(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    union ibv_gid gid;

    assert_true(devices && devices[0]);
    assert_non_null(context = ibv_open_device(devices[0]));
    ibv_free_device_list(devices);
    assert_int_equal(ibv_query_gid(context, 1, 0, &gid), 0);
    memcpy(mac, &gid.raw[8], 3);
    memcpy(mac + 3, &gid.raw[13], 3);
    mac[0] ^= 2;
    assert_non_null(pd = ibv_alloc_pd(context));
    assert_non_null(mr = ibv_reg_mr(pd, buffers, sizeof(buffers), IBV_ACCESS_LOCAL_WRITE));
    assert_non_null(channel = ibv_create_comp_channel(context));
    assert_non_null(send_cq = ibv_create_cq(context, 8, NULL, NULL, 0));
    assert_non_null(recv_cq = ibv_create_cq(context, 2 * QUEUES, NULL, channel, 0));
}

static int set_up(TW_UNUSED void **state)
{
    open_device();
    sender = create_raw(&(struct ibv_qp_cap){4, 1, 2, 1, 200});
    raise_qp(sender, IBV_QPS_RTS);
    mlx4dv_set_context_attr(context, MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ, &(uint8_t){LOG_QUEUES});
    for (unsigned i = 0; i < QUEUES; i++) {
        wqs[i] = ibv_create_wq(context,
                               &(struct ibv_wq_init_attr){
                                   .max_wr = 3, .max_sge = 2 + i % 2 * 6, .pd = pd, .cq = recv_cq});
        assert_non_null(wqs[i]);
        assert_int_equal(move_wq(wqs[i], IBV_WQS_RDY), 0);
        post_receive(i);
    }
    table = ibv_create_rwq_ind_table(context,
                                     &(struct ibv_rwq_ind_table_init_attr){LOG_QUEUES, wqs, 0});
    assert_non_null(table);
    assert_non_null(rss = create_rss(ALL_FIELDS));
    raise_qp(rss, IBV_QPS_RTR);
    assert_non_null(rule = steer(rss, 1, 0));
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    int failures = ibv_destroy_flow(rule) || ibv_destroy_qp(rss) || ibv_destroy_qp(sender) ||
                   ibv_destroy_rwq_ind_table(table);

    for (unsigned i = 0; i < QUEUES; i++)
        failures |= ibv_destroy_wq(wqs[i]);
    return failures || ibv_destroy_cq(recv_cq) || ibv_destroy_cq(send_cq) ||
           ibv_destroy_comp_channel(channel) || ibv_dereg_mr(mr) || ibv_dealloc_pd(pd) ||
           ibv_close_device(context);
}

static struct ibv_wc await(struct ibv_cq *cq)
{
    struct ibv_wc completion = {0};
    int count;

    for (unsigned naps = 0; (count = ibv_poll_cq(cq, 1, &completion)) == 0 && naps < 300000; naps++)
        usleep(100);
    assert_int_equal(count, 1);
    return completion;
}

/* In two pieces, and inline if it fits. Returns the frame's length once the NIC has sent it. */
static size_t send_vector(const struct vector *vector, size_t segment_length, uint8_t fill)
{
    uint8_t *frame = buffers[QUEUES];
    const size_t length = vector_frame(frame, mac, vector, IPPROTO_UDP, segment_length, fill);
    struct ibv_sge entries[] = {{(uintptr_t)frame, 17, mr->lkey},
                                {(uintptr_t)frame + 17, length - 17, mr->lkey}};
    struct ibv_send_wr request = {
        .sg_list = entries,
        .num_sge = 2,
        .opcode = IBV_WR_SEND,
        .send_flags = IBV_SEND_SIGNALED | IBV_SEND_IP_CSUM | (length <= 224 ? IBV_SEND_INLINE : 0),
    };
    struct ibv_send_wr *bad;

    assert_int_equal(ibv_post_send(sender, &request, &bad), 0);
    assert_int_equal(await(send_cq).status, IBV_WC_SUCCESS);
    return length;
}

TEST(frames_land_where_the_published_hashes_say)
{
    for (unsigned i = 0; i < 400; i++) {
        const struct vector *vector = &vectors[i % VECTORS];
        const unsigned index = vector->with_ports % QUEUES;
        const size_t segment_length = 26 + i;
        const size_t length = send_vector(vector, segment_length, i);
        const size_t payload = length - segment_length + sizeof(struct udphdr);
        const struct ibv_wc completion = await(recv_cq);

        assert_int_equal(completion.status, IBV_WC_SUCCESS);
        assert_int_equal(completion.qp_num, wqs[index]->wq_num);
        assert_int_equal(completion.wr_id, index);
        assert_int_equal(completion.byte_len, length);
        assert_memory_equal(buffers[index] + payload, buffers[QUEUES] + payload, length - payload);
        post_receive(index);
    }
}

TEST(an_empty_queue_drops_and_a_reset_one_is_cleaned)
{
    const unsigned index = vectors[0].with_ports % QUEUES;

    /* The CQ keeps a frame for the queue, the next is dropped, and one for another follows. */
    send_vector(&vectors[0], 40, 1);
    send_vector(&vectors[0], 40, 2);
    assert_int_equal(ibv_req_notify_cq(recv_cq, 0), 0);
    send_vector(&vectors[1], 40, 3);
    assert_int_equal(await(recv_cq).wr_id, index);
    assert_int_equal(await(recv_cq).wr_id, vectors[1].with_ports % QUEUES);
    assert_int_equal(buffers[index][60], 1);

    post_receive(index);
    assert_int_equal(move_wq(wqs[index], IBV_WQS_ERR), 0); /* which flushes that request */
    assert_int_equal(move_wq(wqs[index], IBV_WQS_RDY), EINVAL);
    assert_int_equal(move_wq(wqs[index], IBV_WQS_RESET), 0);
    assert_int_equal(move_wq(wqs[index], IBV_WQS_RDY), 0);
    post_receive(index);
    send_vector(&vectors[0], 40, 4);
    assert_int_equal(await(recv_cq).status, IBV_WC_SUCCESS);
    assert_int_equal(buffers[index][60], 4);
}

TEST(an_armed_cq_signals_once_each_time)
{
    struct pollfd event = {.fd = channel->fd, .events = POLLIN};
    struct ibv_cq *cq;
    void *unused;

    for (unsigned i = 0; i < 6; i++) {
        assert_int_equal(ibv_req_notify_cq(recv_cq, 0), 0);
        assert_int_equal(poll(&event, 1, 2), 0);
        send_vector(&vectors[i], 40, 0);
        assert_int_equal(poll(&event, 1, 30000), 1);
        assert_int_equal(ibv_get_cq_event(channel, &cq, &unused), 0);
        ibv_ack_cq_events(cq, 1);
        post_receive(await(recv_cq).wr_id);
    }
}

TEST(a_more_urgent_rule_takes_its_frames_to_a_plain_qp)
{
    struct ibv_sge entry = {(uintptr_t)buffers[0], BUFFER, mr->lkey};
    struct ibv_flow *urgent = steer(sender, 0, vectors[0].destination_port);
    struct ibv_recv_wr *bad;

    assert_non_null(urgent);
    assert_int_equal(
        ibv_post_recv(sender, &(struct ibv_recv_wr){.sg_list = &entry, .num_sge = 1}, &bad), 0);
    send_vector(&vectors[1], 40, 0);
    assert_int_not_equal(await(recv_cq).qp_num, sender->qp_num);
    send_vector(&vectors[0], 40, 0);

    const struct ibv_wc completion = await(recv_cq);
    assert_int_equal(completion.qp_num, sender->qp_num);
    assert_true(completion.wc_flags & IBV_WC_IP_CSUM_OK);
    assert_int_equal(ibv_destroy_flow(urgent), 0);
}

TEST(what_the_driver_refuses_is_refused)
{
    assert_null(
        ibv_create_rwq_ind_table(context, &(struct ibv_rwq_ind_table_init_attr){1, wqs + 1, 0}));
    assert_null(create_rss(IBV_RX_HASH_SRC_IPV4));
    assert_null(create_rss(IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP));
    assert_int_equal(ibv_destroy_wq(wqs[0]), EBUSY);
    assert_int_equal(ibv_destroy_rwq_ind_table(table), EBUSY);
    assert_int_equal(ibv_destroy_qp(rss), EBUSY);
}

TEST(the_model_takes_the_sizes_that_libmlx4_makes)
{
    struct ibv_qp_cap cap = {100, 1, 1, 1, 200};

    assert_int_equal(ibv_destroy_qp(create_raw(&cap)), 0);
    assert_memory_equal(&cap, (&(struct ibv_qp_cap){119, 1, 15, 1, 224}), sizeof(cap));
    for (uint32_t asked = 0; asked <= 900; asked += 7)
        assert_int_equal(ibv_destroy_qp(create_raw(
                             &(struct ibv_qp_cap){1 + asked, 1, 1 + asked % 31, 1, asked})),
                         0);
}

#define FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE(frames_land_where_the_published_hashes_say),
        FIXTURE(an_empty_queue_drops_and_a_reset_one_is_cleaned),
        FIXTURE(an_armed_cq_signals_once_each_time),
        FIXTURE(a_more_urgent_rule_takes_its_frames_to_a_plain_qp),
        FIXTURE(what_the_driver_refuses_is_refused),
        FIXTURE(the_model_takes_the_sizes_that_libmlx4_makes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
