/* SPDX-License-Identifier: BSD-3-Clause */
/* The mlx5 family among verbs NICs: what this ConnectX can do, and why not. */

#include "device/mlx5/devx.h"

#include <string.h>

static struct tw_mlx5_verbs_device *device_of(struct tw_device *device)
{
    return tw_container_of(device, struct tw_mlx5_verbs_device, base.base);
}

static bool claims(struct ibv_device *device, const struct ibv_device_attr *attr TW_UNUSED)
{
    return mlx5dv_is_supported(device);
}

/* Verbs has no capability for DC: making an initiator is the only way to find out. */
static int try_initiator(struct tw_mlx5_device *device, struct tw_error *error)
{
    struct tw_mlx5_context *context = device->open_context(device, 0, error);
    const unsigned depth = 16;
    struct tw_mlx5_cq cq;
    struct tw_mlx5_sq sq;
    int result = -1;

    if (!context)
        return -1;
    if (context->ops->create_cq(context, depth, &cq, error) == 0) {
        result = context->ops->create_initiator(context, depth, &cq, &sq, error);
        if (result == 0)
            context->ops->destroy_sq(context, &sq);
        context->ops->destroy_cq(context, &cq);
    }
    context->ops->close(context);
    return result;
}

/* Fails with errno set. */
static int query_caps(struct tw_verbs_nic *nic, unsigned op_mod, __be32 caps[TW_MLX5_CAPS_WORDS])
{
    __be32 query[TW_MLX5_SHORT_WORDS] = {0};
    const size_t size = TW_MLX5_CAPS_WORDS * sizeof(*caps);

    memset(caps, 0, size);
    tw_mlx5_field_set(query, TW_MLX5_OPCODE, TW_MLX5_QUERY_HCA_CAP);
    tw_mlx5_field_set(query, TW_MLX5_OP_MOD, op_mod);
    return -tw_verbs_failed(
        mlx5dv_devx_general_cmd(nic->context, query, sizeof(query), caps, size));
}

/* Firmware that does not know the question has no bonds. */
static bool is_bonded(const struct tw_verbs_nic *nic)
{
    __be32 query[TW_MLX5_SHORT_WORDS] = {0}, answer[TW_MLX5_SHORT_WORDS] = {0};

    tw_mlx5_field_set(query, TW_MLX5_OPCODE, TW_MLX5_QUERY_LAG);
    return mlx5dv_devx_general_cmd(nic->context, query, sizeof(query), answer, sizeof(answer)) ==
               0 &&
           tw_mlx5_field_get(answer, TW_MLX5_LAG_STATE) != 0;
}

static int find_atomics(struct tw_mlx5_verbs_device *device, struct tw_error *error)
{
    struct tw_verbs_nic *nic = tw_verbs_nic_of(&device->base.base);
    const unsigned sizes = sizeof(uint32_t) | sizeof(uint64_t);
    __be32 caps[TW_MLX5_CAPS_WORDS];

    if (query_caps(nic, TW_MLX5_OP_MOD_ATOMIC_CAPS, caps))
        return tw_mlx5_devx_fail(nic, TW_MLX5_QUERY_HCA_CAP, caps, error);
    device->has_atomics = tw_mlx5_field_get(caps, TW_MLX5_ATOMIC_HOST_ORDER) &&
                          (tw_mlx5_field_get(caps, TW_MLX5_ATOMIC_OPERATIONS) &
                           TW_MLX5_ATOMICS_ALL) == TW_MLX5_ATOMICS_ALL &&
                          (tw_mlx5_field_get(caps, TW_MLX5_ATOMIC_SIZES_DC) & sizes) == sizes;
    return 0;
}

