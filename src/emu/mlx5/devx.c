/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernel's part in DEVX: user memory, and which firmware command may come by which method. */
#include "emu/mlx5/firmware.h"

#include <rdma/mlx5_user_ioctl_cmds.h>
#include <string.h>

enum tw_emu_devx_method {
    TW_EMU_GENERAL,
    TW_EMU_CREATE,
    TW_EMU_MODIFY,
    TW_EMU_QUERY
};

#define MB_COMMAND(name) MB_##name, #name

static const struct tw_emu_firmware_command {
    uint16_t opcode;
    const char *name;
    enum tw_emu_devx_method method;
    enum tw_emu_type type;
    size_t in_size;
    size_t out_size;
    int (*execute)(struct tw_emu_mailbox *mailbox);
} firmware_commands[] = {
    {MB_COMMAND(QUERY_HCA_CAP), TW_EMU_GENERAL, 0, 0, MB_CAP_SIZE, tw_emu_devx_query_caps},
    {MB_COMMAND(QUERY_LAG), TW_EMU_GENERAL, 0, 0, 0, tw_emu_devx_query_lag},
    {MB_COMMAND(CREATE_CQ), TW_EMU_CREATE, TW_EMU_CQ, MB_CREATE_CQ_SIZE, 0, tw_emu_devx_create_cq},
    {MB_COMMAND(CREATE_RMP), TW_EMU_CREATE, TW_EMU_SRQ, MB_CREATE_RMP_SIZE, 0,
     tw_emu_devx_create_rmp},
    {MB_COMMAND(CREATE_XRQ), TW_EMU_CREATE, TW_EMU_SRQ, MB_CREATE_XRQ_SIZE, 0,
     tw_emu_devx_create_xrq},
    {MB_COMMAND(SET_XRQ_DC_PARAMS_ENTRY), TW_EMU_MODIFY, TW_EMU_SRQ, MB_DC_PARAMS_SIZE, 0,
     tw_emu_devx_set_dc_parameters},
    {MB_COMMAND(CREATE_QP), TW_EMU_CREATE, TW_EMU_QP, MB_QP_SIZE, 0, tw_emu_devx_create_qp},
    {MB_COMMAND(RST2INIT_QP), TW_EMU_MODIFY, TW_EMU_QP, MB_QP_SIZE, 0, tw_emu_devx_modify_qp},
    {MB_COMMAND(INIT2INIT_QP), TW_EMU_MODIFY, TW_EMU_QP, MB_QP_SIZE, 0, tw_emu_devx_modify_qp},
    {MB_COMMAND(INIT2RTR_QP), TW_EMU_MODIFY, TW_EMU_QP, MB_QP_SIZE, 0, tw_emu_devx_modify_qp},
    {MB_COMMAND(RTR2RTS_QP), TW_EMU_MODIFY, TW_EMU_QP, MB_QP_SIZE, 0, tw_emu_devx_modify_qp},
    {MB_COMMAND(RTS2RTS_QP), TW_EMU_MODIFY, TW_EMU_QP, MB_QP_SIZE, 0, tw_emu_devx_modify_qp},
    {MB_COMMAND(2ERR_QP), TW_EMU_MODIFY, TW_EMU_QP, 0, 0, tw_emu_devx_modify_qp},
    {MB_COMMAND(2RST_QP), TW_EMU_MODIFY, TW_EMU_QP, 0, 0, tw_emu_devx_modify_qp},
    {MB_COMMAND(QUERY_QP), TW_EMU_QUERY, TW_EMU_QP, 0, MB_QP_SIZE, tw_emu_devx_query_qp},
    {MB_COMMAND(CREATE_DCT), TW_EMU_CREATE, TW_EMU_QP, MB_CREATE_DCT_SIZE, 0,
     tw_emu_devx_create_dct},
    {MB_COMMAND(DRAIN_DCT), TW_EMU_MODIFY, TW_EMU_QP, 0, 0, tw_emu_devx_drain_dct},
};

int tw_emu_devx_check(const struct tw_emu_call *call)
{
    if (!tw_emu_has(TW_EMU_DEVX))
        return tw_emu_refuse(EPROTONOSUPPORT, "DEVX has been taken away");
    if (!((const struct tw_emu_mlx5_context *)call->context)->has_devx)
        return tw_emu_refuse(EINVAL, "the context was opened without DEVX");
    return 0;
}

struct tw_emu_object *tw_emu_devx_find(const struct tw_emu_call *call, uint16_t attribute)
{
    struct tw_emu_object *object = NULL;

