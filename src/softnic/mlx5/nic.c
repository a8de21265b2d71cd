/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the mlx5 model to a port. */

#include "softnic/mlx5/model.h"

static void resume_qp(struct sn_stall *stall)
{
    sn_mlx5_qp_execute(tw_container_of(stall, struct sn_mlx5_qp, stall));
}

static void resume(struct sn_port *port)
{
    struct sn_mlx5 *nic = sn_mlx5_of(port);

    sn_mlx5_fetches_resume(nic);
    sn_qps_resume(&nic->qps, resume_qp);
    port->has_stalled_work = nic->qps.stalled || nic->fetches;
}

static void report_lost_fin(struct sn_port *port)
{
    sn_mlx5_notify(sn_mlx5_of(port), SN_MLX5_EVENT_DEVICE_FAILED, NULL);
}

static const struct sn_model model = {
    .family = SN_MLX5_FAMILY,
    .receive = sn_mlx5_receive,
    .fast_path = &sn_mlx5_fast_path,
    .resume = resume,
    .report_filled = sn_mlx5_report_filled,
    .report_lost_fin = report_lost_fin,
};

int sn_mlx5_open(struct sn_mlx5 *nic, const struct sn_port_attr *attr, struct tw_error *error)
{
    memset(nic, 0, sizeof(*nic));
    return sn_port_open(&nic->port, &model, attr, error);
}

void sn_mlx5_close(struct sn_mlx5 *nic)
{
    sn_port_close(&nic->port);
}