static int take_caps(struct tw_mlx5_verbs_device *device, const __be32 *caps,
                     struct tw_error *error)
{
    if (!tw_mlx5_field_get(caps, TW_MLX5_CAP_DCT))
        return tw_fail(error, EOPNOTSUPP, "%s has no DC transport", device->base.base.name);
    if (tw_mlx5_field_get(caps, TW_MLX5_CAP_RELAXED_ORDER_ONLY))
        return tw_fail(error, EPROTO,
                       "%s has only relaxed-order memory keys, which Tagwire does not support",
                       device->base.base.name);
    if (!tw_mlx5_field_get(caps, TW_MLX5_CAP_LAG_DCT) &&
        is_bonded(tw_verbs_nic_of(&device->base.base)))
        return tw_fail(error, EPROTO, "%s is a bond, on which this firmware has no DC",
                       device->base.base.name);
    device->max_reads = 1u << tw_min(tw_mlx5_field_get(caps, TW_MLX5_CAP_LOG_MAX_READS_DC), 7);
    device->has_compact_av = tw_mlx5_field_get(caps, TW_MLX5_CAP_COMPACT_AV);
    device->may_reorder = tw_mlx5_field_get(caps, TW_MLX5_CAP_OUT_OF_ORDER_RW_DC) ||
                          tw_mlx5_field_get(caps, TW_MLX5_CAP_OUT_OF_ORDER_ALL_DC);
    if (tw_mlx5_field_get(caps, TW_MLX5_CAP_BF))
        device->blueflame_half = (1u << tw_mlx5_field_get(caps, TW_MLX5_CAP_LOG_BF_REG_SIZE)) / 2;

    if (!tw_mlx5_field_get(caps, TW_MLX5_CAP_TAG_MATCHING))
        strcpy(device->why_no_tags, "the firmware has no tag matching");
    else if (!tw_mlx5_field_get(caps, TW_MLX5_CAP_RNDV_OFFLOAD_DC))
        strcpy(device->why_no_tags, "the firmware has no rendezvous offload on DC");
    else
        device->max_tags = (1u << tw_mlx5_field_get(caps, TW_MLX5_CAP_LOG_LIST_SIZE)) - 1;
    return tw_mlx5_field_get(caps, TW_MLX5_CAP_ATOMIC) ? find_atomics(device, error) : 0;
}

/* No capability tells. As in UCX, the models from Connect-IB to ConnectX-4 Lx have the first. */
static unsigned dc_version(uint32_t part)
{
    return part >= 4113 && part <= 4118 ? 1 : 2;
}

/* libmlx5 has asked for DEVX when it opened the device, and has gone on without if refused. */
static int init(struct tw_device *base, const struct tw_device_settings *settings TW_UNUSED,
                struct tw_error *error)
{
    struct tw_mlx5_verbs_device *device = device_of(base);
    struct tw_verbs_nic *nic = tw_verbs_nic_of(base);
    __be32 caps[TW_MLX5_CAPS_WORDS];

    base->capabilities.has_ucx_datagrams = true;
    device->base.open_context = tw_mlx5_verbs_open_context;
    base->fabric = tw_verbs_port_fabric(&nic->port, nic->context);
    base->fabric.dc_version = dc_version(nic->attr.vendor_part_id);
    device->max_reads = nic->attr.max_qp_init_rd_atom; /* unless DEVX tells the limit for DC */
    if (tw_verbs_port_require_address(&nic->port, base->name, error))
        return -1;
    if (query_caps(nic, TW_MLX5_OP_MOD_GENERAL_CAPS, caps) == 0)
        return take_caps(device, caps, error);
    if (!tw_mlx5_devx_is_missing(errno))
        return tw_mlx5_devx_fail(nic, TW_MLX5_QUERY_HCA_CAP, caps, error);
    snprintf(device->why_no_tags, sizeof(device->why_no_tags), "DEVX is not available (%s)",
             strerror(errno));
    return try_initiator(&device->base, error);
}

static void describe(struct tw_device *base, FILE *out)
{
    const struct tw_mlx5_verbs_device *device = device_of(base);

    if (device->max_tags > 0)
        fprintf(out, "  tag matching: by the NIC, %u tags, through DEVX\n", device->max_tags);
    else
        fprintf(out, "  tag matching: by the host, on a verbs DC target, because %s\n",
                device->why_no_tags);
    fprintf(out, "  atomics: %s\n", device->has_atomics ? "by the NIC" : "by UCP, in software");
}

const struct tw_verbs_family tw_mlx5_verbs_family = {
    .family = TW_FAMILY_MLX5,
    .device_size = sizeof(struct tw_mlx5_verbs_device),
    .claims = claims,
    .init = init,
    .describe = describe,
};
