/* SPDX-License-Identifier: BSD-3-Clause */
/* The Toeplitz hash of receive-side scaling. */

#include "softnic/mlx4/hash.h"

#define PORTS_SIZE 4

void sn_mlx4_hash_init(struct sn_mlx4_hash *hash, const uint8_t key[TW_MLX4_RSS_KEY_SIZE])
{
    for (unsigned place = 0; place < SN_MLX4_HASH_INPUT; place++) {
        uint32_t *of_byte = hash->of_byte[place];
        uint64_t window = 0;

        for (unsigned i = 0; i < 5; i++)
            window = window << 8 | key[place + i];
        /* Each set bit of the input adds the 32 bits of the key that start at its position. */
        of_byte[0] = 0;
        for (unsigned value = 1; value < 256; value++)
            of_byte[value] =
                of_byte[value & (value - 1)] ^ (uint32_t)(window >> (__builtin_ctz(value) + 1));
    }
}

TW_INLINE uint32_t hash_bytes(const struct sn_mlx4_hash *hash, size_t place, const uint8_t *bytes,
                              size_t length)
{
    uint32_t sum = 0;

#pragma GCC unroll 8
    for (size_t i = 0; i < length; i++)
        sum ^= hash->of_byte[place + i][bytes[i]];
    return sum;
}

TW_INLINE uint32_t hash_layers(const struct sn_mlx4_hash *hash, uint64_t fields,
                               const uint8_t *frame, const struct sn_mlx4_layers *layers,
                               size_t addresses_size)
{
    const uint32_t sum = hash_bytes(hash, 0, frame + layers->addresses, addresses_size);

    if ((layers->protocol == IPPROTO_UDP && (fields & SN_MLX4_HASH_UDP)) ||
        (layers->protocol == IPPROTO_TCP && (fields & SN_MLX4_HASH_TCP)))
        return sum ^ hash_bytes(hash, addresses_size, frame + layers->segment, PORTS_SIZE);
    return sum;
}

uint32_t sn_mlx4_hash_frame(const struct sn_mlx4_hash *hash, uint64_t fields, const uint8_t *frame,
                            const struct sn_mlx4_layers *layers)
{
    if (layers->addresses_size == SN_MLX4_IPV4_ADDRESSES && (fields & SN_MLX4_HASH_IPV4))
        return hash_layers(hash, fields, frame, layers, SN_MLX4_IPV4_ADDRESSES);
    if (layers->addresses_size == SN_MLX4_IPV6_ADDRESSES && (fields & SN_MLX4_HASH_IPV6))
        return hash_layers(hash, fields, frame, layers, SN_MLX4_IPV6_ADDRESSES);
    return 0;
}
