/* SPDX-License-Identifier: BSD-3-Clause */
/* A context, and what it can ask about the device and its port. */
#include "emu/device.h"

#include <endian.h>
#include <net/if.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Locally administered; the sysfs tree has it too. */
#define NODE_GUID UINT64_C(0x0200000000010000)

#define WIDTH_4X   2
#define SPEED_EDR  32
#define LINK_IS_UP 5

#define FIRST_ROCE_PORT 0xc000 /* of UDP's source ports */

void *tw_emu_context_map(const struct tw_emu_context *context, uint64_t offset, size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, context->object.fd, offset);

    return pages == MAP_FAILED ? NULL : pages;
}

static int get_context(struct tw_emu_command *command)
{
    struct ib_uverbs_get_context_resp *response = command->out;

    if (command->context->async)
        return tw_emu_refuse(EINVAL, "the file has a context already");

    int status = tw_emu.family->get_context(command);

    if (status)
        return status;

    struct tw_emu_channel *async = tw_emu_channel_create(command->context);

    if (!async)
        return errno;
    async->object.holders++; /* until the context goes */
    command->context->async = async;
    response->async_fd = async->object.fd;
    response->num_comp_vectors = 1;
    return 0;
}

static int query_device(struct tw_emu_command *command)
{
    struct ib_uverbs_ex_query_device_resp *response = command->out;

    response->base = (struct ib_uverbs_query_device_resp){
        .node_guid = htobe64(NODE_GUID),
        .sys_image_guid = htobe64(NODE_GUID),
        .max_mr_size = UINT64_MAX,
        .page_size_cap = ~(uint64_t)(getpagesize() - 1),
        .device_cap_flags =
            IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN,
        .max_qp = TW_EMU_MAX_QPS,
        .max_cq = 1 << 16,
        .max_mr = SN_MAX_KEYS - 2,
        .max_pd = 1 << 16,
        .max_ah = INT32_MAX,
        .max_qp_rd_atom = TW_EMU_MAX_READS,
        .max_qp_init_rd_atom = TW_EMU_MAX_READS,
        .max_res_rd_atom = TW_EMU_MAX_READS * TW_EMU_MAX_QPS,
        .max_pkeys = tw_emu_port_pkeys(),
        .local_ca_ack_delay = 16,
        .phys_port_cnt = 1,
    };
    response->response_length = tw_min(sizeof(*response), command->out_size);
    tw_emu.family->query_device(command, response);
    response->device_cap_flags_ex |= response->base.device_cap_flags;
    return 0;
}

static struct ib_uverbs_query_port_resp port_describe(void)
{
    struct ib_uverbs_query_port_resp port = {
        .max_msg_sz = 1 << 30,
        .gid_tbl_len = 1,
        .state = IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = tw_emu_has_quirk(TW_EMU_SMALL_MTU) ? IBV_MTU_1024 : IBV_MTU_4096,
        .max_vl_num = 1,
        .active_width = WIDTH_4X,
        .active_speed = SPEED_EDR,
        .phys_state = LINK_IS_UP,
        .link_layer = IBV_LINK_LAYER_ETHERNET,
    };

    tw_emu.family->query_port(&port);
    if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
        port.flags |= IBV_QPF_GRH_REQUIRED;
        port.port_cap_flags |= IBV_PORT_IP_BASED_GIDS;
        port.lid = tw_emu_has_quirk(TW_EMU_ROCE_LID) ? FIRST_ROCE_PORT : 0;
    } else {
        port.lid = tw_emu.lid;
        port.sm_lid = tw_emu.lid;
    }
    return port;
}

bool tw_emu_port_is_ethernet(void)
{
    return port_describe().link_layer == IBV_LINK_LAYER_ETHERNET;
}

unsigned tw_emu_port_pkeys(void)
{
    return tw_emu_has_quirk(TW_EMU_LIMITED_PKEY) && !tw_emu_port_is_ethernet() ? 2 : 1;
}

const char *tw_emu_pkey_objection(unsigned index)
{
    if (index >= tw_emu_port_pkeys())
        return "there is no P_Key at that index";
    return index + 1 < tw_emu_port_pkeys() ? "P_Key 0 is a limited member, as in every process"
                                           : NULL;
}

