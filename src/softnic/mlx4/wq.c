/* SPDX-License-Identifier: BSD-3-Clause */
/* mlx4 receive queues: their numbers, their states, and frames into their buffers. */

#include "softnic/mlx4/model.h"

#include "softnic/copy.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_NUMBER 64 /* the firmware keeps the ones below */

/* Consecutive WQ numbers, which are released together. */
struct sn_mlx4_range {
    uint32_t first;
    unsigned size;
    unsigned given;
    unsigned users;
};

uint32_t sn_mlx4_numbers_take(struct sn_mlx4 *nic, unsigned count, struct tw_error *error)
{
    for (uint32_t first = tw_align_up(FIRST_NUMBER, count); first < SN_MLX4_QUEUE_NUMBERS;
         first += count) {
        if (!memchr(&nic->number_in_use[first], true, count)) {
            memset(&nic->number_in_use[first], true, count);
            return first;
        }
    }
    tw_error_set(error, ENOMEM, "no range of %u queue numbers is free", count);
    return 0;
}

void sn_mlx4_numbers_release(struct sn_mlx4 *nic, uint32_t first, unsigned count)
{
    memset(&nic->number_in_use[first], false, count);
}

static int open_range(struct sn_mlx4 *nic, struct sn_mlx4_numbering *numbering, unsigned size,
                      struct tw_error *error)
{
    struct sn_mlx4_range *range = malloc(sizeof(*range));

    if (!range)
        return tw_fail_errno(error, "cannot allocate a range of WQ numbers");
    *range = (struct sn_mlx4_range){.first = sn_mlx4_numbers_take(nic, size, error), .size = size};
    if (range->first == 0) {
        free(range);
        return -1;
    }
    numbering->open = range;
    return 0;
}

int sn_mlx4_wq_init(struct sn_mlx4_wq *wq, struct sn_mlx4 *nic, const struct sn_mlx4_wq_attr *attr,
                    struct sn_mlx4_numbering *numbering, unsigned log_range, struct tw_error *error)
{
    if (!tw_is_power_of_two(attr->depth) || attr->depth > 1 << SN_MLX4_LOG_MAX_WQES ||
        !tw_is_power_of_two(attr->stride) || attr->stride < TW_MLX4_SEGMENT ||
        attr->stride > SN_MLX4_MAX_SGE * TW_MLX4_SEGMENT)
        return tw_fail(error, EINVAL, "a WQ cannot have %u WQEs of %u bytes; %d WQEs are the most",
                       attr->depth, attr->stride, 1 << SN_MLX4_LOG_MAX_WQES);
    if (log_range > SN_MLX4_LOG_MAX_TABLE)
        return tw_fail(error, EOPNOTSUPP, "a range has at most %d WQ numbers", SN_MLX4_MAX_TABLE);
    if (numbering->open && log_range > 0)
        return tw_fail(error, EINVAL, "the last range of WQ numbers is not full yet");
    if (!numbering->open && open_range(nic, numbering, 1u << log_range, error))
        return -1;

    struct sn_mlx4_range *range = numbering->open;
    *wq = (struct sn_mlx4_wq){
        .attr = *attr, .number = range->first + range->given++, .nic = nic, .range = range};
    range->users++;
    if (range->given == range->size)
        numbering->open = NULL;
    return 0;
}

void sn_mlx4_wq_destroy(struct sn_mlx4_wq *wq, struct sn_mlx4_numbering *numbering)
{
    struct sn_mlx4_range *range = wq->range;

    if (numbering->open == range) /* a range with a hole is of no use to a table */
        numbering->open = NULL;
    if (--range->users == 0) {
        sn_mlx4_numbers_release(wq->nic, range->first, range->size);
        free(range);
    }
}

TW_INLINE bool is_empty(const struct sn_mlx4_wq *wq)
{
    return wq->head == (uint16_t)be32toh(__atomic_load_n(wq->attr.record, __ATOMIC_ACQUIRE));
}

TW_COLD static void complete_in_error(struct sn_mlx4_wq *wq, uint8_t syndrome)
{
    sn_mlx4_cq_write(wq->attr.cq, &(struct sn_mlx4_completion){.queue = wq->number,
                                                               .wqe_index = wq->head++,
                                                               .syndrome = syndrome});
}

