/* SPDX-License-Identifier: BSD-3-Clause */
/* mlx4 completion queues. */

#include "softnic/mlx4/model.h"

#include <errno.h>

#define MAX_DEPTH (UINT32_C(1) << 22)

int sn_mlx4_cq_init(struct sn_mlx4_cq *cq, struct sn_mlx4 *nic, const struct sn_mlx4_cq_attr *attr,
                    struct tw_error *error)
{
    if (!tw_is_power_of_two(attr->depth) || attr->depth > MAX_DEPTH ||
        (attr->entry_size != 32 && attr->entry_size != 64))
        return tw_fail(error, EINVAL, "an mlx4 CQ cannot have %u entries of %u bytes", attr->depth,
                       attr->entry_size);
    for (uint32_t i = 0; i < attr->depth; i++)
        tw_mlx4_cqe_in(attr->ring, attr->entry_size, i)->owner_sr_opcode = MLX4_CQE_OWNER_MASK;
    *cq = (struct sn_mlx4_cq){.attr = *attr, .nic = nic};
    return 0;
}

void sn_mlx4_cq_write(struct sn_mlx4_cq *cq, const struct sn_mlx4_completion *completion)
{
    const uint32_t depth = cq->attr.depth;
    const uint32_t consumed =
        be32toh(__atomic_load_n(&cq->attr.record[TW_MLX4_CQ_CONSUMED], __ATOMIC_ACQUIRE));

    if (tw_unlikely(cq->overrun || ((cq->produced - consumed) & TW_MLX4_COUNTER_MASK) >= depth)) {
        sn_port_report_overrun(&cq->nic->port, &cq->overrun, cq->attr.owner);
        return;
    }
    struct mlx4_cqe *cqe =
        tw_mlx4_cqe_in(cq->attr.ring, cq->attr.entry_size, cq->produced & (depth - 1));
    uint8_t last = completion->opcode | (cq->produced++ & depth ? MLX4_CQE_OWNER_MASK : 0);

    cqe->vlan_my_qpn = htobe32(completion->queue);
    cqe->immed_rss_invalid = htobe32(completion->hash);
    cqe->status = htobe32(completion->status);
    cqe->byte_cnt = htobe32(completion->length);
    cqe->wqe_index = htobe16(completion->wqe_index);
    if (tw_unlikely(completion->syndrome)) {
        ((struct mlx4_err_cqe *)cqe)->syndrome = completion->syndrome;
        last = (last & ~MLX4_CQE_OPCODE_MASK) | MLX4_CQE_OPCODE_ERROR;
    }
    __atomic_store_n(&cqe->owner_sr_opcode, last, __ATOMIC_RELEASE);
}
