/* SPDX-License-Identifier: BSD-3-Clause */
/* The ranges of the iface settings. */

#include "port/settings.h"

#include "base/compiler.h"

#include <errno.h>

int tw_settings_check(const struct tw_settings *settings, struct tw_error *error)
{
    const struct {
        const char *name;
        size_t value, least, most;
    } ranges[] = {
        {"SEG_SIZE",
         settings->max_message == TW_AUTO ? TW_DEFAULT_MAX_MESSAGE : settings->max_message, 1024,
         65536},
        {"RX_QUEUE_LEN", tw_settings_rx_depth(settings), 64,
         16384}, /* a ConnectX wants 33 buffers posted */
        {"TX_QUEUE_LEN", settings->tx_depth, 16, 16384},
        {"WINDOW", settings->window, 1, 65536},
        {"TM_LIST_SIZE", settings->list_size, 0, 16383},
        {"NUM_DCI", settings->initiators, 1, TW_MAX_INITIATORS},
    };

    for (size_t i = 0; i < TW_COUNT(ranges); i++)
        if (ranges[i].value < ranges[i].least || ranges[i].value > ranges[i].most)
            return tw_fail(error, EINVAL, "UCX_TAGWIRE_%s is %zu; valid values are %zu to %zu",
                           ranges[i].name, ranges[i].value, ranges[i].least, ranges[i].most);
    return 0;
}
