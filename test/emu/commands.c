/* SPDX-License-Identifier: BSD-3-Clause */
/* What the emulated kernel and firmware accept and refuse. */
#include "rig.h"

#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void objects_in_use_stay(void **state)
{
    (void)state;
    assert_int_equal(ibv_dealloc_pd(rig.pd), EBUSY);
    assert_int_equal(ibv_destroy_cq(rig.send_cq), EBUSY);
    rig_receive(rig.receiver, 8);
    rig_send(rig.sender, 8, 0);
    rig_complete(rig.send_cq, IBV_WC_SUCCESS);
}

static void memory_is_checked_as_it_is_registered(void **state)
{
    const size_t page = getpagesize();
    uint8_t *pages = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct ibv_mr *mr = ibv_reg_mr(rig.pd, pages, 2 * page, IBV_ACCESS_REMOTE_READ);

    (void)state;
    assert_non_null(mr);
    assert_int_equal(ibv_dereg_mr(mr), 0);
    assert_refused(ibv_reg_mr(rig.pd, pages, page, IBV_ACCESS_LOCAL_WRITE), EFAULT);
    munmap(pages + page, page);
    assert_refused(ibv_reg_mr(rig.pd, pages, page + 1, 0), EFAULT);
    assert_refused(ibv_reg_mr(rig.pd, rig.memory, 0, 0), EINVAL);
    assert_refused(ibv_reg_mr(rig.pd, rig.memory, 8, IBV_ACCESS_REMOTE_WRITE), EINVAL);
    munmap(pages, page);
}

static void what_is_not_modelled_is_refused(void **state)
{
    (void)state;
    assert_refused(rig_create_qp(IBV_QPT_UC, rig.recv_cq, NULL), EOPNOTSUPP);
    assert_refused(ibv_alloc_mw(rig.pd, IBV_MW_TYPE_2), EOPNOTSUPP);
    assert_refused(ibv_reg_mr(rig.pd, rig.memory, 8, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
    assert_int_equal(ibv_resize_cq(rig.send_cq, 1000), EOPNOTSUPP);
}

static void transitions_follow_the_kernels_table(void **state)
{
    const int to_init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    struct ibv_qp *qp = rig_create_qp(IBV_QPT_RC, rig.recv_cq, NULL);
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTS, .port_num = 2};
    struct ibv_qp_init_attr init;

    (void)state;
    assert_int_equal(ibv_modify_qp(qp, &attr, IBV_QP_STATE), EINVAL);
    attr.qp_state = IBV_QPS_INIT;
    assert_int_equal(ibv_modify_qp(qp, &attr, to_init), EINVAL);
    attr.port_num = 1;
    assert_int_equal(ibv_modify_qp(qp, &attr, to_init & ~IBV_QP_ACCESS_FLAGS), EINVAL);
    assert_int_equal(ibv_modify_qp(qp, &attr, to_init | IBV_QP_QKEY), EINVAL);
    rig_connect(qp, rig.sender);
    assert_int_equal(ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN, &init), 0);
    assert_int_equal(attr.qp_state, IBV_QPS_RTS);
    assert_int_equal(attr.dest_qp_num, rig.sender->qp_num);
    assert_int_equal(ibv_destroy_qp(qp), 0);
}

static struct ibv_qp *create_target(struct ibv_srq *srq)
{
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = rig.send_cq,
        .recv_cq = rig.recv_cq,
        .srq = srq,
        .qp_type = IBV_QPT_DRIVER,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = rig.pd,
    };
    struct mlx5dv_qp_init_attr dc = {
        .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
        .dc_init_attr = {.dc_type = MLX5DV_DCTYPE_DCT},
    };

    return mlx5dv_create_qp(rig.context, &attr, &dc);
}

static void a_tag_list_holds_127_and_serves_no_verbs_target(void **state)
{
    struct ibv_cq *cq =
        ibv_cq_ex_to_cq(ibv_create_cq_ex(rig.context, &(struct ibv_cq_init_attr_ex){.cqe = 16}));
    struct ibv_srq_init_attr_ex attr = {
        .attr = {.max_wr = 64, .max_sge = 1},
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ |
                     IBV_SRQ_INIT_ATTR_TM,
        .srq_type = IBV_SRQT_TM,
        .pd = rig.pd,
        .cq = cq,
        .tm_cap = {.max_num_tags = 128, .max_ops = 16},
    };

    (void)state;
    assert_refused(ibv_create_srq_ex(rig.context, &attr), EINVAL);
    attr.tm_cap.max_num_tags = 127;

    struct ibv_srq *srq = ibv_create_srq_ex(rig.context, &attr);

    assert_non_null(srq);
    assert_refused(create_target(srq), EINVAL);
    assert_int_equal(ibv_destroy_srq(srq) || ibv_destroy_cq(cq), 0);
}

static void a_target_has_its_number_from_rtr(void **state)
{
    struct ibv_srq *srq = ibv_create_srq(rig.pd, &(struct ibv_srq_init_attr){.attr = {16, 1, 0}});
    struct ibv_qp *target = create_target(srq);
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .path_mtu = IBV_MTU_1024,
                               .ah_attr = rig_address(),
                               .port_num = 1};

    (void)state;
    assert_int_equal(
        ibv_modify_qp(target, &attr,
                      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
        0);
    assert_int_equal(target->qp_num, 0);
    attr.qp_state = IBV_QPS_RTR;
    assert_int_equal(
        ibv_modify_qp(target, &attr,
                      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER),
        0);
    assert_int_not_equal(target->qp_num, 0);
    attr.qp_state = IBV_QPS_ERR;
    assert_int_equal(ibv_modify_qp(target, &attr, IBV_QP_STATE), EINVAL);
    assert_int_equal(ibv_destroy_qp(target) || ibv_destroy_srq(srq), 0);
}

