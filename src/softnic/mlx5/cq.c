/* SPDX-License-Identifier: BSD-3-Clause */
/* mlx5 completion queues: creation, overrun and events. */

#include "softnic/mlx5/cqe.h"

#include <errno.h>

#define MAX_DEPTH (UINT32_C(1) << 22)

int sn_mlx5_cq_init(struct sn_mlx5_cq *cq, struct sn_mlx5 *nic, const struct sn_mlx5_cq_attr *attr,
                    struct tw_error *error)
{
    if (!tw_is_power_of_two(attr->depth) || attr->depth > MAX_DEPTH ||
        (attr->entry_size != 64 && attr->entry_size != 128))
        return tw_fail(error, EINVAL, "a CQ cannot have %u entries of %u bytes", attr->depth,
                       attr->entry_size);
    *cq = (struct sn_mlx5_cq){.attr = *attr, .nic = nic};
    return 0;
}

TW_NOINLINE bool sn_mlx5_cq_find_room(struct sn_mlx5_cq *cq)
{
    const uint32_t depth = cq->attr.depth;

    cq->room_until = cq->produced + tw_min(sn_mlx5_cq_room(cq), depth - cq->produced % depth);
    cq->owner_bit = htobe64(!!(cq->produced & depth));
    return cq->room_until != cq->produced;
}

/* Returns a place for the CQE where nobody will read it. */
TW_COLD struct mlx5_cqe64 *sn_mlx5_cq_overrun(struct sn_mlx5_cq *cq)
{
    sn_port_report_overrun(&cq->nic->port, &cq->overrun, cq->attr.owner);
    return (struct mlx5_cqe64 *)cq->discard + 1;
}

TW_COLD void sn_mlx5_cq_signal(struct sn_mlx5_cq *cq, bool solicited)
{
    if (cq->arming == SN_MLX5_ARMED || solicited) {
        cq->arming = SN_MLX5_UNARMED;
        sn_port_report(&cq->nic->port, SN_EVENT_COMPLETION, cq->attr.owner);
    }
}

uint8_t sn_mlx5_syndrome(enum sn_status status)
{
    static const uint8_t syndromes[] = {
        [SN_LOCAL_LENGTH] = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
        [SN_LOCAL_OPERATION] = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
        [SN_LOCAL_PROTECTION] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
        [SN_REMOTE_INVALID] = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR,
        [SN_REMOTE_ACCESS] = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR,
        [SN_REMOTE_OPERATION] = MLX5_CQE_SYNDROME_REMOTE_OP_ERR,
        [SN_UNREACHABLE] = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
        [SN_FLUSHED] = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
    };

    return status < TW_COUNT(syndromes) ? syndromes[status] : MLX5_CQE_SYNDROME_BAD_RESP_ERR;
}
