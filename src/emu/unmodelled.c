/* SPDX-License-Identifier: BSD-3-Clause */
/* Names what a request asks for, where the emulator has no handler for it. */
#include "emu/device.h"

#include <rdma/mlx5_user_ioctl_cmds.h>

#define VERB(name)    IB_USER_VERBS_CMD_##name
#define EX_VERB(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)

struct name {
    uint32_t number;
    const char *text;
};

static const struct name verbs[] = {
    {VERB(REREG_MR), "re-registration"},
    {VERB(ALLOC_MW), "a memory window"},
    {VERB(RESIZE_CQ), "resizing a CQ"},
    {VERB(ATTACH_MCAST), "multicast"},
    {VERB(OPEN_XRCD), "XRC"},
    {EX_VERB(MODIFY_CQ), "CQ moderation"},
    {EX_VERB(CREATE_FLOW), "flow steering"},
    {EX_VERB(CREATE_WQ), "a WQ"},
    {EX_VERB(CREATE_RWQ_IND_TBL), "RSS"},
    {0},
};

/* The objects whose methods libibverbs cannot send as commands instead. */
static const struct name objects[] = {
    {UVERBS_OBJECT_DM, "device memory"},
    {UVERBS_OBJECT_COUNTERS, "a set of counters"},
    {UVERBS_OBJECT_FLOW_ACTION, "a flow action"},
    {MLX5_IB_OBJECT_FLOW_MATCHER, "a flow matcher"},
    {MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD, "an asynchronous DEVX command"},
    {MLX5_IB_OBJECT_VAR, "a virtio access region"},
    {MLX5_IB_OBJECT_PP, "packet pacing"},
    {0},
};

static const struct name region_methods[] = {
    {UVERBS_METHOD_ADVISE_MR, "on-demand paging"},
    {UVERBS_METHOD_QUERY_MR, "importing a memory region"},
    {UVERBS_METHOD_REG_DMABUF_MR, "dma-buf"},
    {0},
};

static const char *find(const struct name *names, uint32_t number)
{
    while (names->text && names->number != number)
        names++;
    return names->text;
}

int tw_emu_refuse_verb(uint32_t number)
{
    const char *name = find(verbs, number);

    return name ? tw_emu_refuse(EOPNOTSUPP, "%s is not modelled", name)
                : tw_emu_refuse(EOPNOTSUPP, "command %#x is not modelled", number);
}

int tw_emu_refuse_method(uint16_t object, uint16_t method)
{
    const char *name =
        object == UVERBS_OBJECT_MR ? find(region_methods, method) : find(objects, object);

    if (object == UVERBS_OBJECT_DEVICE && method == MLX5_IB_METHOD_QUERY_PORT)
        name = "the embedded switch";
    if (name)
        tw_emu_explain("%s is not modelled", name);
    else if ((object | method) & UVERBS_ID_NS_MASK)
        tw_emu_explain("the driver's method %#x of object %#x is not modelled", method, object);
    /* For the rest, this answer makes libibverbs send the same request as a command. */
    return EPROTONOSUPPORT;
}

const char *tw_emu_qp_objection(unsigned type)
{
    static const struct name objections[] = {
        {IBV_QPT_RC, "RC QPs are not modelled"},
        {IBV_QPT_UC, "UC QPs are not modelled"},
        {IBV_QPT_UD, "UD QPs are not modelled"},
        {IBV_QPT_RAW_PACKET, "raw packet QPs are not modelled"},
        {IBV_QPT_XRC_SEND, "XRC is not modelled"},
        {IBV_QPT_XRC_RECV, "XRC is not modelled"},
        {0},
    };

    return find(objections, type) ?: "that type of QP is not modelled";
}