void sn_mlx4_wq_flush(struct sn_mlx4_wq *wq)
{
    while (wq->state == IBV_WQS_ERR && !is_empty(wq))
        complete_in_error(wq, MLX4_CQE_SYNDROME_WR_FLUSH_ERR);
}

int sn_mlx4_wq_modify(struct sn_mlx4_wq *wq, enum ibv_wq_state state, struct tw_error *error)
{
    if (state > IBV_WQS_ERR || (wq->state == IBV_WQS_ERR && state == IBV_WQS_RDY) ||
        (wq->state == IBV_WQS_RESET && state == IBV_WQS_ERR))
        return tw_fail(error, EINVAL, "WQ %#x cannot go from state %d to %d", wq->number, wq->state,
                       state);
    wq->state = state;
    if (state == IBV_WQS_RESET)
        wq->head = 0;
    sn_mlx4_wq_flush(wq);
    return 0;
}

TW_INLINE const uint8_t *next_wqe(const struct sn_mlx4_wq *wq)
{
    return wq->attr.ring + (size_t)(wq->head & (wq->attr.depth - 1)) * wq->attr.stride;
}

TW_INLINE void *resolve(const struct sn_mlx4_wq *wq, const struct mlx4_wqe_data_seg *entry,
                        uint32_t length)
{
    return sn_memory_resolve(wq->nic->port.memory, be32toh(entry->lkey), wq->attr.pd,
                             be64toh(entry->addr), length, IBV_ACCESS_LOCAL_WRITE);
}

uint8_t *sn_mlx4_wq_first_buffer(const struct sn_mlx4_wq *wq, uint32_t length)
{
    const struct mlx4_wqe_data_seg *entry = (const void *)next_wqe(wq);

    return wq->state == IBV_WQS_RDY && !is_empty(wq) && length <= be32toh(entry->byte_count)
               ? resolve(wq, entry, length)
               : NULL;
}

/* Returns a syndrome, or 0. */
TW_INLINE uint8_t scatter(const struct sn_mlx4_wq *wq, const uint8_t *frame, uint32_t length)
{
    const uint8_t *wqe = next_wqe(wq);

    for (size_t at = 0; at < wq->attr.stride; at += TW_MLX4_SEGMENT) {
        const struct mlx4_wqe_data_seg *entry = (const void *)(wqe + at);
        const uint32_t part = tw_min(length, be32toh(entry->byte_count));

        if (entry->lkey == htobe32(MLX4_INVALID_LKEY))
            break;
        void *buffer = resolve(wq, entry, part);
        if (tw_unlikely(!buffer))
            return MLX4_CQE_SYNDROME_LOCAL_PROT_ERR;
        sn_copy(buffer, frame, part);
        if (tw_likely(part == length))
            return 0;
        frame += part;
        length -= part;
    }
    return MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR;
}

TW_COLD static void fail(struct sn_mlx4_wq *wq, uint8_t syndrome)
{
    complete_in_error(wq, syndrome);
    wq->state = IBV_WQS_ERR;
    sn_mlx4_wq_flush(wq);
    sn_port_report(&wq->nic->port, SN_EVENT_QUEUE_FAILED, wq->attr.owner);
}

void sn_mlx4_wq_deliver(struct sn_mlx4_wq *wq, const uint8_t *frame, uint32_t length, uint32_t hash,
                        uint32_t status)
{
    if (tw_unlikely(wq->state != IBV_WQS_RDY || is_empty(wq))) {
        wq->nic->counters.no_buffer++;
        return;
    }
    const uint8_t syndrome = scatter(wq, frame, length);
    if (tw_unlikely(syndrome))
        fail(wq, syndrome);
    else
        sn_mlx4_wq_complete(wq, length, hash, status);
}

void sn_mlx4_wq_complete(struct sn_mlx4_wq *wq, uint32_t length, uint32_t hash, uint32_t status)
{
    wq->nic->counters.received++;
    sn_mlx4_cq_write(wq->attr.cq, &(struct sn_mlx4_completion){.queue = wq->number,
                                                               .wqe_index = wq->head++,
                                                               .opcode = MLX4_RECV_OPCODE_SEND,
                                                               .length = length,
                                                               .hash = hash,
                                                               .status = status});
}
