/* SPDX-License-Identifier: BSD-3-Clause */
/* Tagwire's WQEs against those that rdma-core's libmlx5 writes for the same requests. */

#include "hw/mlx5/segments.h"
#include "test/harness/unit.h"
#include "tm/list_wqe.h"
#include "tm/taglist.h"

#define DEPTH      256
#define BOTH_FLAGS (TW_MLX5_LIST_WANT_CQE | TW_MLX5_LIST_COUNT_VALID)

struct queue {
    _Alignas(MLX5_SEND_WQE_BB) uint8_t ring[DEPTH * MLX5_SEND_WQE_BB];
    __be32 record[2];
    unsigned doorbells;
    struct tw_mlx5_sq sq;
};

static void count_doorbell(void *handle, TW_UNUSED const void *wqe, TW_UNUSED unsigned blocks)
{
    ((struct queue *)handle)->doorbells++;
}

/* The ring starts dirty, as it is from its second lap on. */
static void queue_init(struct queue *queue, uint32_t qpn)
{
    memset(queue->ring, 0xee, sizeof(queue->ring));
    queue->record[0] = queue->record[1] = queue->doorbells = 0;
    queue->sq = (struct tw_mlx5_sq){.ring = queue->ring,
                                    .depth = DEPTH,
                                    .qpn = qpn,
                                    .record = queue->record,
                                    .doorbell = count_doorbell,
                                    .handle = queue};
}

static void assert_words(const void *bytes, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(be32toh(((const __be32 *)bytes)[i]), words[i]);
}

/* clang-format off */
static const uint32_t add_words[] = {
    0x00000028, 0x00001404, 0x00000000, 0x00000000,
    0x10c00001, 0x00000000, 0x00000000, 0x00000000,
    0x11223344, 0x55667788, 0xffffffff, 0x0000ffff,
    0x00000100, 0x00001100, 0x00007f00, 0x12345000,
};
static const uint32_t del_words[] = {
    0x00000128, 0x00001403, 0x00000000, 0x00000000,
    0x20800000, 0x00000000, 0x00000000, 0x00000000,
    0x00000000, 0x00000000, 0x00000000, 0x00000000,
};
static const uint32_t sync_words[] = {
    0x00000228, 0x00001403, 0x00000000, 0x00000000,
    0x00c00000, 0x00000005, 0x00000000, 0x00000000,
    0x00000000, 0x00000000, 0x00000000, 0x00000000,
};
/* clang-format on */

TEST(list_wqes_are_those_of_libmlx5)
{
    static struct queue queue;

    queue_init(&queue, 0x14);
    tw_list_wqe_add(&queue.sq, BOTH_FLAGS, 0, 1, 0x1122334455667788, 0xffffffff0000ffff,
                    tw_mlx5_data_segment(0x7f0012345000, 0x100, 0x1100));
    tw_list_wqe_del(&queue.sq, TW_MLX5_LIST_WANT_CQE, 7, 0);
    tw_list_wqe_sync(&queue.sq, BOTH_FLAGS, (uint16_t)0x10005);

    assert_words(tw_mlx5_sq_block(&queue.sq, 0), add_words, TW_COUNT(add_words));
    assert_words(tw_mlx5_sq_block(&queue.sq, 1), del_words, TW_COUNT(del_words));
    assert_words(tw_mlx5_sq_block(&queue.sq, 2), sync_words, TW_COUNT(sync_words));
    assert_words(queue.record, (const uint32_t[]){0, 3}, 2);
    assert_int_equal(queue.doorbells, 3);
}

TEST(the_tag_list_writes_them_too)
{
    static struct queue queue;
    struct tw_receive receive = {
        .match.node = {.tag = 0x1122334455667788, .mask = 0xffffffff0000ffff},
        .buffer = (void *)0x7f0012345000,
        .length = 0x100,
        .lkey = 0x1100,
    };
    struct tw_taglist list;
    struct tw_error error;
    uint32_t del_with_count[TW_COUNT(del_words)];

    queue_init(&queue, 0x14);
    assert_works(tw_taglist_init(&list, &queue.sq, 7, &error), error);
    assert_true(tw_taglist_add(&list, &receive, true));
    tw_taglist_del(&list, &receive);
    for (int i = 0; i < 0x10005; i++)
        list.handled++;
    assert_true(tw_taglist_sync(&list, true));

    memcpy(del_with_count, del_words, sizeof(del_words));
    del_with_count[4] |= TW_MLX5_LIST_COUNT_VALID << 16; /* the list puts its count on every WQE */
    assert_words(tw_mlx5_sq_block(&queue.sq, 0), add_words, TW_COUNT(add_words));
    assert_words(tw_mlx5_sq_block(&queue.sq, 1), del_with_count, TW_COUNT(del_with_count));
    assert_words(tw_mlx5_sq_block(&queue.sq, 2), sync_words, TW_COUNT(sync_words));
    tw_taglist_destroy(&list);
}

TEST(an_empty_add_keeps_nothing_of_an_earlier_buffer)
{
    static struct queue queue;

    queue_init(&queue, 0x14);
    tw_list_wqe_add(&queue.sq, 0, 0, 1, 0, 0, tw_mlx5_data_segment(0x1000, 0, 0x1100));
    assert_words(queue.ring + offsetof(struct tw_mlx5_list_wqe, data),
                 (const uint32_t[]){0, 0x100, 0, 0}, 4);
}

TEST(a_dc_send_is_that_of_libmlx5_also_across_the_end_of_the_ring)
{
    /* clang-format off */
    static const uint32_t words[] = {
        0x0000ff0a, 0x00001606, 0x00000008, 0x00000000,
        0x00000000, 0x00abcdef, 0x80000015, 0x00000001,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x00000000, 0x00000000, 0x00000000, 0x00000000,
        0x80000014, 0x03000000, 0x00000000, 0x11223344,
        0x55667788, 0x61626300,
    };
    /* clang-format on */
    const struct mlx5_wqe_av av = {.key.dc_key = htobe64(0xabcdef),
                                   .dqp_dct = htobe32(MLX5_EXTENDED_UD_AV | 0x15),
                                   .rlid = htobe16(1)};
    const struct {
        struct ibv_tmh tmh;
        char text[4];
    } message = {{.opcode = IBV_TMH_EAGER, .tag = htobe64(0x1122334455667788)}, "abc"};
    static struct queue queue;

    queue_init(&queue, 0x16);
    queue.sq.posted = queue.sq.completed = DEPTH - 1;
    uint8_t *wqe = tw_mlx5_sq_begin(&queue.sq);
    uint8_t *end = tw_mlx5_put_inline(
        mempcpy(wqe + sizeof(struct mlx5_wqe_ctrl_seg), &av, sizeof(av)), &message, 20);
    tw_mlx5_sq_post(&queue.sq, wqe, end - wqe, MLX5_OPCODE_SEND, MLX5_WQE_CTRL_CQ_UPDATE, 0);

    assert_words(tw_mlx5_sq_block(&queue.sq, DEPTH - 1), words, 16);
    assert_words(queue.ring, words + 16, TW_COUNT(words) - 16);
    tw_mlx5_sq_complete(&queue.sq, DEPTH - 1);
    assert_int_equal(tw_mlx5_sq_room(&queue.sq), DEPTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(list_wqes_are_those_of_libmlx5),
        cmocka_unit_test(the_tag_list_writes_them_too),
        cmocka_unit_test(an_empty_add_keeps_nothing_of_an_earlier_buffer),
        cmocka_unit_test(a_dc_send_is_that_of_libmlx5_also_across_the_end_of_the_ring),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
