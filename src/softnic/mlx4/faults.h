/* SPDX-License-Identifier: BSD-3-Clause */
/* Which frames the wire loses, repeats and reorders: the same ones for the same seed. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum sn_mlx4_fate {
    SN_MLX4_LOST,
    SN_MLX4_REPEATED,
    SN_MLX4_REORDERED,
    SN_MLX4_UNHARMED,
};

struct sn_mlx4_faults {
    double chance[SN_MLX4_UNHARMED];
    uint64_t victim; /* the number of a frame to lose, counted from 1; or 0 */
    uint64_t frames;
    unsigned short random[3];
};

/* Reads a list such as "loss=1%, repeat=1%, reorder=0.5%, seed=7, drop=12". */
int sn_mlx4_faults_parse(struct sn_mlx4_faults *faults, const char *text, struct tw_error *error);

bool sn_mlx4_faults_any(const struct sn_mlx4_faults *faults);

/* Of the next frame. */
enum sn_mlx4_fate sn_mlx4_faults_draw(struct sn_mlx4_faults *faults);
