/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Receives a send that forces loopback at its doorbell, straight from the sender's buffer. If older
 * messages are in the lane, or no fast path will do, it takes the lane like any other.
 */

#include "softnic/lane.h"
#include "softnic/mlx5/batch.h"
#include "softnic/mlx5/short_send.h"

_Static_assert((TW_MLX5_AV_FORCE_LOOPBACK & ~(uint64_t)SN_DESTINATION_SET) == 0,
               "follows_route passes over that bit");

/* The packet is in no lane, and has the address of its payload. */
TW_INLINE struct sn_packet make_packet(const struct sn_mlx5_qp *qp, struct iovec payload)
{
    const struct sn_request request = request_to(qp, qp->route.destination >> 32);

    return (struct sn_packet){.kind = request.kind,
                              .length = sizeof(struct ibv_tmh) + payload.iov_len,
                              .target = request.target,
                              .source_qp = request.source_qp,
                              .source_node = request.source_node,
                              .address = (uintptr_t)payload.iov_base};
}

TW_INLINE enum sn_mlx5_path receive(struct sn_mlx5_qp *qp, const uint8_t *header,
                                    struct iovec payload, struct sn_mlx5_qp *target,
                                    enum sn_mlx5_path path, bool matches)
{
    struct sn_packet packet = make_packet(qp, payload);
    const bool has_received = sn_lanes_begin_receiving(qp->nic->port.inbox.header) &&
                              receive_fast(target, NULL, &packet, 1, header, path, matches);

    sn_lanes_end_receiving(qp->nic->port.inbox.header);
    if (tw_unlikely(!has_received))
        return sn_mlx5_execute_by_opcode(qp);
    advance(qp, tw_mlx5_blocks_of_segments(GATHERING_SEGMENTS));
    return SN_MLX5_FAST_LOOPBACK;
}

/* Compiles receive for one outcome. Apart, each keeps what it needs in registers. */
#define LOOPBACK_PATH(name, ...)                                                                   \
    TW_NOINLINE TW_FLATTEN static enum sn_mlx5_path name(                                          \
        struct sn_mlx5_qp *qp, const uint8_t *header, struct iovec payload,                        \
        struct sn_mlx5_qp *target)                                                                 \
    {                                                                                              \
        return receive(qp, header, payload, target, __VA_ARGS__);                                  \
    }

LOOPBACK_PATH(match_looped, SN_MLX5_FAST_LOOPBACK, true)
LOOPBACK_PATH(deliver_looped, SN_MLX5_FAST_LOOPBACK, false)
LOOPBACK_PATH(deliver_looped_plain, SN_MLX5_FAST_LOOPBACK_PLAIN, false)

TW_NOINLINE TW_FLATTEN enum sn_mlx5_path sn_mlx5_execute_loopback(struct sn_mlx5_qp *qp,
                                                                  const struct short_send *form)
{
    struct sn_port *port = &qp->nic->port;
    struct iovec payload;

    if (tw_unlikely(!take_routine_payload(qp, form, &payload) ||
                    qp->route.link->header != port->inbox.header ||
                    sn_link_has_unconsumed(qp->route.link, qp->route.link->tail)))
        return sn_mlx5_execute_by_opcode(qp);

    const struct sn_packet packet = make_packet(qp, payload);
    struct sn_mlx5_qp *target = find_fast_target(port, &packet, form->data);

    if (tw_unlikely(!target))
        return sn_mlx5_execute_by_opcode(qp);
    if (may_match(target, form->data))
        return match_looped(qp, form->data, payload, target);
    if (packet.length > SN_MLX5_CQE_DATA)
        return deliver_looped_plain(qp, form->data, payload, target);
    return deliver_looped(qp, form->data, payload, target);
}
