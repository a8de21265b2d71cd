/* SPDX-License-Identifier: BSD-3-Clause */
/* The UCX_TAGWIRE_* settings that apply when an iface opens. */
#pragma once

#include "base/compiler.h"
#include "device/device.h"

#include <limits.h>
#include <stddef.h>

#define TW_SETTING_TEXT 128

struct tw_settings {
    int stats;            /* STATS */
    unsigned max_message; /* SEG_SIZE: the largest message, header included, or TW_AUTO */
    unsigned rx_depth;    /* RX_QUEUE_LEN: receive buffers per queue, or TW_AUTO */
    unsigned tx_depth;    /* TX_QUEUE_LEN: basic blocks per send queue */
    unsigned window;      /* WINDOW: credits per peer */
    unsigned list_size; /* TM_LIST_SIZE: entries in the NIC's tag list; the device may have fewer */
    unsigned initiators; /* NUM_DCI */

    /* The mlx4 family checks these against its device. */
    char rss_queues[TW_SETTING_TEXT]; /* RSS_QUEUES */
    char rss_key[TW_SETTING_TEXT];    /* RSS_KEY */
    char rss_fields[TW_SETTING_TEXT]; /* RSS_FIELDS */
    unsigned mtu;                     /* MTU */
    double timeout;                   /* TIMEOUT, in seconds */
};

#define TW_DEFAULT_MAX_MESSAGE 8256
#define TW_DEFAULT_RX_DEPTH    128
#define TW_DEFAULT_TX_DEPTH    256
#define TW_DEFAULT_WINDOW      320
#define TW_DEFAULT_LIST_SIZE   8191
#define TW_DEFAULT_INITIATORS  8
#define TW_DEFAULT_MTU         9000
#define TW_DEFAULT_TIMEOUT     10

#define TW_MAX_INITIATORS 64

static inline unsigned tw_settings_max_message(const struct tw_settings *settings,
                                               const struct tw_capabilities *capabilities)
{
    if (settings->max_message == TW_AUTO)
        return capabilities->best_send ?: TW_DEFAULT_MAX_MESSAGE;
    return tw_min(settings->max_message, capabilities->longest_send ?: UINT_MAX);
}

static inline unsigned tw_settings_rx_depth(const struct tw_settings *settings)
{
    return settings->rx_depth == TW_AUTO ? TW_DEFAULT_RX_DEPTH : settings->rx_depth;
}

/* Names the first setting that is out of range, with its valid values. */
int tw_settings_check(const struct tw_settings *settings, struct tw_error *error);
