/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the mlx4 model to a port. */

#include "softnic/mlx4_model.h"

static struct sn_mlx4 *nic_of(struct sn_port *port)
{
    return tw_container_of(port, struct sn_mlx4, port);
}

/* Ethernet never pushes back: a frame is delivered or dropped. */
static enum sn_status receive(struct sn_port *port, const struct sn_packet *packet,
                              const void *data, uint32_t length)
{
    if (tw_likely(data && length >= ETH_ZLEN && length <= SN_MLX4_MAX_FRAME))
        sn_mlx4_steer(nic_of(port), data, length, packet->immediate == SN_MLX4_IS_SUMMED);
    return SN_OK;
}

static void resume(struct sn_port *port)
{
    sn_mlx4_wire_resume(&nic_of(port)->wire);
}

static const struct sn_model model = {
    .family = SN_MLX4_FAMILY,
    .receive = receive,
    .resume = resume,
};

int sn_mlx4_open(struct sn_mlx4 *nic, const struct sn_port_attr *attr,
                 const struct sn_mlx4_wire_attr *wire, struct tw_error *error)
{
    memset(nic, 0, sizeof(*nic));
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
