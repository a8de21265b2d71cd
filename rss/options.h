/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings of a channel, read and checked against its device. */
#pragma once

#include "device/mlx4/mlx4.h"
#include "port/settings.h"

struct tw_rss_options {
    unsigned queues;
    uint8_t key[TW_MLX4_RSS_KEY_SIZE];
    uint64_t fields;
    unsigned rx_depth;
    unsigned tx_blocks;
    unsigned mtu;
    unsigned window; /* in frames */
    /*
     * On a software NIC, a message is admitted only if it can go straight into the peer's memory.
     * So a transfer takes 1 + (length >> weight_shift) places of the window.
     */
    bool sends_at_once;
    unsigned weight_shift;
    size_t max_message;
    uint64_t timeout; /* in nanoseconds */
};

/* Names the first setting that the device cannot take, with its valid values. */
int tw_rss_options_read(struct tw_rss_options *options, const struct tw_settings *settings,
                        const struct tw_mlx4_limits *limits, struct tw_error *error);
