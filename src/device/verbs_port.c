/* SPDX-License-Identifier: BSD-3-Clause */
/* Queries a port, chooses its GID, and builds paths from it. */

#include "device/verbs_port.h"

#include "device/verbs_error.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

/* libibverbs exports this, but no installed header declares it. */
int ibv_read_sysfs_file(const char *directory, const char *file, char *text, size_t size);

int tw_verbs_gid_rank(const struct ibv_gid_entry *entry)
{
    struct in6_addr address;

    memcpy(&address, &entry->gid, sizeof(address));
    if (tw_gid_is_zero(&entry->gid))
        return 0;

    const int scope = IN6_IS_ADDR_V4MAPPED(&address) ? 3 : IN6_IS_ADDR_LINKLOCAL(&address) ? 1 : 2;

    /* Only RoCE v2 passes routers. */
    return entry->gid_type == IBV_GID_TYPE_ROCE_V2 ? 3 + scope : scope;
}

static int choose_roce_gid(struct tw_verbs_port *port, struct ibv_context *context,
                           struct tw_error *error)
{
    for (int index = 0; index < port->attr.gid_tbl_len; index++) {
        struct ibv_gid_entry entry = {0};
        const int result = ibv_query_gid_ex(context, port->number, index, &entry, 0);

        if (result == ENODATA)
            continue;
        if (tw_verbs_failed(result))
            return tw_fail_errno(error, "cannot read the GIDs of %s:%u", context->device->name,
                                 port->number);
        if (tw_verbs_gid_rank(&entry) > tw_verbs_gid_rank(&port->gid))
            port->gid = entry;
    }
    return 0;
}

static int choose_gid(struct tw_verbs_port *port, struct ibv_context *context, const char *setting,
                      struct tw_error *error)
{
    if (!setting || strcmp(setting, "auto") == 0) {
        if (port->ethernet)
            return choose_roce_gid(port, context, error);
        if (!port->global)
            return 0;
        setting = "0";
    }

    char *end;
    const unsigned long index = strtoul(setting, &end, 10);

    if (end == setting || *end || index >= (unsigned long)port->attr.gid_tbl_len ||
        ibv_query_gid_ex(context, port->number, index, &port->gid, 0) ||
        tw_gid_is_zero(&port->gid.gid))
        return tw_fail(error, EINVAL,
                       "%s:%u has no GID at index \"%s\"; set UCX_TAGWIRE_GID_INDEX to auto or to "
                       "one that `ibv_devinfo -v` lists",
                       context->device->name, port->number, setting);
    port->global = true;
    return 0;
}

static int choose_pkey(struct tw_verbs_port *port, struct ibv_context *context, const char *setting,
                       struct tw_error *error)
{
    const bool is_auto = !setting || strcmp(setting, "auto") == 0;
    char *end = NULL;
    const unsigned long wanted = is_auto ? 0 : strtoul(setting, &end, 16) | TW_PKEY_FULL;

    if (port->ethernet) { /* RoCE has only the default key, at index 0 */
        port->pkey = UINT16_MAX;
        return 0;
    }
    for (int index = 0; index < port->attr.pkey_tbl_len && !(port->pkey & TW_PKEY_FULL); index++) {
        __be16 entry = 0;

        ibv_query_pkey(context, port->number, index, &entry);

        const uint16_t pkey = be16toh(entry);

        if ((pkey & ~TW_PKEY_FULL) && (is_auto || (!*end && (pkey | TW_PKEY_FULL) == wanted)) &&
            (!port->pkey || (pkey & TW_PKEY_FULL))) {
            port->pkey = pkey;
            port->pkey_index = index;
        }
    }
    if (!port->pkey)
        return tw_fail(error, EINVAL,
                       "%s:%u is in no partition \"%s\"; set UCX_TAGWIRE_PKEY to auto or to one in "
                       "%s/ports/%u/pkeys",
                       context->device->name, port->number, is_auto ? "auto" : setting,
                       context->device->ibdev_path, port->number);
    return 0;
}

/* UCX's choice, since that is the class which a site has made lossless. */
static uint8_t usual_traffic_class(const struct tw_verbs_port *port,
                                   const struct ibv_device *device)
{
    char name[32], text[64] = "";
    unsigned class = 106;

    if (port->gid.gid_type != IBV_GID_TYPE_ROCE_V2)
        return 0;
    snprintf(name, sizeof(name), "tc/%u/traffic_class", port->number);
    ibv_read_sysfs_file(device->ibdev_path, name, text, sizeof(text));
    sscanf(text, "Global tclass=%u", &class);
    return class;
}

