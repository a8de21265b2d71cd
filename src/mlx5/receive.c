/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the CQEs of the SRQ and of its tag list. */

#include "mlx5/buffers.h"
#include "port/log.h"

/* From so many entries on, prefetching their receives pays. */
#define DEEP_LIST 512

TW_INLINE struct tw_message message_of(struct mlx5_cqe64 *cqe, unsigned opcode)
{
    return (struct tw_message){
        .length = be32toh(cqe->byte_cnt),
        .has_immediate = opcode == MLX5_CQE_RESP_SEND_IMM,
        .immediate = cqe->imm_inval_pkey,
        .source = (void *)(uintptr_t)cqe->slid,
    };
}

/* Takes a message that one port sends to another, for no user. */
TW_NOINLINE static void receive_own(struct tw_mlx5_port *port, const struct tw_untagged *header,
                                    uint32_t length)
{
    if (header->kind == TW_UNTAGGED_ANNOUNCEMENT) {
        if (length == sizeof(struct tw_dc_announcement) &&
            !tw_dc_directory_add(&port->directory, (const void *)header))
            port->context->fault = "there is no memory for a peer's address";
    } else if (length == sizeof(struct tw_credit_message) &&
               !tw_dc_credits_receive(&port->credits, &port->base, (const void *)header)) {
        port->context->fault = "there is no memory to answer requests for credits";
    }
}

/* For a message that took no entry of the list, and so a buffer of the SRQ. */
static void receive_buffer(struct tw_mlx5_port *port, struct mlx5_cqe64 *cqe)
{
    const unsigned opcode = tw_mlx5_cqe_opcode(cqe);
    struct tw_message message = message_of(cqe, opcode);
    const struct tw_untagged *header = message.data = tw_mlx5_buffer_data(port, cqe);

    if (tw_unlikely(opcode == MLX5_CQE_RESP_ERR))
        port->context->fault = "a receive buffer has completed with an error";
    else if (tw_unlikely(header->opcode == IBV_TMH_NO_TAG && header->kind >= TW_UNTAGGED_PORT))
        receive_own(port, header, message.length);
    else
        tw_transport_deliver(port->base.transport, &message);
    tw_mlx5_buffer_free(port, cqe);
}

TW_INLINE enum tw_landing landing_of(const struct mlx5_cqe64 *cqe)
{
    if (tw_unlikely(tw_mlx5_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR))
        return tw_mlx5_cqe_syndrome(cqe) == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR ? TW_LANDED_TOO_LONG
                                                                               : TW_LANDED_BROKEN;
    /* That event and COMPLETION_CANCELED, the only higher one, leave a rendezvous to software. */
    return cqe->app_op >= TW_MLX5_TM_CONSUMED_MSG_SW_RNDV ? TW_LANDED_HEADERS : TW_LANDED;
}

/* A match is reported by one CQE or by two: the first names the tag, and the last ends it. */
static void receive_match(struct tw_mlx5_port *port, struct mlx5_cqe64 *cqe, bool is_first,
                          bool is_last)
{
    const uint16_t slot = be16toh(cqe->app_info);
    struct tw_receive *receive = tw_taglist_receive(&port->list, slot);

    if (tw_unlikely(!receive)) {
        port->context->fault = "a completion names an empty slot of the tag list";
        return;
    }
    if (is_first)
        tw_transport_matched(port->base.transport, receive, &cqe->tmh);
    if (is_last) {
        struct tw_message message = message_of(cqe, tw_mlx5_cqe_opcode(cqe));
        const enum tw_landing landing = landing_of(cqe);

        /* An error CQE does not say whether there was immediate data, but the field is 0 if not. */
        message.has_immediate |= landing == TW_LANDED_TOO_LONG && message.immediate != 0;
        tw_taglist_complete_receive(&port->list, slot);
        tw_transport_landed(port->base.transport, receive, &message, landing);
    }
}

/* For a CQE of the tag list: a match, or the answer to an ADD, a DEL or a SYNC. */
TW_NOINLINE TW_FLATTEN static void receive_list_event(struct tw_mlx5_port *port,
                                                      struct mlx5_cqe64 *cqe)
{
    struct tw_receive *removed;

    switch (cqe->app_op) {
    case TW_MLX5_TM_CONSUMED:
    case TW_MLX5_TM_CONSUMED_SW_RNDV:
        receive_match(port, cqe, true, false);
        break;
    case TW_MLX5_TM_EXPECTED:
    case TW_MLX5_TM_COMPLETION_CANCELED:
        receive_match(port, cqe, false, true);
        break;
    case TW_MLX5_TM_CONSUMED_MSG:
    case TW_MLX5_TM_CONSUMED_MSG_SW_RNDV:
        receive_match(port, cqe, true, true);
        break;
    case TW_MLX5_TM_APPEND:
    case TW_MLX5_TM_REMOVE:
    case TW_MLX5_TM_NOOP:
        if ((removed = tw_taglist_complete_op(&port->list, cqe)))
            tw_transport_removed(port->base.transport, removed);
        break;
    default:
        port->context->fault = "the NIC refused a tag-list operation";
    }
}

