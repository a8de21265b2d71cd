/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands for flow steering rules. */
#include "emu/mlx4/mlx4.h"

#include <unistd.h>

#define MAX_PRIORITY 0xfff

struct tw_emu_mlx4_flow {
    struct tw_emu_object object;
    struct sn_mlx4_rule rule;
    int notice; /* a descriptor, on an emulated host */
};

union tw_emu_mlx4_filter {
    struct ib_uverbs_flow_eth_filter ethernet;
    struct ib_uverbs_flow_ipv4_filter ip;
    struct ib_uverbs_flow_tcp_udp_filter ports;
};

/* Adds a layer's value, or its mask. False if the layer, or a field of it, is not modelled. */
static bool match_add(union sn_mlx4_match *match, bool is_mask, uint32_t type, const void *bytes,
                      size_t size)
{
    union tw_emu_mlx4_filter filter = {0};

    memcpy(&filter, bytes, tw_min(size, sizeof(filter)));
    switch (type) {
    case IBV_FLOW_SPEC_ETH:
        memcpy(match->destination_mac, filter.ethernet.dst_mac, ETH_ALEN);
        memcpy(match->source_mac, filter.ethernet.src_mac, ETH_ALEN);
        match->ether_type = filter.ethernet.ether_type;
        return !is_mask || !filter.ethernet.vlan_tag;
    case IBV_FLOW_SPEC_IPV4:
        match->ether_type = is_mask ? UINT16_MAX : htobe16(ETH_P_IP);
        match->source_ip = filter.ip.src_ip;
        match->destination_ip = filter.ip.dst_ip;
        return !is_mask || !(filter.ip.proto | filter.ip.tos | filter.ip.ttl | filter.ip.flags);
    case IBV_FLOW_SPEC_TCP:
    case IBV_FLOW_SPEC_UDP:
        match->protocol = is_mask                     ? UINT16_MAX
                          : type == IBV_FLOW_SPEC_TCP ? IPPROTO_TCP
                                                      : IPPROTO_UDP;
        match->source_port = filter.ports.src_port;
        match->destination_port = filter.ports.dst_port;
        return true;
    default:
        return false;
    }
}

/* After its header, a layer has a value and a mask, whose length depends on the library. */
static int rule_read(struct sn_mlx4_rule *rule, const struct tw_emu_command *command)
{
    const struct ib_uverbs_create_flow *request = command->in;
    size_t at = sizeof(*request);

    for (unsigned i = 0; i < request->flow_attr.num_of_specs; i++) {
        const uint8_t *layer = (const uint8_t *)request + at;
        struct ib_uverbs_flow_spec_hdr header = {0};

        memcpy(&header, layer, tw_min(sizeof(header), command->in_size - at));
        if (header.size < sizeof(header) || header.size > command->in_size - at)
            return tw_emu_refuse(EINVAL, "layer %u has %u bytes", i, header.size);

        const uint8_t *value = layer + sizeof(header);
        const size_t size = (header.size - sizeof(header)) / 2;

        if (!match_add(&rule->value, false, header.type, value, size) ||
            !match_add(&rule->mask, true, header.type, value + size, size))
            return tw_emu_refuse(EOPNOTSUPP, "layer %u, of type %#x, is not modelled", i,
                                 header.type);
        at += header.size;
    }
    for (size_t i = 0; i < TW_COUNT(rule->value.words); i++)
        rule->value.words[i] &= rule->mask.words[i];
    return 0;
}

static void flow_release(struct tw_emu_object *object)
{
    struct tw_emu_mlx4_flow *flow = (struct tw_emu_mlx4_flow *)object;

    sn_mlx4_rule_remove(tw_emu_mlx4_nic(), &flow->rule);
    if (tw_emu.settings.host)
        close(flow->notice);
}

static int flow_set_up(struct tw_emu_command *command, struct tw_emu_mlx4_flow *flow)
{
    const struct ib_uverbs_create_flow *request = command->in;
    const struct ib_uverbs_flow_attr *attr = &request->flow_attr;
    struct tw_emu_mlx4_qp *qp = tw_emu_object_hold(&flow->object, TW_EMU_QP, request->qp_handle);
    int status;

    if (!qp || attr->port != TW_EMU_PORT || attr->priority > MAX_PRIORITY)
        return tw_emu_refuse(EINVAL, "no such QP, port %u or priority %u", attr->port,
                             attr->priority);
    if (!tw_emu_has(TW_EMU_STEERING))
        return tw_emu_refuse(EOPNOTSUPP, "flow steering has been taken away");
    if (attr->type != IBV_FLOW_ATTR_NORMAL || attr->flags)
        return tw_emu_refuse(EOPNOTSUPP, "only normal rules without flags are modelled");
    if ((status = rule_read(&flow->rule, command)))
        return status;
    if (tw_emu.settings.host && (flow->notice = tw_emu_mlx4_rule_advertise(&flow->rule)) < 0)
        return tw_emu_refuse(EIO, "cannot lock the file of the IPC namespace: %m");

    flow->rule.priority = attr->priority;
    flow->rule.target = &qp->rss;
    sn_mlx4_rule_add(tw_emu_mlx4_nic(), &flow->rule);
    ((struct ib_uverbs_create_flow_resp *)command->out)->flow_handle = flow->object.handle;
    flow->object.release = flow_release;
    return 0;
}

int tw_emu_mlx4_create_flow(struct tw_emu_command *command)
{
    struct tw_emu_mlx4_flow *flow =
        tw_emu_object_create(command->context, TW_EMU_FLOW, sizeof(*flow));

    return flow ? tw_emu_object_commit(&flow->object, flow_set_up(command, flow)) : ENOMEM;
}

int tw_emu_mlx4_destroy_flow(struct tw_emu_command *command)
{
    const struct ib_uverbs_destroy_flow *request = command->in;

    return tw_emu_handle_destroy(command->context, TW_EMU_FLOW, request->flow_handle);
}
