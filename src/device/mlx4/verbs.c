/* SPDX-License-Identifier: BSD-3-Clause */
/* The mlx4 family among verbs NICs: whether this ConnectX-3 can serve, and why not. */

#include "device/mlx4/verbs.h"

#include <net/if.h>
#include <rdma/mlx4-abi.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MELLANOX 0x02c9

/* Version 2 passes the send queue's sizes too, but its kernels have no WQs. */
#define MIN_ABI MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION
#define MAX_ABI 4

#define JUMBO_MTU 9000

static struct tw_mlx4_verbs_device *device_of(struct tw_device *device)
{
    return tw_container_of(device, struct tw_mlx4_verbs_device, base.base);
}

/* ConnectX-3 and its Pro model, with their virtual functions. Udev may have renamed the device. */
static bool claims(TW_UNUSED struct ibv_device *device, const struct ibv_device_attr *attr)
{
    return attr->vendor_id == MELLANOX && attr->vendor_part_id >= 0x1003 &&
           attr->vendor_part_id <= 0x1010;
}

int tw_mlx4_verbs_fail(const struct tw_verbs_nic *nic, const char *object, struct tw_error *error)
{
    if (errno == EPERM)
        return tw_fail(error, EPERM,
                       "cannot create %s on %s: raw Ethernet needs CAP_NET_RAW, which this process "
                       "lacks",
                       object, nic->device.name);
    return tw_fail_pinning(error, "cannot create %s on %s", object, nic->device.name);
}

int tw_mlx4_verbs_raise(const struct tw_verbs_nic *nic, struct ibv_qp *qp, enum ibv_qp_state last,
                        struct tw_error *error)
{
    for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++) {
        struct ibv_qp_attr attr = {.qp_state = state, .port_num = nic->port.number};

        if (tw_verbs_failed(
                ibv_modify_qp(qp, &attr, IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0))))
            return tw_fail_errno(error, "cannot move QP %#x of %s to state %d", qp->qp_num,
                                 nic->device.name, state);
    }
    return 0;
}

static int check_abi(const struct tw_verbs_nic *nic, struct tw_error *error)
{
    const int version = tw_verbs_read_abi(nic->context->device->dev_path, error);

    if (version < 0)
        return -1;
    if (version < MIN_ABI || version > MAX_ABI)
        return tw_fail(error, EPROTONOSUPPORT,
                       "the kernel driver of %s has ABI version %d; Tagwire takes %d to %d",
                       nic->device.name, version, MIN_ABI, MAX_ABI);
    return 0;
}

static int check_caps(const struct tw_verbs_nic *nic, const struct ibv_device_attr_ex *attr,
                      struct tw_error *error)
{
    const char *lack = NULL;

    if (!nic->port.ethernet)
        lack = "an Ethernet port, and this one is InfiniBand";
    else if (!(nic->attr.device_cap_flags & IBV_DEVICE_MANAGED_FLOW_STEERING))
        lack = "device-managed flow steering: load mlx4_core with log_num_mgm_entry_size=-1";
    else if (!(nic->attr.device_cap_flags & IBV_DEVICE_RAW_IP_CSUM))
        lack = "checksum offload for raw packets, which this kernel does not offer";
    else if (!ibv_is_qpt_supported(attr->rss_caps.supported_qpts, IBV_QPT_RAW_PACKET) ||
             !(attr->rss_caps.rx_hash_function & IBV_RX_HASH_FUNC_TOEPLITZ))
        lack = "RSS with the Toeplitz hash, which this firmware or kernel does not offer";
    return lack ? tw_fail(error, EOPNOTSUPP, "on %s, Tagwire needs %s", nic->device.name, lack) : 0;
}

/* Verbs tells only the RoCE MTU, which stops at 4096. */
static unsigned interface_mtu(unsigned index)
{
    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {0};
    const bool is_known =
        fd >= 0 && if_indextoname(index, request.ifr_name) && ioctl(fd, SIOCGIFMTU, &request) == 0;

    if (fd >= 0)
        close(fd);
    return is_known ? (unsigned)request.ifr_mtu : ETH_DATA_LEN;
}

