/* SPDX-License-Identifier: BSD-3-Clause */
/* The default settings, for tests that do without UCX's parser. */
#pragma once

#include "port/settings.h"

static inline void tw_settings_init(struct tw_settings *settings)
{
    *settings = (struct tw_settings){
        .max_message = TW_AUTO,
        .rx_depth = TW_AUTO,
        .tx_depth = TW_DEFAULT_TX_DEPTH,
        .window = TW_DEFAULT_WINDOW,
        .list_size = TW_DEFAULT_LIST_SIZE,
        .initiators = TW_DEFAULT_INITIATORS,
        .rss_queues = "auto",
        .rss_key = "auto",
        .rss_fields = "auto",
        .mtu = TW_DEFAULT_MTU,
        .timeout = TW_DEFAULT_TIMEOUT,
    };
}
