/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulated ConnectX-3 Pro: what it says about itself. It has raw Ethernet and RSS, no RoCE. */
#include "emu/mlx4/mlx4.h"

#include <rdma/mlx4-abi.h>
#include <stdlib.h>

static struct sn_port *open_port(const struct sn_port_attr *attr, struct tw_error *error)
{
    static struct sn_mlx4 nic;
    const struct sn_mlx4_wire_attr wire = {.faults = getenv(TW_EMU_FAULTS_VARIABLE),
                                           .capture = getenv(TW_EMU_CAPTURE_VARIABLE),
                                           .shared_address = attr->host,
                                           .locate = tw_emu_mlx4_locate};

    if (sn_mlx4_open(&nic, attr, &wire, error))
        return NULL;
    nic.port.notify = tw_emu_mlx4_notify;
    return &nic.port;
}

static int get_context(struct tw_emu_command *command)
{
    const struct mlx4_ib_alloc_ucontext_resp response = {
        .dev_caps = MLX4_USER_DEV_CAP_LARGE_CQE,
        .qp_tab_size = SN_MLX4_QUEUE_NUMBERS,
        .cqe_size = TW_EMU_MLX4_CQE_SIZE,
    };
    const struct mlx4_ib_alloc_ucontext_resp_v3 older = {.qp_tab_size = SN_MLX4_QUEUE_NUMBERS};

    if (command->driver_out_size < sizeof(response))
        tw_emu_driver_reply(command, &older, sizeof(older));
    else
        tw_emu_driver_reply(command, &response, sizeof(response));
    ((struct tw_emu_mlx4_context *)command->context)->cqe_size =
        command->driver_out_size < sizeof(response) ? sizeof(struct mlx4_cqe) : response.cqe_size;
    return 0;
}

static void query_device(struct tw_emu_command *command,
                         struct ib_uverbs_ex_query_device_resp *response)
{
    struct ib_uverbs_query_device_resp *base = &response->base;
    const struct mlx4_uverbs_ex_query_device_resp driver = {
        .response_length = tw_min(sizeof(driver), command->driver_out_size),
        .rss_caps = {tw_emu_mlx4_hash_fields(), MLX4_IB_RX_HASH_FUNC_TOEPLITZ, {0}},
    };

    base->fw_ver = UINT64_C(2) << 32 | 42 << 16;
    base->vendor_id = 0x02c9;
    base->vendor_part_id = 0x1007;
    base->max_qp_wr = TW_EMU_MLX4_MAX_WR;
    base->max_sge = SN_MLX4_MAX_SGE;
    base->max_cqe = (1 << 22) - 1;
    base->device_cap_flags |= IBV_DEVICE_RAW_IP_CSUM;
    if (tw_emu_has(TW_EMU_STEERING))
        base->device_cap_flags |= IBV_DEVICE_MANAGED_FLOW_STEERING;
    response->max_wq_type_rq = SN_MLX4_QUEUE_NUMBERS;
    response->rss_caps = (struct ib_uverbs_rss_caps){
        .supported_qpts = 1 << IBV_QPT_RAW_PACKET,
        .max_rwq_indirection_tables = SN_MLX4_QUEUE_NUMBERS,
        .max_rwq_indirection_table_size = SN_MLX4_MAX_TABLE,
    };
    tw_emu_driver_reply(command, &driver, sizeof(driver));
}

static void query_port(struct ib_uverbs_query_port_resp *response)
{
    response->link_layer = IBV_LINK_LAYER_ETHERNET;
}

/* The link-local address that the port's MAC address gives. */
static void port_gid(uint8_t gid[16])
{
    uint8_t mac[ETH_ALEN];

    sn_mlx4_node_mac(tw_emu_mlx4_nic()->wire.address, mac);
    memcpy(gid,
           (uint8_t[16]){0xfe, 0x80, [8] = mac[0] ^ 0x02, mac[1], mac[2], 0xff, 0xfe, mac[3],
                         mac[4], mac[5]},
           16);
}

static void print_counters(FILE *line)
{
    const struct sn_mlx4 *nic = tw_emu_mlx4_nic();

    fprintf(line,
            " frames_sent=%" PRIu64 " frames_received=%" PRIu64 " unsteered=%" PRIu64
            " no_buffer=%" PRIu64 " overflows=%" PRIu64,
            nic->counters.sent, nic->counters.received, nic->counters.unsteered,
            nic->counters.no_buffer, nic->wire.overflows);
}

const struct tw_emu_family tw_emu_mlx4 = {
    .name = "mlx4",
    .context_size = sizeof(struct tw_emu_mlx4_context),
    .cq_size = sizeof(struct tw_emu_mlx4_cq),
    .qp_size = sizeof(struct tw_emu_mlx4_qp),
    .open_port = open_port,
    .get_context = get_context,
    .query_device = query_device,
    .query_port = query_port,
    .port_gid = port_gid,
    .create_cq = tw_emu_mlx4_create_cq,
    .create_qp = tw_emu_mlx4_create_qp,
    .modify_qp = tw_emu_mlx4_modify_qp,
    .verbs = tw_emu_mlx4_verbs,
    .poll = tw_emu_mlx4_poll,
    .print_counters = print_counters,
};
