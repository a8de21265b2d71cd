/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the mlx4 model to a port. */

#include "softnic/mlx4/model.h"

static struct sn_mlx4 *nic_of(struct sn_port *port)
{
    return tw_container_of(port, struct sn_mlx4, port);
}

TW_NOINLINE static void receive_frame(struct sn_mlx4 *nic, const struct sn_packet *packet,
                                      const void *frame, uint32_t length)
{
    if (!frame || length < ETH_ZLEN || length > SN_MLX4_MAX_FRAME)
        return;
    if (packet->immediate & SN_MLX4_REMEMBER)
        sn_mlx4_memo_remember(nic, packet->target, frame);
    sn_mlx4_steer(nic, frame, length, packet->immediate & SN_MLX4_IS_SUMMED, &(uint32_t){0});
}

/* Lanes take turns, or the first would use up every allowance. */
TW_NOINLINE static void pass_turn(struct sn_mlx4 *nic, const struct sn_packet *last)
{
    const struct sn_header *header = nic->port.inbox.header;
    const size_t next = ((uintptr_t)last - (uintptr_t)header->lanes) / sizeof(*header->lanes) + 1;

    nic->turn = next < atomic_load_explicit(&header->lanes_used, memory_order_relaxed)
                    ? (uintptr_t)&header->lanes[next]
                    : 0;
}

TW_INLINE bool admit(struct sn_mlx4 *nic, const struct sn_packet *packet)
{
    if (tw_unlikely(nic->allowance == 0 || (uintptr_t)packet < nic->turn))
        return false;
    if (tw_unlikely(--nic->allowance == 0))
        pass_turn(nic, packet);
    return true;
}

/* A full queue never pushes back: a frame that is admitted is delivered or dropped. */
TW_FLATTEN static enum sn_status receive(struct sn_port *port, const struct sn_packet *packet,
                                         const void *data, uint32_t length)
{
    if (!admit(nic_of(port), packet))
        return SN_AGAIN;
    if ((packet->immediate & SN_MLX4_RECALL) && data == packet->bytes &&
        length >= ETH_ZLEN - SN_MLX4_MEMO_SIZE)
        sn_mlx4_memo_receive(nic_of(port), packet);
    else
        receive_frame(nic_of(port), packet, data, length);
    return SN_OK;
}

static const struct sn_model model = {
    .family = SN_MLX4_FAMILY,
    .receive = receive,
};

int sn_mlx4_open(struct sn_mlx4 *nic, const struct sn_port_attr *attr,
                 const struct sn_mlx4_wire_attr *wire, struct tw_error *error)
{
    memset(nic, 0, sizeof(*nic));
    nic->allowance = SN_MLX4_UNPACED;
    if (sn_port_open(&nic->port, &model, attr, error))
        return -1;
    if (sn_mlx4_wire_open(&nic->wire, &nic->port, wire, error)) {
        sn_port_close(&nic->port);
        return -1;
    }
    return 0;
}

void sn_mlx4_close(struct sn_mlx4 *nic)
{
    sn_mlx4_wire_close(&nic->wire);
    sn_port_close(&nic->port);
}

bool sn_mlx4_step_paced(struct sn_mlx4 *nic, uint64_t frames)
{
    nic->allowance = frames;
    const bool worked = sn_port_step(&nic->port);

    if (tw_likely(nic->turn == 0) || nic->allowance == 0)
        return worked;
    nic->turn = 0;
    return sn_port_step(&nic->port) || worked;
}
