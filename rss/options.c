/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings of a channel, read and checked against its device. */

#include "rss/options.h"

#include "base/clock.h"
#include "device/verbs_locality.h"
#include "rss/frame.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#define SEPARATORS       ", \t"
#define MOST_AUTO_QUEUES 16 /* each queue costs a megabyte of buffers */
#define MIN_TIMEOUT      0.05
#define MAX_TIMEOUT      1e6

#define ADDRESSES (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define PORTS     (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

/* The key of Microsoft's RSS specification, which most drivers use. */
static const uint8_t standard_key[TW_MLX4_RSS_KEY_SIZE] = {
    0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
    0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
    0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static bool is_auto(const char *text)
{
    return strcasecmp(text, "auto") == 0;
}

static int read_queues(unsigned *queues, const char *text, unsigned most, struct tw_error *error)
{
    char *end;
    const unsigned long count = strtoul(text, &end, 10);

    if (is_auto(text))
        *queues = tw_min(tw_power_of_two_at_least(tw_core_count()), tw_min(most, MOST_AUTO_QUEUES));
    else if (*end == '\0' && tw_is_power_of_two(count) && count <= most)
        *queues = count;
    else
        return tw_fail(error, EINVAL,
                       "UCX_TAGWIRE_RSS_QUEUES is \"%.40s\"; the device takes auto or a power of "
                       "two from 1 to %u",
                       text, most);
    return 0;
}

/* Takes the form that `ethtool -x` prints, and plain hexadecimal. */
static int read_key(uint8_t key[TW_MLX4_RSS_KEY_SIZE], const char *text, struct tw_error *error)
{
    const char *at = text + (strncasecmp(text, "0x", 2) == 0 ? 2 : 0);
    size_t count = 0;

    memcpy(key, standard_key, sizeof(standard_key));
    for (; count < TW_MLX4_RSS_KEY_SIZE && !is_auto(text) && isxdigit((uint8_t)at[0]) &&
           isxdigit((uint8_t)at[1]);
         at += 2 + strspn(at + 2, ":" SEPARATORS))
        key[count++] = strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    if (!is_auto(text) && (count != TW_MLX4_RSS_KEY_SIZE || *at))
        return tw_fail(error, EINVAL,
                       "UCX_TAGWIRE_RSS_KEY is \"%.130s\"; the device takes auto or %d bytes in "
                       "hexadecimal, with or without colons",
                       text, TW_MLX4_RSS_KEY_SIZE);
    return 0;
}

/* 0 for an unknown word. */
static uint64_t field_named(const char *word, size_t length)
{
    if (length == strlen("ipv4") && strncasecmp(word, "ipv4", length) == 0)
        return ADDRESSES;
    return length == strlen("udp") && strncasecmp(word, "udp", length) == 0 ? PORTS : 0;
}

static int read_fields(uint64_t *fields, const char *text, uint64_t offered, struct tw_error *error)
{
    const char *at = text;

    *fields = is_auto(text) ? offered & (ADDRESSES | PORTS) : 0;
    for (uint64_t field; (field = field_named(at, strcspn(at, SEPARATORS)));) {
        *fields |= field;
        at += strcspn(at, SEPARATORS);
        at += strspn(at, SEPARATORS);
    }
    if ((*at && !is_auto(text)) || !(*fields & ADDRESSES) || (*fields & ~offered))
        return tw_fail(error, EINVAL,
                       "UCX_TAGWIRE_RSS_FIELDS is \"%.60s\"; the device takes auto%s \"ipv4\"",
                       text, (offered & PORTS) == PORTS ? ", \"ipv4,udp\" or" : " or");
    return 0;
}

/* Room for two frames stays free: the last may overdraw the window, and a wrap wastes space. */
static unsigned weight_shift_for(unsigned window, const struct tw_mlx4_limits *limits)
{
    if (limits->path_bytes == 0)
        return 31;

    const size_t share = (limits->path_bytes - 2 * (ETH_HLEN + limits->mtu)) / window;
    return 31 - __builtin_clz(tw_max(share - sizeof(struct tw_rss_header), TW_CACHE_LINE));
}

int tw_rss_options_read(struct tw_rss_options *options, const struct tw_settings *settings,
                        const struct tw_mlx4_limits *limits, struct tw_error *error)
{
    if (settings->mtu < TW_RSS_MIN_MTU || settings->mtu > TW_RSS_MAX_MTU)
        return tw_fail(error, EINVAL, "UCX_TAGWIRE_MTU is %u; it takes %d to %d", settings->mtu,
                       TW_RSS_MIN_MTU, TW_RSS_MAX_MTU);
    if (!(settings->timeout >= MIN_TIMEOUT && settings->timeout <= MAX_TIMEOUT))
        return tw_fail(error, EINVAL, "UCX_TAGWIRE_TIMEOUT is %g s; it takes %g s to %.0f s",
                       settings->timeout, MIN_TIMEOUT, MAX_TIMEOUT);
    if (tw_settings_rx_depth(settings) > limits->max_wqes || settings->tx_depth > limits->max_wqes)
        return tw_fail(error, EINVAL,
                       "UCX_TAGWIRE_RX_QUEUE_LEN is %u and UCX_TAGWIRE_TX_QUEUE_LEN is %u; the "
                       "device takes up to %u",
                       tw_settings_rx_depth(settings), settings->tx_depth, limits->max_wqes);

    /* Two peers that hash to one queue can fill their windows without overrunning it. */
    const size_t window = tw_min(settings->window, tw_settings_rx_depth(settings) / 2);
    *options = (struct tw_rss_options){
        .rx_depth =
            tw_power_of_two_at_least(tw_max(tw_settings_rx_depth(settings), TW_RSS_MIN_WINDOW)),
        .tx_blocks = settings->tx_depth,
        .mtu = tw_min(settings->mtu, limits->mtu),
        .window = tw_min(tw_max(window, TW_RSS_MIN_WINDOW), TW_RSS_MAX_WINDOW),
        .max_message = settings->max_message,
        .timeout = (uint64_t)(settings->timeout * TW_SECOND),
    };
    options->sends_at_once = limits->path_bytes != 0;
    options->weight_shift = weight_shift_for(options->window, limits);
    if (limits->burst) /* the CQ is emptied before each step */
        options->rx_depth = tw_min(options->rx_depth, limits->burst);
    if (read_queues(&options->queues, settings->rss_queues, limits->max_queues, error) ||
        read_key(options->key, settings->rss_key, error))
        return -1;
    return read_fields(&options->fields, settings->rss_fields, limits->hash_fields, error);
}