    for (enum tw_emu_type type = TW_EMU_CQ; type <= TW_EMU_QP && !object; type++)
        object = tw_emu_object_find(call->context, type, tw_emu_call_value(call, attribute));
    return object;
}

void *tw_emu_devx_hold_memory(const struct tw_emu_mailbox *mailbox, uint64_t umem_id,
                              uint64_t offset, size_t size)
{
    const struct tw_emu_umem *umem = tw_emu_object_hold(mailbox->object, TW_EMU_UMEM, umem_id);

    if (!umem || offset > umem->length || size > umem->length - offset ||
        (umem->address + offset) % (size < MLX5_SEND_WQE_BB ? sizeof(__be32) : MLX5_SEND_WQE_BB))
        return NULL;
    return tw_emu_pointer(umem->address + offset);
}

static uint32_t number_of(const struct tw_emu_object *object)
{
    return object->type == TW_EMU_QP ? ((const struct tw_emu_qp *)object)->number : object->handle;
}

static const struct tw_emu_firmware_command *command_find(enum tw_emu_devx_method method,
                                                          uint16_t opcode)
{
    for (size_t i = 0; i < TW_COUNT(firmware_commands); i++) {
        if (firmware_commands[i].opcode == opcode && firmware_commands[i].method == method)
            return &firmware_commands[i];
    }
    return NULL;
}

static int create(const struct tw_emu_call *call, const struct tw_emu_firmware_command *command,
                  struct tw_emu_mailbox *mailbox)
{
    const size_t size = command->type == TW_EMU_CQ    ? tw_emu_mlx5.cq_size
                        : command->type == TW_EMU_SRQ ? tw_emu_mlx5.srq_size
                                                      : tw_emu_mlx5.qp_size;

    mailbox->object = tw_emu_object_create(call->context, command->type, size);
    if (!mailbox->object)
        return ENOMEM;

    const int status = tw_emu_object_commit(mailbox->object, command->execute(mailbox));

    if (status)
        return status;
    mailbox->object->is_devx = true;
    tw_emu_field_set(mailbox->out, MB_NUMBER, number_of(mailbox->object));
    tw_emu_call_reply_handle(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, mailbox->object->handle);
    return 0;
}

static int command_execute(const struct tw_emu_call *call,
                           const struct tw_emu_firmware_command *command,
                           struct tw_emu_mailbox *mailbox)
{
    if (command->method == TW_EMU_CREATE)
        return create(call, command, mailbox);
    if (command->method != TW_EMU_GENERAL) {
        mailbox->object = tw_emu_devx_find(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE);
        if (!mailbox->object || mailbox->object->type != command->type ||
            number_of(mailbox->object) != tw_emu_get(mailbox, MB_NUMBER))
            return tw_emu_refuse(EINVAL, "the command names another object than its handle");
    }
    return command->execute(mailbox);
}

/* Every method has its response's attribute right after its request's. */
static int execute(const struct tw_emu_call *call, enum tw_emu_devx_method method, uint16_t in_id)
{
    size_t in_size, out_size;
    struct tw_emu_mailbox mailbox = {.in = tw_emu_call_input(call, in_id, &in_size),
                                     .out = tw_emu_call_output(call, in_id + 1, &out_size)};
    int status = tw_emu_devx_check(call);

    if (status)
        return status;
    if (in_size < MB_HEADER_SIZE || out_size < MB_HEADER_SIZE)
        return tw_emu_refuse(EINVAL, "a mailbox is shorter than its header");

    const uint16_t opcode = tw_emu_get(&mailbox, MB_OPCODE);
    const struct tw_emu_firmware_command *command = command_find(method, opcode);

    if (opcode == MB_CREATE_MKEY)
        return tw_emu_refuse(EOPNOTSUPP, "memory keys from DEVX, as for UMR, are not modelled");
    if (!command)
        return tw_emu_refuse(EOPNOTSUPP, "firmware command %#x is not modelled here", opcode);
    tw_emu.command_name = command->name;
    memset(mailbox.out, 0, out_size);
    if (opcode == tw_emu.settings.refuse) {
        tw_emu_field_set(mailbox.out, MB_SYNDROME, opcode);
        return tw_emu_reject(&mailbox, MB_STATUS_BAD_PARAMETER, "--refuse names this command");
    }
    if (in_size < command->in_size)
        return tw_emu_reject(&mailbox, MB_STATUS_BAD_INPUT_LENGTH, "the request is too short");
    if (out_size < command->out_size)
        return tw_emu_reject(&mailbox, MB_STATUS_BAD_OUTPUT_LENGTH, "no room for the response");

    status = command_execute(call, command, &mailbox);
    if (!status)
        tw_emu_record(command->type == TW_EMU_QP ? tw_emu_mlx5_qp_kind((void *)mailbox.object)
                                                 : "firmware",
                      command->name, &(struct iovec){(void *)mailbox.in, in_size}, 1);
    if (method == TW_EMU_CREATE && status && status != EREMOTEIO) { /* the NIC's own checks */
        tw_emu_field_set(mailbox.out, MB_STATUS,
                         status == ENOMEM ? MB_STATUS_EXCEEDS_LIMIT : MB_STATUS_BAD_PARAMETER);
        return EREMOTEIO;
    }
    return status;
}

