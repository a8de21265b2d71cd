/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulated ConnectX-5: what it says about itself. */
#include "emu/mlx5/mlx5.h"

#include <rdma/mlx5-abi.h>
#include <unistd.h>

static struct sn_port *open_port(const struct sn_port_attr *attr, struct tw_error *error)
{
    static struct sn_mlx5 nic;

    if (sn_mlx5_open(&nic, attr, error))
        return NULL;
    nic.port.notify = tw_emu_mlx5_notify;
    nic.is_roce = tw_emu.settings.link == TW_EMU_LINK_ROCE;
    nic.port.inbox.header->fabric = tw_emu_mlx5_fabric();
    return &nic.port;
}

static int get_context(struct tw_emu_command *command)
{
    struct tw_emu_mlx5_context *context = (struct tw_emu_mlx5_context *)command->context;
    struct mlx5_ib_alloc_ucontext_req_v2 request;

    tw_emu_driver_read(command, &request, sizeof(request));
    context->has_devx = request.flags & MLX5_IB_ALLOC_UCTX_DEVX;
    if (context->has_devx && !tw_emu_has(TW_EMU_DEVX))
        return tw_emu_refuse(EOPNOTSUPP, "DEVX has been taken away");
    if (!(request.lib_caps & MLX5_LIB_CAP_DYN_UAR) || request.max_cqe_version < 1)
        return tw_emu_refuse(EOPNOTSUPP, "only dynamic UARs and CQE version 1 are modelled");

    const struct mlx5_ib_alloc_ucontext_resp response = {
        .qp_tab_size = 1 << 24,
        .bf_reg_size = tw_emu_has(TW_EMU_BLUEFLAME) << TW_EMU_MLX5_LOG_REGISTER_SIZE,
        .cache_line_size = tw_max(sysconf(_SC_LEVEL1_DCACHE_LINESIZE), TW_CACHE_LINE),
        .max_sq_desc_sz = 1024,
        .max_rq_desc_sz = 512,
        .max_send_wqebb = TW_EMU_MLX5_MAX_WQES,
        .max_recv_wr = TW_EMU_MLX5_MAX_WQES,
        .max_srq_recv_wr = TW_EMU_MLX5_MAX_WQES,
        .num_ports = 1,
        .response_length = tw_min(sizeof(response), command->driver_out_size),
        .cqe_version = 1,
        .cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
        .log_uar_size = __builtin_ctz(getpagesize()),
        .num_uars_per_page = 1,
    };

    tw_emu_driver_reply(command, &response, sizeof(response));
    return 0;
}

static void query_device(struct tw_emu_command *command,
                         struct ib_uverbs_ex_query_device_resp *response)
{
    struct ib_uverbs_query_device_resp *base = &response->base;
    const struct mlx5_ib_query_device_resp driver = {
        .response_length = tw_min(sizeof(driver), command->driver_out_size),
        .flags = MLX5_IB_QUERY_DEV_RESP_FLAGS_SCAT2CQE_DCT,
    };

    base->fw_ver = UINT64_C(16) << 32 | 35 << 16;
    base->vendor_id = 0x02c9;
    base->vendor_part_id = tw_emu.settings.part;
    base->max_qp_wr = TW_EMU_MLX5_MAX_WQES;
    base->max_sge = TW_EMU_MLX5_MAX_SGE;
    base->max_sge_rd = TW_EMU_MLX5_MAX_SGE;
    base->max_cqe = (1 << TW_EMU_MLX5_LOG_MAX_CQES) - 1;
    base->atomic_cap = IBV_ATOMIC_HCA;
    base->max_srq = 1 << 16;
    base->max_srq_wr = TW_EMU_MLX5_MAX_WQES - 1;
    base->max_srq_sge = TW_EMU_MLX5_MAX_SGE + 1;
    if (tw_emu_has(TW_EMU_TM))
        response->tm_caps = (struct ib_uverbs_tm_caps){
            .max_rndv_hdr_size = TW_MLX5_MAX_RNDV_REQUEST,
            .max_num_tags = (1 << TW_EMU_MLX5_LOG_LIST) - 1,
            .flags = IBV_TM_CAP_RC,
            .max_ops = TW_EMU_MLX5_MAX_WQES,
            .max_sge = 1,
        };
    tw_emu_driver_reply(command, &driver, sizeof(driver));
}

static void query_port(struct ib_uverbs_query_port_resp *response)
{
    if (tw_emu.settings.link == TW_EMU_LINK_INFINIBAND)
        response->link_layer = IBV_LINK_LAYER_INFINIBAND;
}

/* libmlx5 makes this call only on Ethernet, to learn the neighbour's MAC address. */
static int create_ah(struct tw_emu_command *command, const struct ib_uverbs_ah_attr *address)
{
    const struct mlx5_ib_create_ah_resp response = {
        .response_length = offsetof(struct mlx5_ib_create_ah_resp, reserved),
        .dmac = {0x02, 0, 0, 1, address->grh.dgid[14], address->grh.dgid[15]},
    };

    tw_emu_driver_reply(command, &response, sizeof(response));
    return 0;
}

static void print_counters(FILE *line)
{
    const struct sn_mlx5_counters *counters = &tw_emu_mlx5_nic()->counters;

    fprintf(line,
            " tag_add=%" PRIu64 " tag_del=%" PRIu64 " tag_del_late=%" PRIu64 " nic_matched=%" PRIu64
            " unexpected=%" PRIu64 " rndv_offloaded=%" PRIu64,
            counters->appends, counters->removes, counters->late_removes, counters->matches,
            counters->unexpected, counters->rendezvous);
    fprintf(line, " dci_reads=%u removes_first=%u", tw_emu.counters.dci_reads,
            tw_emu.counters.removes_first);
}

const struct tw_emu_family tw_emu_mlx5 = {
    .name = "mlx5",
    .context_size = sizeof(struct tw_emu_mlx5_context),
    .cq_size = sizeof(struct tw_emu_mlx5_cq),
    .srq_size = sizeof(struct tw_emu_mlx5_srq),
    .qp_size = sizeof(struct tw_emu_mlx5_qp),
    .open_port = open_port,
    .get_context = get_context,
    .query_device = query_device,
    .query_port = query_port,
    .create_ah = create_ah,
    .create_cq = tw_emu_mlx5_create_cq,
    .create_srq = tw_emu_mlx5_create_srq,
    .create_qp = tw_emu_mlx5_create_qp,
    .modify_qp = tw_emu_mlx5_modify_qp,
    .methods = tw_emu_mlx5_methods,
    .poll = tw_emu_mlx5_poll,
    .finish_step = tw_emu_mlx5_finish_step,
    .print_counters = print_counters,
};