/* A port's first GID is the link-local address that its MAC address gives (RFC 4291). */
static int find_addresses(struct tw_mlx4_verbs_device *device, const struct tw_verbs_nic *nic,
                          struct tw_error *error)
{
    struct ibv_gid_entry first = {0};
    struct in6_addr chosen;
    const uint8_t *gid = first.gid.raw;

    if (tw_verbs_failed(ibv_query_gid_ex(nic->context, nic->port.number, 0, &first, 0)) &&
        errno != ENODATA)
        return tw_fail_errno(error, "cannot read the first GID of %s", nic->device.name);
    if (gid[11] != 0xff || gid[12] != 0xfe)
        return tw_fail(error, EADDRNOTAVAIL,
                       "%s has no default GID to take its MAC address from; is its interface in "
                       "another network namespace?",
                       nic->device.name);
    memcpy(device->mac, (uint8_t[]){gid[8] ^ 0x02, gid[9], gid[10], gid[13], gid[14], gid[15]},
           ETH_ALEN);
    device->base.limits.mtu = interface_mtu(first.ndev_ifindex);
    /* No ConnectX-3 takes more, but the emulator names the loopback interface, which does. */
    if (device->base.limits.mtu > INT16_MAX)
        device->base.limits.mtu = JUMBO_MTU;

    memcpy(&chosen, &nic->port.gid.gid, sizeof(chosen));
    if (IN6_IS_ADDR_V4MAPPED(&chosen) && nic->port.gid.ndev_ifindex == first.ndev_ifindex)
        device->ip = chosen.s6_addr32[3];
    return 0;
}

/* Creates a raw packet QP, so that a missing CAP_NET_RAW is reported when the device opens. */
static int try_raw_qp(struct tw_mlx4_device *device, struct tw_error *error)
{
    struct tw_mlx4_context *context = device->open_context(device, error);
    const struct ibv_qp_cap smallest = {.max_send_wr = 1, .max_send_sge = 1};
    struct tw_mlx4_cq cq;
    struct tw_mlx4_sq sq;
    int result = -1;

    if (!context)
        return -1;
    if (context->ops->create_cq(context, 2, &cq, error) == 0) {
        result = context->ops->create_sq(context, &smallest, &cq, &sq, error);
        if (result == 0)
            context->ops->destroy_sq(context, &sq);
        context->ops->destroy_cq(context, &cq);
    }
    context->ops->close(context);
    return result;
}

static int init(struct tw_device *base, TW_UNUSED const struct tw_device_settings *settings,
                struct tw_error *error)
{
    struct tw_mlx4_verbs_device *device = device_of(base);
    const struct tw_verbs_nic *nic = tw_verbs_nic_of(base);
    struct ibv_device_attr_ex attr;

    if (tw_verbs_failed(ibv_query_device_ex(nic->context, NULL, &attr)))
        return tw_fail_errno(error, "cannot query %s", base->name);
    base->capabilities.sends_wait_for_receiver = true;
    device->base.open_context = tw_mlx4_verbs_open_context;
    device->base.limits = (struct tw_mlx4_limits){
        .max_queues = attr.rss_caps.max_rwq_indirection_table_size,
        .max_wqes = nic->attr.max_qp_wr,
        .hash_fields = attr.rss_caps.rx_hash_fields_mask,
    };
    if (check_abi(nic, error) || check_caps(nic, &attr, error) ||
        find_addresses(device, nic, error) || try_raw_qp(&device->base, error))
        return -1;
    return tw_mlx4_keys_init(&device->base, error);
}

static void describe(struct tw_device *base, FILE *out)
{
    tw_mlx4_limits_describe(&device_of(base)->base.limits, out);
}

const struct tw_verbs_family tw_mlx4_verbs_family = {
    .family = TW_FAMILY_MLX4,
    .device_size = sizeof(struct tw_mlx4_verbs_device),
    .claims = claims,
    .init = init,
    .describe = describe,
};