/* For a whole eager message that has matched. False if the CQE names no receive. */
TW_INLINE bool receive_matched(struct tw_mlx5_port *port, const struct mlx5_cqe64 *cqe)
{
    const uint16_t slot = be16toh(cqe->app_info);
    struct tw_receive *receive = tw_taglist_receive(&port->list, slot);

    if (tw_unlikely(!receive))
        return false;
    tw_taglist_complete_receive(&port->list, slot);
    tw_transport_received(port->base.transport, receive, &cqe->tmh, be32toh(cqe->byte_cnt));
    return true;
}

/* The fast paths, for a CQE that reports no error and no immediate data. */
TW_INLINE bool receive_fast(struct tw_mlx5_port *port, struct mlx5_cqe64 *cqe)
{
    if (tw_unlikely(tw_mlx5_cqe_opcode(cqe) != MLX5_CQE_RESP_SEND) ||
        tw_unlikely(cqe->app != TW_MLX5_APP_TAG_MATCHING))
        return false;
    if (cqe->app_op != TW_MLX5_TM_UNEXPECTED && cqe->app_op != TW_MLX5_TM_NO_TAG)
        return cqe->app_op == TW_MLX5_TM_CONSUMED_MSG && receive_matched(port, cqe);
    if (tw_unlikely(!tw_transport_pass_up(port->base.transport, tw_mlx5_buffer_data(port, cqe),
                                          be32toh(cqe->byte_cnt))))
        return false;
    tw_mlx5_buffer_free(port, cqe);
    return true;
}

TW_NOINLINE TW_FLATTEN static void receive_any(struct tw_mlx5_port *port, struct mlx5_cqe64 *cqe)
{
    if (tw_mlx5_cqe_took_wqe(cqe))
        receive_buffer(port, cqe);
    else
        receive_list_event(port, cqe);
}

/* With a deep list, the receives that the next CQEs name are no longer in the core's caches. */
TW_NOINLINE static void prefetch_receives(const struct tw_mlx5_port *port)
{
    struct tw_receive *receives[TW_MLX5_CQES_PER_POLL];
    unsigned count = 0;

    for (const struct mlx5_cqe64 *cqe;
         count < TW_COUNT(receives) && (cqe = tw_mlx5_cq_at(&port->cq, port->cq.consumed + count));
         count++)
        receives[count] = tw_taglist_receive(&port->list, be16toh(cqe->app_info));
    tw_transport_prefetch(receives, count);
}

TW_FLATTEN unsigned tw_mlx5_poll_receives(struct tw_mlx5_port *port)
{
    struct mlx5_cqe64 *cqe = tw_mlx5_cq_peek(&port->cq);
    unsigned count = 0;

    if (!cqe)
        return 0;
    if (tw_unlikely(port->list.used > DEEP_LIST))
        prefetch_receives(port);
    do {
        if (tw_unlikely(!receive_fast(port, cqe)))
            receive_any(port, cqe);
        tw_mlx5_cq_consume(&port->cq);
    } while (++count < TW_MLX5_CQES_PER_POLL && (cqe = tw_mlx5_cq_peek(&port->cq)));
    tw_mlx5_buffers_refill(port, count);
    tw_mlx5_cq_release(&port->cq);
    return count;
}

/* In an error CQE only the syndromes, the QP's number and the WQE's index are documented. */
TW_COLD static void receive_error(struct tw_mlx5_port *port, const struct mlx5_cqe64 *cqe)
{
    tw_log_syndrome("a receive", tw_mlx5_cqe_syndrome(cqe), tw_mlx5_cqe_vendor_syndrome(cqe));
    if (tw_mlx5_cqe_is_aborted(cqe))
        tw_mlx5_srq_append(&port->srq, tw_mlx5_buffer_index(port, cqe));
    else if (tw_mlx5_cqe_syndrome(cqe) == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR)
        port->context->fault = "a message was truncated, and the NIC does not say which";
    else
        port->context->fault = "a receive has completed with an error";
}

/* Moves a message from its spare buffer to its receive's, unless it is too long for that. */
static void empty_spare(const struct tw_taglist *list, const struct mlx5_cqe64 *cqe)
{
    const uint16_t slot = be16toh(cqe->app_info);
    const struct tw_receive *receive = tw_taglist_receive(list, slot);
    const uint32_t length = be32toh(cqe->byte_cnt);

    if (receive && receive->length < list->spare_size && length <= receive->length)
        memcpy(receive->buffer, tw_taglist_spare(list, slot), length);
}

unsigned tw_mlx5_poll_receives_warily(struct tw_mlx5_port *port)
{
    unsigned count = 0;

    for (struct mlx5_cqe64 *cqe;
         count < TW_MLX5_CQES_PER_POLL && (cqe = tw_mlx5_cq_peek(&port->cq));
         count++, tw_mlx5_cq_consume(&port->cq)) {
        if (tw_unlikely(tw_mlx5_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR)) {
            receive_error(port, cqe);
        } else {
            if (!tw_mlx5_cqe_took_wqe(cqe) &&
                (cqe->app_op == TW_MLX5_TM_EXPECTED || cqe->app_op >= TW_MLX5_TM_CONSUMED_MSG))
                empty_spare(&port->list, cqe);
            receive_any(port, cqe);
        }
    }
    tw_mlx5_buffers_refill(port, count);
    tw_mlx5_cq_release(&port->cq);
    return count;
}
