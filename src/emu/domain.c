/* SPDX-License-Identifier: BSD-3-Clause */
/* Protection domains, memory regions and address handles. */
#include "emu/device.h"

#define MR_ACCESS                                                                                  \
    (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |                   \
     IBV_ACCESS_REMOTE_ATOMIC)
#define MR_HINTS (IBV_ACCESS_MW_BIND | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE)

struct tw_emu_mr {
    struct tw_emu_object object;
    uint32_t key;
};

static int alloc_pd(struct tw_emu_command *command)
{
    struct ib_uverbs_alloc_pd_resp *response = command->out;
    struct tw_emu_object *pd = tw_emu_object_create(command->context, TW_EMU_PD, sizeof(*pd));

    if (!pd)
        return ENOMEM;
    response->pd_handle = pd->handle;
    /* Every driver answers with the PD's number. */
    tw_emu_driver_reply(command, &pd->handle, sizeof(pd->handle));
    return 0;
}

/* These requests are a handle and nothing else. */
static int destroy_by_handle(struct tw_emu_command *command, enum tw_emu_type type)
{
    return tw_emu_handle_destroy(command->context, type, *(const uint32_t *)command->in);
}

static int dealloc_pd(struct tw_emu_command *command)
{
    return destroy_by_handle(command, TW_EMU_PD);
}

int tw_emu_access_check(uint32_t access)
{
    if (access & IBV_ACCESS_ON_DEMAND)
        return tw_emu_refuse(EOPNOTSUPP, "on-demand paging is not modelled");
    if (access & ~(MR_ACCESS | MR_HINTS))
        return tw_emu_refuse(EINVAL, "access flags %#x", access);
    if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
        !(access & IBV_ACCESS_LOCAL_WRITE))
        return tw_emu_refuse(EINVAL, "remote writes and atomics need local write access");
    return 0;
}

static void mr_release(struct tw_emu_object *object)
{
    sn_memory_deregister(&tw_emu.memory, ((struct tw_emu_mr *)object)->key);
}

static int mr_set_up(struct tw_emu_mr *mr, const struct ib_uverbs_reg_mr *request)
{
    const uint32_t access = request->access_flags;
    struct tw_error error;
    int status = tw_emu_access_check(access);

    if (status)
        return status;
    if (!tw_emu_object_hold(&mr->object, TW_EMU_PD, request->pd_handle))
        return tw_emu_refuse(EINVAL, "no such PD");
    if (tw_emu_has_quirk(TW_EMU_RELAXED_ORDER_ONLY) && !(access & IBV_ACCESS_RELAXED_ORDERING))
        return tw_emu_refuse(EOPNOTSUPP, "this NIC has only relaxed-order keys");
    if (tw_emu_has_quirk(TW_EMU_NO_COPY_ON_FORK) && tw_emu_memory_is_inherited(request->start))
        return tw_emu_refuse(EINVAL, "a fork would take these pages from under the NIC");
    if (request->hca_va != request->start)
        return tw_emu_refuse(EOPNOTSUPP, "an IOVA other than the address is not modelled");
    status = tw_emu_object_pin(&mr->object, request->start, request->length,
                               access & IBV_ACCESS_LOCAL_WRITE);
    if (status)
        return status;
    mr->key = sn_memory_register(&tw_emu.memory, request->pd_handle, request->start,
                                 request->length, access & MR_ACCESS, &error);
    if (!mr->key)
        return tw_emu_refuse_for(&error);
    mr->object.release = mr_release;
    return 0;
}

static int reg_mr(struct tw_emu_command *command)
{
    struct ib_uverbs_reg_mr_resp *response = command->out;
    struct tw_emu_mr *mr = tw_emu_object_create(command->context, TW_EMU_MR, sizeof(*mr));

    if (!mr)
        return ENOMEM;

    const int status = mr_set_up(mr, command->in);

    response->mr_handle = mr->object.handle;
    response->lkey = mr->key;
    response->rkey = mr->key;
    return tw_emu_object_commit(&mr->object, status);
}

static int dereg_mr(struct tw_emu_command *command)
{
    return destroy_by_handle(command, TW_EMU_MR);
}

int tw_emu_address_check(uint8_t port, bool is_global, uint8_t gid_index)
{
    if (port != TW_EMU_PORT || (is_global && gid_index != 0))
        return tw_emu_refuse(EINVAL, "there is no GID %u on port %u", gid_index, port);
    if (!is_global && tw_emu_port_is_ethernet())
        return tw_emu_refuse(EINVAL, "an address on Ethernet needs a GRH");
    return 0;
}

static int create_ah(struct tw_emu_command *command)
{
    const struct ib_uverbs_create_ah *request = command->in;
    const struct ib_uverbs_ah_attr *address = &request->attr;
    struct ib_uverbs_create_ah_resp *response = command->out;

    if (!tw_emu.family->create_ah)
        return tw_emu_refuse(EOPNOTSUPP, "address handles are not modelled");

    int status =
        tw_emu_address_check(address->port_num, address->is_global, address->grh.sgid_index);

    if (status)
        return status;

    struct tw_emu_object *ah = tw_emu_object_create(command->context, TW_EMU_AH, sizeof(*ah));

    if (!ah)
        return ENOMEM;
    response->ah_handle = ah->handle;
    status = tw_emu_object_hold(ah, TW_EMU_PD, request->pd_handle)
                 ? tw_emu.family->create_ah(command, address)
                 : tw_emu_refuse(EINVAL, "no such PD");
    return tw_emu_object_commit(ah, status);
}

static int destroy_ah(struct tw_emu_command *command)
{
    return destroy_by_handle(command, TW_EMU_AH);
}

const struct tw_emu_verb tw_emu_domain_verbs[] = {
    {TW_EMU_VERB(ALLOC_PD), sizeof(struct ib_uverbs_alloc_pd),
     sizeof(struct ib_uverbs_alloc_pd_resp), alloc_pd, false},
    {TW_EMU_VERB(DEALLOC_PD), sizeof(struct ib_uverbs_dealloc_pd), 0, dealloc_pd, true},
    {TW_EMU_VERB(REG_MR), sizeof(struct ib_uverbs_reg_mr), sizeof(struct ib_uverbs_reg_mr_resp),
     reg_mr, false},
    {TW_EMU_VERB(DEREG_MR), sizeof(struct ib_uverbs_dereg_mr), 0, dereg_mr, true},
    {TW_EMU_VERB(CREATE_AH), sizeof(struct ib_uverbs_create_ah),
     sizeof(struct ib_uverbs_create_ah_resp), create_ah, false},
    {TW_EMU_VERB(DESTROY_AH), sizeof(struct ib_uverbs_destroy_ah), 0, destroy_ah, true},
    {0},
};
