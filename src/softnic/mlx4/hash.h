/* SPDX-License-Identifier: BSD-3-Clause */
/* The Toeplitz hash of receive-side scaling. */
#pragma once

#include "hw/mlx4/format.h"
#include "softnic/mlx4/parse.h"

#define SN_MLX4_HASH_INPUT (TW_MLX4_RSS_KEY_SIZE - 4)

#define SN_MLX4_HASH_IPV4 (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define SN_MLX4_HASH_IPV6 (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define SN_MLX4_HASH_TCP  (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define SN_MLX4_HASH_UDP  (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)
#define SN_MLX4_HASH_FIELDS                                                                        \
    (SN_MLX4_HASH_IPV4 | SN_MLX4_HASH_IPV6 | SN_MLX4_HASH_TCP | SN_MLX4_HASH_UDP)

/* The hash is linear, so it is the XOR of what each input byte adds in its place. */
struct sn_mlx4_hash {
    uint32_t of_byte[SN_MLX4_HASH_INPUT][256];
};

void sn_mlx4_hash_init(struct sn_mlx4_hash *hash, const uint8_t key[TW_MLX4_RSS_KEY_SIZE]);

/* Over the addresses and ports that FIELDS selects; 0 if the frame has none of them. */
uint32_t sn_mlx4_hash_frame(const struct sn_mlx4_hash *hash, uint64_t fields, const uint8_t *frame,
                            const struct sn_mlx4_layers *layers);