/* CREATE_RMP, as 32-bit words: 128 WQEs of 32 bytes, with the record after them. */
static struct mlx5dv_devx_obj *create_rmp(uint32_t umem_id, uint32_t record_offset, uint8_t *status)
{
    struct mlx5dv_pd pd;
    struct mlx5dv_obj query = {.pd = {rig.pd, &pd}};

    assert_int_equal(mlx5dv_init_obj(&query, MLX5DV_OBJ_PD), 0);

    const uint32_t in[0x44] = {
        [0] = htobe32(0x90c << 16),    [8] = htobe32(1 << 20),      [22] = htobe32(pd.pdn),
        [25] = htobe32(record_offset), [28] = htobe32(5 << 16 | 7), [30] = htobe32(umem_id),
        [31] = htobe32(umem_id),
    };
    uint8_t out[16];
    struct mlx5dv_devx_obj *rmp =
        mlx5dv_devx_obj_create(rig.context, in, sizeof(in), out, sizeof(out));

    *status = out[0];
    return rmp;
}

static void firmware_keeps_rings_inside_their_umem(void **state)
{
    struct mlx5dv_devx_umem *umem =
        mlx5dv_devx_umem_reg(rig.context, rig.memory, 4100, IBV_ACCESS_LOCAL_WRITE);
    const uint32_t create_mkey[4] = {htobe32(0x200 << 16)};
    uint8_t status, out[16];

    (void)state;
    assert_refused(create_rmp(umem->umem_id, 4100, &status), EREMOTEIO);
    assert_int_not_equal(status, 0);
    assert_refused(create_rmp(umem->umem_id + 1000, 4096, &status), EREMOTEIO);
    assert_refused(mlx5dv_devx_obj_create(rig.context, create_mkey, 16, out, 16), EOPNOTSUPP);

    struct mlx5dv_devx_obj *rmp = create_rmp(umem->umem_id, 4096, &status);

    assert_non_null(rmp);
    assert_int_equal(mlx5dv_devx_umem_dereg(umem), EBUSY);
    assert_int_equal(mlx5dv_devx_obj_destroy(rmp) || mlx5dv_devx_umem_dereg(umem), 0);
}

/* The libraries send their commands by ioctl. */
static void commands_may_come_by_write(void **state)
{
    struct ib_uverbs_query_port_resp port;
    struct ib_uverbs_ex_query_device_resp device;
    const struct {
        struct ib_uverbs_cmd_hdr header;
        uint64_t response;
        uint8_t port[8];
    } legacy = {{IB_USER_VERBS_CMD_QUERY_PORT, sizeof(legacy) / 4, sizeof(port) / 4},
                (uintptr_t)&port,
                {1}};
    const struct {
        struct ib_uverbs_cmd_hdr header;
        struct ib_uverbs_ex_cmd_hdr more;
        struct ib_uverbs_ex_query_device request;
    } extended = {
        .header = {IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE, 1,
                   sizeof(device) / 8},
        .more = {.response = (uintptr_t)&device},
    };
    const int fd = rig.context->cmd_fd;

    (void)state;
    assert_int_equal(write(fd, &legacy, sizeof(legacy)), sizeof(legacy));
    assert_int_equal(port.lid, rig.port.lid);
    assert_int_equal(write(fd, &extended, sizeof(extended)), sizeof(extended));
    assert_int_equal(device.tm_caps.max_num_tags, 127);
    assert_int_equal(write(fd, &legacy, sizeof(legacy) - 4), -1);
    assert_int_equal(errno, EINVAL);
}

static void a_child_has_a_port_of_its_own(void **state)
{
    static volatile struct rig parents; /* or its objects would be leaks in the child */
    const pid_t child = fork();
    int status;

    if (child == 0) {
        parents = rig;
        close(rig.context->cmd_fd);
        rig_open(state);
        objects_in_use_stay(state);
        exit(rig.gid.global.interface_id == parents.gid.global.interface_id);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    objects_in_use_stay(state);
}

static void a_reused_descriptor_is_the_programs_again(void **state)
{
    const int fd = open("/dev/infiniband/uverbs0", O_RDWR);
    int ends[2];
    char byte = 0;

    (void)state;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(dup2(ends[1], fd), fd);
    assert_int_equal(write(fd, "x", 1), 1);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    assert_int_equal(close(fd) || close(ends[0]) || close(ends[1]), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(objects_in_use_stay),
        RIG_TEST(memory_is_checked_as_it_is_registered),
        RIG_TEST(what_is_not_modelled_is_refused),
        RIG_TEST(transitions_follow_the_kernels_table),
        RIG_TEST(a_tag_list_holds_127_and_serves_no_verbs_target),
        RIG_TEST(a_target_has_its_number_from_rtr),
        RIG_TEST(firmware_keeps_rings_inside_their_umem),
        RIG_TEST(commands_may_come_by_write),
        RIG_TEST(a_child_has_a_port_of_its_own),
        RIG_TEST(a_reused_descriptor_is_the_programs_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