static int general(struct tw_emu_call *call)
{
    return execute(call, TW_EMU_GENERAL, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN);
}

static int object_create(struct tw_emu_call *call)
{
    return execute(call, TW_EMU_CREATE, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN);
}

static int object_modify(struct tw_emu_call *call)
{
    return execute(call, TW_EMU_MODIFY, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN);
}

static int object_query(struct tw_emu_call *call)
{
    return execute(call, TW_EMU_QUERY, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN);
}

static int object_destroy(struct tw_emu_call *call)
{
    struct tw_emu_object *object = tw_emu_devx_find(call, MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE);

    if (!object || !object->is_devx)
        return tw_emu_refuse(EINVAL, "no such DEVX object");
    return tw_emu_object_destroy(object);
}

static int query_eqn(struct tw_emu_call *call)
{
    const uint32_t number = TW_EMU_MLX5_EQN;

    if (tw_emu_call_value(call, MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC) != 0)
        return tw_emu_refuse(ENOENT, "there is one completion vector");
    tw_emu_call_reply(call, MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, &number, sizeof(number));
    return tw_emu_devx_check(call);
}

static int register_umem(struct tw_emu_call *call)
{
    int status = tw_emu_devx_check(call);

    if (!status)
        status = tw_emu_access_check(tw_emu_call_value(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS));
    if (status)
        return status;
    if (tw_emu_call_has(call, MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD))
        return tw_emu_refuse(EOPNOTSUPP, "dma-buf is not modelled");

    struct tw_emu_umem *umem = tw_emu_object_create(call->context, TW_EMU_UMEM, sizeof(*umem));

    if (!umem)
        return ENOMEM;
    umem->address = tw_emu_call_value(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR);
    umem->length = tw_emu_call_value(call, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
    tw_emu_call_reply_handle(call, MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, umem->object.handle);
    tw_emu_call_reply(call, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, &umem->object.handle,
                      sizeof(umem->object.handle));
    return tw_emu_object_commit(
        &umem->object, tw_emu_object_pin(&umem->object, umem->address, umem->length, true));
}

static int deregister_umem(struct tw_emu_call *call)
{

    return tw_emu_handle_destroy(call->context, TW_EMU_UMEM,
                                 tw_emu_call_value(call, MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE));
}

#define METHOD(object, name) MLX5_IB_OBJECT_##object, MLX5_IB_METHOD_##name, #name

const struct tw_emu_method tw_emu_mlx5_methods[] = {
    {METHOD(UAR, UAR_OBJ_ALLOC), tw_emu_mlx5_alloc_uar, false},
    {METHOD(UAR, UAR_OBJ_DESTROY), tw_emu_mlx5_free_uar, true},
    {METHOD(DEVX, DEVX_OTHER), general, false},
    {METHOD(DEVX, DEVX_QUERY_EQN), query_eqn, false},
    {METHOD(DEVX, DEVX_SUBSCRIBE_EVENT), tw_emu_mlx5_subscribe, false},
    {METHOD(DEVX_OBJ, DEVX_OBJ_CREATE), object_create, false},
    {METHOD(DEVX_OBJ, DEVX_OBJ_MODIFY), object_modify, false},
    {METHOD(DEVX_OBJ, DEVX_OBJ_QUERY), object_query, false},
    {METHOD(DEVX_OBJ, DEVX_OBJ_DESTROY), object_destroy, true},
    {METHOD(DEVX_UMEM, DEVX_UMEM_REG), register_umem, false},
    {METHOD(DEVX_UMEM, DEVX_UMEM_DEREG), deregister_umem, true},
    {METHOD(DEVX_ASYNC_EVENT_FD, DEVX_ASYNC_EVENT_FD_ALLOC), tw_emu_mlx5_create_event_channel,
     false},
    {0},
};
