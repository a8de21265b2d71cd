/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of settings. docs/settings.md has a row for each. */

#include "uct/config.h"

#include "uct/config_types.h"

#include <ucs/sys/preprocessor.h>

/* TYPE is one of config_types.h's. */
#define SETTING(name, type, field, initial, help)                                                  \
    {                                                                                              \
        name, initial, help, offsetof(struct tw_config, field),                                    \
            type(UCS_DEFAULT_ENV_PREFIX TW_CONFIG_PREFIX name)                                     \
    }
#define TEXT(number) UCS_PP_MAKE_STRING(number)

ucs_config_field_t tw_config_table[] = {
    SETTING("DEVICE", TW_CONFIG_WORD, device.name, "auto",
            "The device to use: one that `tagwire info` lists, or \"auto\" for the nearest\n"
            "supported NIC, and soft-mlx5 where there is none."),
    SETTING("STATS", TW_CONFIG_SWITCH, iface.stats, "n",
            "Print a line of counters to standard error when an interface closes."),
    SETTING("FRONT_DEPTH", TW_CONFIG_COUNT, front_depth, "96",
            "About how many receives may wait in UCP's linear list before the front matches\n"
            "further ones. It is read from the environment only."),
    SETTING("CROSS_MEMORY", TW_CONFIG_SWITCH, device.cross_memory, "y",
            "Let the software NIC read and write the memory of other processes where the\n"
            "kernel allows it. Without it, large transfers need progress on both sides."),
    SETTING("COPY", TW_CONFIG_WORD, device.copy, "auto",
            "How the software NIC moves a large message: \"staged\" through shared memory,\n"
            "\"direct\" in one cross-process copy, \"shared\" with each rank copying half, or\n"
            "\"auto\" for whichever it measures to be quickest."),
    SETTING(
        "STORES", TW_CONFIG_WORD, device.stores, "auto",
        "How the software NIC writes 2 KiB and more for a peer: \"cached\", \"uncached\" to go\n"
        "through main memory, or \"auto\" for whichever it measures to be quicker."),
    SETTING("RQ_INLINE", TW_CONFIG_SWITCH, device.rq_inline, "y",
            "Ask an hns device to write small messages into the receive WQE itself."),
    SETTING("SOFT_RQ_INLINE", TW_CONFIG_SWITCH, device.soft_rq_inline, "y",
            "Whether soft-hns grants RQ inline. Without it, it is a hip08 that refuses."),
    SETTING("SEG_SIZE", TW_CONFIG_BYTES, iface.max_message, "auto",
            "The size of a receive buffer, and so of the largest eager or active message with\n"
            "its header. \"auto\" is 32832 on soft-mlx5, and else 8256. All processes of a job\n"
            "need the same value."),
    SETTING("RX_QUEUE_LEN", TW_CONFIG_COUNT_OR_AUTO, iface.rx_depth, "auto",
            "Receive buffers in each receive queue. \"auto\" is 128, and on a real mlx5 NIC up to\n"
            "4096, within a quarter of the locked-memory limit."),
    SETTING("TX_QUEUE_LEN", TW_CONFIG_COUNT, iface.tx_depth, TEXT(TW_DEFAULT_TX_DEPTH),
            "Basic blocks of 64 bytes in each send queue."),
    SETTING("WINDOW", TW_CONFIG_COUNT, iface.window, TEXT(TW_DEFAULT_WINDOW),
            "Credits for each peer: how much may be in flight to it before sends have to wait."),
    SETTING("TM_LIST_SIZE", TW_CONFIG_COUNT, iface.list_size, TEXT(TW_DEFAULT_LIST_SIZE),
            "Entries in the NIC's tag list, if the device has that many; a ConnectX has 127.\n"
            "Receives that do not fit are matched on the host."),
    SETTING("NUM_DCI", TW_CONFIG_COUNT, iface.initiators, TEXT(TW_DEFAULT_INITIATORS),
            "DC initiators in the pool that all peers share (mlx5)."),
    SETTING("GID_INDEX", TW_CONFIG_WORD, device.gid_index, "auto",
            "The GID that a verbs port sends from. \"auto\" takes none on InfiniBand unless the\n"
            "port needs one, and prefers version 2 and IPv4 on RoCE."),
    SETTING("PKEY", TW_CONFIG_WORD, device.pkey, "auto",
            "The InfiniBand partition, in hexadecimal. \"auto\" takes the port's first with full\n"
            "membership, or else its first."),
    SETTING("SL", TW_CONFIG_COUNT, device.service_level, "0",
            "The service level on InfiniBand, or the Ethernet priority on RoCE."),
    SETTING("TRAFFIC_CLASS", TW_CONFIG_COUNT_OR_AUTO, device.traffic_class, "auto",
            "The traffic class of packets routed by GID; on RoCE v2, four times the DSCP. There\n"
            "\"auto\" takes the port's global class, or else 106, as UCX does. Elsewhere it is 0."),
    SETTING("RSS_QUEUES", TW_CONFIG_TEXT, iface.rss_queues, "auto",
            "Receive queues that the peers' flows are spread over (mlx4): a power of two, or\n"
            "\"auto\" for one per core of the host, up to 16."),
    SETTING("RSS_KEY", TW_CONFIG_TEXT, iface.rss_key, "auto",
            "The Toeplitz key, as 40 bytes in hexadecimal (mlx4). \"auto\" is Microsoft's."),
    SETTING(
        "RSS_FIELDS", TW_CONFIG_TEXT, iface.rss_fields, "auto",
        "What is hashed (mlx4): \"ipv4\", \"ipv4,udp\", or \"auto\" for all that the device can."),
    SETTING("MTU", TW_CONFIG_COUNT, iface.mtu, TEXT(TW_DEFAULT_MTU),
            "The longest IP packet to send, if the port takes that much (mlx4)."),
    SETTING("TIMEOUT", TW_CONFIG_SECONDS, iface.timeout, TEXT(TW_DEFAULT_TIMEOUT) "s",
            "How long a peer may leave frames unanswered before it counts as dead (mlx4)."),
    SETTING("WIRE_FAULTS", TW_CONFIG_WORD, device.wire_faults, "",
            "What soft-mlx4 does to the frames that it sends, for tests. For example:\n"
            "loss=1%,repeat=1%,reorder=1%,seed=7"),
    SETTING("WIRE_CAPTURE", TW_CONFIG_PATH, device.wire_capture, "",
            "A directory in which soft-mlx4 writes the frames that it sends to pcap files."),
    {NULL},
};
