/* SPDX-License-Identifier: BSD-3-Clause */
/* The fast paths for packets in a lane: batch.h, compiled for each kind of step and of message. */

#include "softnic/mlx5/batch.h"
#include "softnic/step.h"

/* For a whole send: whether it suits SN_MLX5_FAST_PLAIN. */
TW_INLINE bool is_plain(const struct sn_packet *packet)
{
    return !(packet->kind & (SN_IMMEDIATE | SN_SOLICITED)) && packet->length > SN_MLX5_CQE_DATA;
}

/* Compiles receive_fast for one path and outcome. Apart, each loads only what it needs. */
#define FAST_BATCH(name, ...)                                                                      \
    TW_NOINLINE TW_FLATTEN static unsigned name(struct sn_mlx5_qp *qp, struct sn_lane *lane,       \
                                                struct sn_packet *first, unsigned most,            \
                                                TW_UNUSED const uint8_t *data)                     \
    {                                                                                              \
        return receive_fast(qp, lane, first, most, __VA_ARGS__);                                   \
    }

FAST_BATCH(deliver_cells, first->bytes, SN_MLX5_FAST_BATCH, false)
FAST_BATCH(match_cells, first->bytes, SN_MLX5_FAST_BATCH, true)
FAST_BATCH(deliver_any, data, SN_MLX5_FAST, false)
FAST_BATCH(deliver_plain_batch, data, SN_MLX5_FAST_PLAIN, false)
FAST_BATCH(match_any, data, SN_MLX5_FAST, true)

static unsigned receive_batch(struct sn_port *port, struct sn_packet *first, unsigned most)
{
    struct sn_mlx5_qp *qp = find_fast_target(port, first, first->bytes);

    if (tw_unlikely(!qp))
        return 0;
    return (may_match(qp, first->bytes) ? match_cells : deliver_cells)(qp, NULL, first, most, NULL);
}

static unsigned receive_long(struct sn_port *port, struct sn_lane *lane, struct sn_packet *first,
                             unsigned most)
{
    const uint8_t *data = sn_packet_data(lane, first);
    struct sn_mlx5_qp *qp = find_fast_target(port, first, data);

    if (tw_unlikely(!qp))
        return 0;
    if (may_match(qp, data))
        return match_any(qp, lane, first, most, data);
    return (is_plain(first) ? deliver_plain_batch : deliver_any)(qp, lane, first, most, data);
}

/* The same for the one packet of a short step, which goes on by OTHERWISE if that is left. */
#define FAST_STEP(name, path, matches, otherwise)                                                  \
    TW_NOINLINE TW_FLATTEN static bool name(struct sn_port *port, struct sn_lane *lane,            \
                                            struct sn_packet *packet, struct sn_mlx5_qp *qp,       \
                                            const uint8_t *data)                                   \
    {                                                                                              \
        const bool is_small = (path) == SN_MLX5_FAST_SMALL;                                        \
                                                                                                   \
        data = is_small ? packet->bytes : data;                                                    \
        if (tw_unlikely(!receive_fast(qp, lane, packet, 1, data, path, matches)))                  \
            return otherwise;                                                                      \
        return sn_step_take_packet(port, lane,                                                     \
                                   is_small ? sn_positions_skip_cells(sn_lane_head(lane), 1)       \
                                            : sn_packet_skip(packet, sn_lane_head(lane)));         \
    }

FAST_STEP(deliver_one, SN_MLX5_FAST, false, sn_step_leave_packet(port))
FAST_STEP(match_one, SN_MLX5_FAST, true, sn_step_leave_packet(port))
FAST_STEP(deliver_plain, SN_MLX5_FAST_PLAIN, false, sn_step_leave_packet(port))
FAST_STEP(deliver_small, SN_MLX5_FAST_SMALL, false, sn_step_leave_packet(port))
FAST_STEP(match_small, SN_MLX5_FAST_SMALL, true, match_one(port, lane, packet, qp, data))

TW_INLINE bool step_for_send(struct sn_port *port, struct sn_lane *lane, struct sn_packet *packet,
                             const uint8_t *data, bool is_small)
{
    struct sn_mlx5_qp *qp = find_fast_target(port, packet, data);

    if (tw_unlikely(!qp))
        return sn_step_leave_packet(port);
    if (may_match(qp, data))
        return (is_small ? match_small : match_one)(port, lane, packet, qp, data);
    if (is_small && tw_likely(packet->length <= SN_MLX5_CQE_DATA))
        return deliver_small(port, lane, packet, qp, data);
    if (is_small || tw_likely(is_plain(packet)))
        return deliver_plain(port, lane, packet, qp, data);
    return deliver_one(port, lane, packet, qp, data);
}

static bool step_for_packet(struct sn_port *port, struct sn_lane *lane, struct sn_packet *packet)
{
    if (tw_likely(sn_packet_is_small_send(packet))) {
        lane->polled_bytes = 0;
        return step_for_send(port, lane, packet, packet->bytes, true);
    }
    if (tw_unlikely(!sn_packet_is_whole_send(packet)))
        return sn_step_leave_packet(port);
    sn_lane_fetch_data(lane, packet);
    return step_for_send(port, lane, packet, sn_packet_data(lane, packet), false);
}

const struct sn_fast_path sn_mlx5_fast_path = {step_for_packet, receive_batch, receive_long};
