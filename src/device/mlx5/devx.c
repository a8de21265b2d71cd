/* SPDX-License-Identifier: BSD-3-Clause */
/* Issues DEVX commands, and registers the memory of their queues. */

#include "device/mlx5/devx.h"

static const char *action_of(enum tw_mlx5_command command)
{
    switch (command) {
    case TW_MLX5_CREATE_XRQ:
        return "create a tag-matching SRQ";
    case TW_MLX5_SET_XRQ_DC_PARAMS_ENTRY:
        return "set the DC parameters of a tag-matching SRQ";
    case TW_MLX5_CREATE_DCT:
        return "create a DC target";
    case TW_MLX5_CREATE_QP:
        return "create a command queue";
    case TW_MLX5_RST2INIT_QP:
        return "move a send queue to INIT";
    case TW_MLX5_INIT2RTR_QP:
        return "move a send queue to RTR";
    case TW_MLX5_RTR2RTS_QP:
        return "move a send queue to RTS";
    case TW_MLX5_2RST_QP:
        return "move a send queue to RESET";
    case TW_MLX5_QUERY_LAG:
    case TW_MLX5_QUERY_HCA_CAP:
        break;
    }
    return "query the capabilities";
}

bool tw_mlx5_devx_is_missing(int code)
{
    return code == EPROTONOSUPPORT || code == EOPNOTSUPP || code == ENOTTY || code == EINVAL ||
           code == EPERM || code == EACCES;
}

int tw_mlx5_devx_fail(const struct tw_verbs_nic *nic, enum tw_mlx5_command command,
                      const __be32 *answer, struct tw_error *error)
{
    const unsigned status = tw_mlx5_field_get(answer, TW_MLX5_STATUS);

    const bool is_refusal = status != 0 || tw_mlx5_devx_is_missing(errno);

    if (status == 0)
        tw_error_set_errno(error, "cannot %s on %s", action_of(command), nic->device.name);
    else
        tw_error_set(error, EIO, "cannot %s on %s: the firmware answered status %#x, syndrome %#x",
                     action_of(command), nic->device.name, status,
                     tw_mlx5_field_get(answer, TW_MLX5_SYNDROME));
    if (is_refusal)
        error->code = TW_MLX5_REFUSED;
    return -1;
}

int tw_mlx5_devx_create(const struct tw_verbs_nic *nic, struct tw_mlx5_devx_object *object,
                        enum tw_mlx5_command command, __be32 *mailbox, size_t size,
                        struct tw_error *error)
{
    __be32 answer[TW_MLX5_SHORT_WORDS] = {0};

    tw_mlx5_field_set(mailbox, TW_MLX5_OPCODE, command);
    object->handle = mlx5dv_devx_obj_create(nic->context, mailbox, size, answer, sizeof(answer));
    if (!object->handle)
        return tw_mlx5_devx_fail(nic, command, answer, error);
    object->number = tw_mlx5_field_get(answer, TW_MLX5_NUMBER);
    return 0;
}

int tw_mlx5_devx_modify(const struct tw_verbs_nic *nic, const struct tw_mlx5_devx_object *object,
                        enum tw_mlx5_command command, __be32 *mailbox, size_t size,
                        struct tw_error *error)
{
    __be32 answer[TW_MLX5_SHORT_WORDS] = {0};

    tw_mlx5_field_set(mailbox, TW_MLX5_OPCODE, command);
    tw_mlx5_field_set(mailbox, TW_MLX5_NUMBER, object->number);
    if (tw_verbs_failed(
            object->qp
                ? mlx5dv_devx_qp_modify(object->qp, mailbox, size, answer, sizeof(answer))
                : mlx5dv_devx_obj_modify(object->handle, mailbox, size, answer, sizeof(answer))))
        return tw_mlx5_devx_fail(nic, command, answer, error);
    return 0;
}

void tw_mlx5_devx_destroy(struct tw_mlx5_devx_object *object)
{
    if (object->handle)
        mlx5dv_devx_obj_destroy(object->handle);
}

int tw_mlx5_devx_memory_init(const struct tw_verbs_nic *nic, struct tw_mlx5_devx_memory *memory,
                             size_t ring_size, struct tw_error *error)
{
    const size_t size = ring_size + TW_CACHE_LINE;

    memory->ring_size = ring_size;
    memory->ring = tw_verbs_ring_alloc(&nic->locality, size);
    /* The NIC only reads it, but pinning an untouched page to read would pin the zero page. */
    if (memory->ring)
        memory->umem =
            mlx5dv_devx_umem_reg(nic->context, memory->ring, size, IBV_ACCESS_LOCAL_WRITE);
    if (!memory->umem)
        return tw_fail_pinning(error, "cannot register a ring of %zu bytes with %s", ring_size,
                               nic->device.name);
    return 0;
}

void tw_mlx5_devx_memory_cleanup(struct tw_mlx5_devx_memory *memory)
{
    if (memory->umem)
        mlx5dv_devx_umem_dereg(memory->umem);
    tw_verbs_ring_free(memory->ring, memory->ring_size + TW_CACHE_LINE);
}

uint32_t tw_mlx5_devx_pd_number(const struct tw_verbs_nic *nic)
{
    struct mlx5dv_pd exposed = {0};

    mlx5dv_init_obj(&(struct mlx5dv_obj){.pd = {nic->pd, &exposed}}, MLX5DV_OBJ_PD);
    return exposed.pdn;
}
