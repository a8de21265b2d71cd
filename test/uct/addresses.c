/* SPDX-License-Identifier: BSD-3-Clause */
/* Which peers are left to other transports, and that each refusal names its cause. */

#include "cases.h"
#include "uct/address.h"

/* The peer's address with one byte changed. */
static void require_refused(struct tw_node *node, size_t offset, uint8_t change, bool reachable)
{
    struct tw_node_address address = node->peer_address;
    uct_ep_h ep;

    address.device[offset] ^= change;
    tw_require(uct_iface_is_reachable(node->uct.iface, (const uct_device_addr_t *)address.device,
                                      (const uct_iface_addr_t *)address.iface) == reachable);
    tw_require_status(tw_node_connect(node, &address, &ep), UCS_ERR_UNREACHABLE);
}

static void other_wire_version(struct tw_node *node)
{
    require_refused(node, offsetof(struct tw_device_address, wire_version), 0x80, true);
}

static void other_family(struct tw_node *node)
{
    uint8_t change = node->device->family == TW_FAMILY_MLX5 ? TW_FAMILY_MLX5 ^ TW_FAMILY_HNS
                                                            : node->device->family ^ TW_FAMILY_MLX5;

    require_refused(node, offsetof(struct tw_device_address, family), change, true);
}

static void unknown_family(struct tw_node *node)
{
    require_refused(node, offsetof(struct tw_device_address, family), 0x80, true);
}

static void hardware_peer(struct tw_node *node)
{
    require_refused(node, offsetof(struct tw_device_address, is_host_local), 1, true);
}

static void other_user(struct tw_node *node)
{
    require_refused(node, offsetof(struct tw_device_address, user), 1, false);
}

static void other_namespace(struct tw_node *node)
{
    require_refused(node, offsetof(struct tw_device_address, namespaces), 1, false);
}

static void other_host(struct tw_node *node)
{
    require_refused(node, offsetof(struct tw_device_address, host), 1, false);
}

static void no_address(struct tw_node *node)
{
    const uct_ep_params_t params = {.field_mask = UCT_EP_PARAM_FIELD_IFACE,
                                    .iface = node->uct.iface};
    uct_ep_h ep;

    tw_require_status(uct_ep_create(&params, &ep), UCS_ERR_INVALID_PARAM);
}

const struct tw_case tw_address_cases[] = {
    TW_CASE_PRINTING(other_wire_version, "wire version"),
    TW_CASE_PRINTING(other_family, "to one family"),
    TW_CASE_PRINTING(unknown_family, "software unknown device"),
    TW_CASE_PRINTING(hardware_peer, "the peer uses a hardware"),
    TW_CASE_PRINTING(other_user, "of one user"),
    TW_CASE_PRINTING(other_namespace, "another IPC or network namespace"),
    TW_CASE_PRINTING(other_host, "another host"),
    TW_CASE_PRINTING(no_address, "needs the peer's"),
    {.trial = {0}},
};
