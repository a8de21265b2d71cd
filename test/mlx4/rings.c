/* SPDX-License-Identifier: BSD-3-Clause */
/* The mlx4 rings and the model's checks of them: hash, sizes, WQE bytes, numbers and states. */

#include "softnic/mlx4/model.h"
#include "test/harness/mlx4_ends.h"
#include "test/mlx4/vectors.h"

#define DEPTH 8

static struct end *end;
static struct tw_mlx4_context *context;
static struct tw_mlx4_cq cq;
static struct tw_error error;

static int set_up(TW_UNUSED void **state)
{
    const struct tw_settings settings = end_settings();

    end = end_open(&settings, NULL);
    context = end->channel.context;
    return context->ops->create_cq(context, 16, &cq, &error);
}

static int tear_down(TW_UNUSED void **state)
{
    context->ops->destroy_cq(context, &cq);
    end_close(end);
    return 0;
}

static uint32_t hash_of(const struct vector *vector, uint8_t protocol, uint64_t fields)
{
    static struct sn_mlx4_hash hash;
    uint8_t frame[128];
    const size_t length = vector_frame(frame, context->station.mac, vector, protocol, 20, 0);
    const struct sn_mlx4_layers layers = sn_mlx4_parse(frame, length);

    sn_mlx4_hash_init(&hash, end->channel.options.key);
    return sn_mlx4_hash_frame(&hash, fields, frame, &layers);
}

TEST(the_hash_gives_the_published_results)
{
    const uint64_t addresses = SN_MLX4_HASH_IPV4 | SN_MLX4_HASH_IPV6;

    assert_memory_equal(end->channel.options.key, published_key, sizeof(published_key));
    for (const struct vector *vector = vectors; vector < vectors + VECTORS; vector++) {
        assert_int_equal(hash_of(vector, IPPROTO_TCP, addresses), vector->of_addresses);
        assert_int_equal(hash_of(vector, IPPROTO_TCP, SN_MLX4_HASH_FIELDS), vector->with_ports);
        assert_int_equal(hash_of(vector, IPPROTO_UDP, SN_MLX4_HASH_FIELDS), vector->with_ports);
        assert_int_equal(hash_of(vector, IPPROTO_UDP, addresses | SN_MLX4_HASH_TCP),
                         vector->of_addresses);
    }
}

/* What libmlx4 gives for 100 requests of one entry. */
TEST(send_queues_have_the_sizes_of_libmlx4)
{
    static const struct {
        enum ibv_qp_type type;
        uint32_t inline_asked;
        struct tw_mlx4_sq_size size;
    } rows[] = {
        {IBV_QPT_RAW_PACKET, 0, {8, 6, 223, 3, 44}},
        {IBV_QPT_RAW_PACKET, 200, {7, 8, 119, 15, 224}},
        {IBV_QPT_RC, 0, {8, 6, 223, 2, 28}},
        {IBV_QPT_RC, 200, {7, 8, 119, 14, 208}},
        {IBV_QPT_UD, 0, {7, 7, 111, 4, 60}},
        {IBV_QPT_UD, 200, {7, 9, 123, 28, 420}},
    };

    for (size_t i = 0; i < TW_COUNT(rows); i++) {
        const struct tw_mlx4_sq_size size = tw_mlx4_sq_size_for(
            rows[i].type, &(struct ibv_qp_cap){100, 0, 1, 0, rows[i].inline_asked});

        assert_int_equal(size.log_bb_count, rows[i].size.log_bb_count);
        assert_int_equal(size.log_stride, rows[i].size.log_stride);
        assert_int_equal(size.max_wqes, rows[i].size.max_wqes);
        assert_int_equal(size.max_gather, rows[i].size.max_gather);
        assert_int_equal(size.max_inline, rows[i].size.max_inline);
    }
}

static bool model_takes(uint8_t log_bb_count, uint8_t log_stride, struct ibv_qp_cap promised)
{
    const struct sn_mlx4_sq_attr attr = {
        .log_bb_count = log_bb_count, .log_stride = log_stride, .promised = promised};
    struct sn_mlx4_sq sq;

    if (sn_mlx4_sq_init(&sq, end_nic(end), &attr, &error))
        return false;
    sn_mlx4_sq_destroy(&sq);
    return true;
}