static int query_port(struct tw_emu_command *command)
{
    const struct ib_uverbs_query_port *request = command->in;
    struct ib_uverbs_query_port_resp *response = command->out;

    if (request->port_num != TW_EMU_PORT)
        return tw_emu_refuse(EINVAL, "there is no port %u", request->port_num);
    *response = port_describe();
    response->pkey_tbl_len = tw_emu_port_pkeys();
    if (command->context->injected && tw_emu.settings.event == TW_EMU_EVENT_PORT_DOWN)
        response->state = IBV_PORT_DOWN;
    return 0;
}

void tw_emu_port_gid(uint8_t gid[16])
{
    const __be64 link_local[] = {
        htobe64(UINT64_C(0xfe80) << 48 | tw_emu_has_quirk(TW_EMU_OTHER_SUBNET)),
        htobe64(NODE_GUID | tw_emu.lid)};
    const __be32 mapped_ipv4[] = {0, 0, htobe32(0xffff), htobe32(sn_lid_ipv4(tw_emu.lid))};

    if (tw_emu.family->port_gid)
        tw_emu.family->port_gid(gid);
    else
        memcpy(gid, tw_emu_port_is_ethernet() ? (const void *)mapped_ipv4 : link_local, 16);
}

static struct ib_uverbs_gid_entry gid_entry(void)
{
    struct ib_uverbs_gid_entry entry = {.port_num = TW_EMU_PORT};

    tw_emu_port_gid((uint8_t *)entry.gid);
    if (tw_emu_port_is_ethernet()) {
        entry.gid_type = tw_emu_has_quirk(TW_EMU_ROCE_V1) ? IB_UVERBS_GID_TYPE_ROCE_V1
                                                          : IB_UVERBS_GID_TYPE_ROCE_V2;
        entry.netdev_ifindex = if_nametoindex("lo");
    }
    return entry;
}

static int query_gid_entry(struct tw_emu_call *call)
{
    const struct ib_uverbs_gid_entry entry = gid_entry();

    if (tw_emu_call_value(call, UVERBS_ATTR_QUERY_GID_ENTRY_PORT) != TW_EMU_PORT ||
        tw_emu_call_value(call, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX) != 0)
        return tw_emu_refuse(EINVAL, "there is only GID 0 of port 1");
    tw_emu_call_reply(call, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, &entry, sizeof(entry));
    return 0;
}

static int query_gid_table(struct tw_emu_call *call)
{
    const struct ib_uverbs_gid_entry entry = gid_entry();
    const uint64_t count = 1;
    size_t room;

    tw_emu_call_output(call, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, &room);
    if (room < sizeof(entry))
        return tw_emu_refuse(EINVAL, "no room for the table");
    tw_emu_call_reply(call, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, &entry, sizeof(entry));
    tw_emu_call_reply(call, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, &count, sizeof(count));
    return 0;
}

const struct tw_emu_verb tw_emu_context_verbs[] = {
    {TW_EMU_VERB(GET_CONTEXT), sizeof(struct ib_uverbs_get_context),
     sizeof(struct ib_uverbs_get_context_resp), get_context, false},
    {TW_EMU_VERB(QUERY_DEVICE), sizeof(struct ib_uverbs_query_device),
     sizeof(struct ib_uverbs_query_device_resp), query_device, false},
    {TW_EMU_EX_VERB(QUERY_DEVICE), sizeof(struct ib_uverbs_ex_query_device),
     offsetof(struct ib_uverbs_ex_query_device_resp, odp_caps), query_device, false},
    {TW_EMU_VERB(QUERY_PORT), sizeof(struct ib_uverbs_query_port),
     sizeof(struct ib_uverbs_query_port_resp), query_port, false},
    {0},
};

const struct tw_emu_method tw_emu_context_methods[] = {
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY, "QUERY_GID_ENTRY", query_gid_entry,
     false},
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE, "QUERY_GID_TABLE", query_gid_table,
     false},
    {0},
};