int tw_verbs_port_init(struct tw_verbs_port *port, struct ibv_context *context, unsigned number,
                       const struct tw_device_settings *settings, struct tw_error *error)
{
    const char *name = context->device->name;

    *port = (struct tw_verbs_port){.number = number};
    if (tw_verbs_failed(ibv_query_port(context, number, &port->attr)))
        return tw_fail_errno(error, "cannot query port %s:%u", name, number);
    if (port->attr.state != IBV_PORT_ACTIVE)
        return tw_fail(error, ENETDOWN, "port %s:%u is %s, not active", name, number,
                       ibv_port_state_str(port->attr.state));
    port->ethernet = port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
    port->global = port->ethernet || (port->attr.flags & IBV_QPF_GRH_REQUIRED);

    const unsigned levels = port->ethernet ? 8 : 16;

    if (settings->service_level >= levels)
        return tw_fail(error, EINVAL, "UCX_TAGWIRE_SL is %u; %s:%u takes 0 to %u",
                       settings->service_level, name, number, levels - 1);
    if (settings->traffic_class > UINT8_MAX && settings->traffic_class != TW_AUTO)
        return tw_fail(error, EINVAL, "UCX_TAGWIRE_TRAFFIC_CLASS is %u; it takes 0 to %u",
                       settings->traffic_class, UINT8_MAX);
    port->service_level = settings->service_level;
    if (choose_pkey(port, context, settings->pkey, error) ||
        choose_gid(port, context, settings->gid_index, error))
        return -1;
    port->traffic_class = settings->traffic_class == TW_AUTO
                              ? usual_traffic_class(port, context->device)
                              : settings->traffic_class;
    return 0;
}

int tw_verbs_port_require_address(const struct tw_verbs_port *port, const char *name,
                                  struct tw_error *error)
{
    if (port->global && tw_gid_is_zero(&port->gid.gid))
        return tw_fail(
            error, EADDRNOTAVAIL,
            "%s has no GID: RoCE is off, or its interface is in another network namespace", name);
    return 0;
}

struct ibv_ah_attr tw_verbs_port_path(const struct tw_verbs_port *port, uint16_t lid,
                                      const union ibv_gid *gid, uint32_t flow)
{
    struct ibv_ah_attr path = {
        .dlid = lid,
        .sl = port->service_level,
        .is_global = port->global,
        .port_num = port->number,
    };

    if (port->global)
        path.grh = (struct ibv_global_route){
            .dgid = *gid,
            .flow_label = port->ethernet ? flow & IB_GRH_FLOWLABEL_MASK : 0,
            .sgid_index = port->gid.gid_index,
            .hop_limit = TW_HOP_LIMIT,
            .traffic_class = port->traffic_class,
        };
    return path;
}

struct tw_fabric tw_verbs_port_fabric(const struct tw_verbs_port *port, struct ibv_context *context)
{
    struct tw_fabric fabric = {.pkey = htobe16(port->pkey), .mtu = port->attr.active_mtu};
    union ibv_gid first;
    struct in6_addr address;

    memcpy(&address, &port->gid.gid, sizeof(address));
    if (port->gid.gid_type == IBV_GID_TYPE_ROCE_V2)
        fabric.link = IN6_IS_ADDR_V4MAPPED(&address) ? TW_LINK_ROCE_V2_IPV4 : TW_LINK_ROCE_V2_IPV6;
    else if (port->ethernet)
        fabric.link = TW_LINK_ROCE_V1;
    if (!port->global && ibv_query_gid(context, port->number, 0, &first) == 0)
        fabric.subnet = first.global.subnet_prefix ^ first.global.subnet_prefix >> 32;
    return fabric;
}

void tw_verbs_port_describe(const struct tw_verbs_port *port, FILE *out)
{
    char gid[INET6_ADDRSTRLEN];

    fprintf(out, "  link: %s, MTU %u", port->ethernet ? "Ethernet" : "InfiniBand",
            128u << port->attr.active_mtu);
    if (!port->ethernet)
        fprintf(out, ", LID %u, P_Key %#x", port->attr.lid, port->pkey);
    if (!tw_gid_is_zero(&port->gid.gid))
        fprintf(out, ", GID %s (index %u%s)", inet_ntop(AF_INET6, &port->gid.gid, gid, sizeof(gid)),
                port->gid.gid_index,
                port->gid.gid_type == IBV_GID_TYPE_ROCE_V2   ? ", RoCE v2"
                : port->gid.gid_type == IBV_GID_TYPE_ROCE_V1 ? ", RoCE v1"
                                                             : "");
    if (port->global)
        fprintf(out, ", traffic class %u", port->traffic_class);
    fputc('\n', out);
}