TEST(the_model_refuses_inconsistent_sizes)
{
    assert_true(model_takes(7, 8, (struct ibv_qp_cap){119, 0, 15, 0, 224}));
    assert_false(model_takes(7, 8, (struct ibv_qp_cap){120, 0, 15, 0, 224}));
    assert_false(model_takes(7, 8, (struct ibv_qp_cap){119, 0, 16, 0, 224}));
    assert_false(model_takes(7, 8, (struct ibv_qp_cap){119, 0, 15, 0, 225}));
    assert_false(model_takes(7, 5, (struct ibv_qp_cap){1, 0, 1, 0, 0}));
    assert_false(model_takes(7, 11, (struct ibv_qp_cap){1, 0, 1, 0, 0}));
    assert_false(model_takes(15, 6, (struct ibv_qp_cap){1, 0, 1, 0, 0}));
    assert_non_null(strstr(error.text, "log_sq_bb_count 15"));
}

static uint32_t word_of(const struct tw_mlx4_sq *sq, unsigned number, size_t offset)
{
    return be32toh(((const __be32 *)tw_mlx4_sq_wqe(sq, number))[offset / sizeof(__be32)]);
}

static void create_sq(struct tw_mlx4_sq *sq)
{
    assert_works(
        context->ops->create_sq(context, &(struct ibv_qp_cap){7, 0, 1, 0, 200}, &cq, sq, &error),
        error);
}

TEST(wqes_have_their_bytes_owner_bits_and_stamps)
{
    const uint8_t frame[224] = {0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff};
    struct tw_mlx4_sq sq;

    create_sq(&sq);
    assert_int_equal(sq.size.log_bb_count, 4);
    for (unsigned i = 0; i < 40; i++) {
        tw_mlx4_sq_send_inline(&sq, frame, sizeof(frame), false);
        assert_int_equal(word_of(&sq, i, 0), (i / 16 % 2) << 31 | 0x0a);
        assert_int_equal(word_of(&sq, i, 4), 16);
        assert_int_equal(word_of(&sq, i, 8), 0xaabb0032);
        assert_int_equal(word_of(&sq, i, 12), 0xccddeeff);
        assert_int_equal(word_of(&sq, i, 16), 0x8000002c);
        for (size_t block = 64; block < 256; block += 64)
            assert_int_equal(word_of(&sq, i, block), 0x8000003c);
        /* All that the NIC may prefetch is the driver's, and stamped. */
        for (unsigned ahead = i + 1; ahead <= i + 9; ahead++) {
            assert_int_equal(word_of(&sq, ahead, 0) >> 31, !(ahead / 16 % 2));
            for (size_t block = 64; block < 256; block += 64)
                assert_int_equal(word_of(&sq, ahead, block), UINT32_MAX);
        }
    }
    assert_int_equal(end_nic(end)->counters.sent, 40);
    context->ops->destroy_sq(context, &sq);
}

static void stay_silent(TW_UNUSED void *handle)
{
}

/* Sends 100 bytes inline with one word of the WQE replaced. Returns the syndrome, or 0. */
static uint8_t syndrome_with(size_t offset, uint32_t word)
{
    const uint8_t frame[100] = {0};
    struct tw_mlx4_sq sq;

    create_sq(&sq);
    sq.doorbell = stay_silent;
    tw_mlx4_sq_send_inline(&sq, frame, sizeof(frame), true);
    ((__be32 *)sq.ring)[offset / sizeof(__be32)] = htobe32(word);
    sn_mlx4_sq_execute(sq.handle);

    const struct mlx4_cqe *cqe = tw_mlx4_cq_peek(&cq);
    assert_non_null(cqe);
    const uint8_t syndrome = tw_mlx4_cqe_failed(cqe) ? ((struct mlx4_err_cqe *)cqe)->syndrome : 0;
    tw_mlx4_cq_pop(&cq);
    context->ops->destroy_sq(context, &sq);
    return syndrome;
}

