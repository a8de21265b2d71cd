/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the mlx5 model to a port. */

#include "softnic/mlx5/model.h"

static const struct sn_model model = {
    .family = SN_MLX5_FAMILY,
    .receive = sn_mlx5_receive,
    .fast_path = &sn_mlx5_fast_path,
    .report_filled = sn_mlx5_report_filled,
};

int sn_mlx5_open(struct sn_mlx5 *nic, const struct sn_port_attr *attr, struct tw_error *error)
{
    memset(nic, 0, sizeof(*nic));
    return sn_port_open(&nic->port, &model, attr, error);
}