TEST(the_model_refuses_bad_wqes)
{
    assert_int_equal(syndrome_with(0, MLX4_OPCODE_SEND), 0);
    assert_int_equal(syndrome_with(0, MLX4_OPCODE_RDMA_WRITE), MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    assert_int_equal(syndrome_with(4, 17), MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    assert_int_equal(syndrome_with(4, 1), MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR);
    assert_int_equal(syndrome_with(16, MLX4_INLINE_SEG | 45), MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    assert_int_equal(syndrome_with(64, TW_MLX4_STAMP), MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR);
    assert_int_equal(syndrome_with(16, 44), MLX4_CQE_SYNDROME_LOCAL_PROT_ERR);
}

static void create_wq(struct tw_mlx4_wq *wq, unsigned log_range)
{
    assert_works(context->ops->create_wq(context, DEPTH, log_range, &cq, wq, &error), error);
}

static bool table_is_taken(const struct tw_mlx4_wq *wqs, unsigned count, uint64_t fields)
{
    void *rss = context->ops->create_rss(context, wqs, count, published_key, fields, &error);

    if (rss)
        context->ops->destroy_rss(context, rss);
    return rss;
}

TEST(tables_need_consecutive_aligned_numbers)
{
    struct tw_mlx4_wq wqs[6];

    create_wq(&wqs[0], 2);
    assert_int_not_equal(context->ops->create_wq(context, DEPTH, 1, &cq, &wqs[1], &error), 0);
    for (unsigned i = 1; i < 4; i++)
        create_wq(&wqs[i], 0);
    assert_true(table_is_taken(wqs, 4, SN_MLX4_HASH_IPV4));
    assert_true(table_is_taken(wqs + 2, 2, SN_MLX4_HASH_IPV4));
    assert_false(table_is_taken(wqs + 1, 2, SN_MLX4_HASH_IPV4));
    assert_false(table_is_taken(wqs, 3, SN_MLX4_HASH_IPV4));
    assert_false(table_is_taken((struct tw_mlx4_wq[]){wqs[0], wqs[0]}, 2, SN_MLX4_HASH_IPV4));
    assert_false(table_is_taken(wqs, 4, IBV_RX_HASH_SRC_IPV4));
    assert_false(table_is_taken(wqs, 4, SN_MLX4_HASH_UDP));

    /* Destroying a WQ closes its range, so another may be opened. */
    create_wq(&wqs[4], 3);
    context->ops->destroy_wq(context, &wqs[4]);
    create_wq(&wqs[4], 1);
    create_wq(&wqs[5], 0);
    for (size_t i = 0; i < TW_COUNT(wqs); i++)
        context->ops->destroy_wq(context, &wqs[i]);
}

static bool moves(struct tw_mlx4_wq *wq, enum ibv_wq_state state)
{
    return context->ops->modify_wq(context, wq, state, &error) == 0;
}

static void receive(struct tw_mlx4_wq *wq, uint32_t length)
{
    tw_mlx4_wq_post(wq, end->memory, 256, end->mr->lkey);
    sn_mlx4_wq_deliver(wq->handle, end->memory + 1024, length, 0, 0);
}

TEST(a_reset_takes_only_its_own_entries_from_the_cq)
{
    struct tw_mlx4_wq wqs[2];

    for (unsigned i = 0; i < 2; i++) {
        create_wq(&wqs[i], 0);
        assert_false(moves(&wqs[i], IBV_WQS_ERR));
        assert_true(moves(&wqs[i], IBV_WQS_RDY));
    }
    /* Several rounds, so that the entries that move lie across the end of the ring. */
    for (unsigned round = 0; round < 8; round++) {
        for (unsigned i = 0; i < 6; i++)
            receive(&wqs[i % 2], 60 + i);
        receive(&wqs[0], 257); /* too long, which fails the WQ */
        assert_false(moves(&wqs[0], IBV_WQS_RDY));
        assert_true(moves(&wqs[0], IBV_WQS_RESET));
        tw_mlx4_cq_clean(&cq, wqs[0].number);
        tw_mlx4_wq_rewind(&wqs[0]);
        assert_true(moves(&wqs[0], IBV_WQS_RDY));
        for (unsigned i = 1; i < 6; i += 2, tw_mlx4_cq_pop(&cq))
            assert_int_equal(be32toh(tw_mlx4_cq_peek(&cq)->byte_cnt), 60 + i);
        assert_null(tw_mlx4_cq_peek(&cq));
    }
    sn_mlx4_wq_deliver(wqs[1].handle, end->memory, 60, 0, 0);
    assert_int_equal(end_nic(end)->counters.no_buffer, 1);
    for (unsigned i = 0; i < 2; i++)
        context->ops->destroy_wq(context, &wqs[i]);
}

#define FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE(the_hash_gives_the_published_results),
        cmocka_unit_test(send_queues_have_the_sizes_of_libmlx4),
        FIXTURE(the_model_refuses_inconsistent_sizes),
        FIXTURE(wqes_have_their_bytes_owner_bits_and_stamps),
        FIXTURE(the_model_refuses_bad_wqes),
        FIXTURE(tables_need_consecutive_aligned_numbers),
        FIXTURE(a_reset_takes_only_its_own_entries_from_the_cq),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
