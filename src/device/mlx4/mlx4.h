/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The calls that create mlx4 queues. soft.c implements them on the software NIC, and the other
 * files of this folder on a real one. Only this header is for the layers above.
 */
#pragma once

#include "device/device.h"
#include "device/mlx4/keys.h"
#include "hw/mlx4/cq.h"
#include "hw/mlx4/packet.h"
#include "hw/mlx4/sq.h"
#include "hw/mlx4/wq.h"

/* Where a context's frames come from and go to. It travels in addresses, so it has no padding. */
struct tw_mlx4_station {
    uint8_t mac[ETH_ALEN];
    __be32 ip;
    __be16 udp_port;
} __attribute__((packed));

struct tw_mlx4_limits {
    unsigned mtu;
    unsigned max_queues; /* in an indirection table */
    unsigned max_wqes;
    unsigned burst;       /* the most frames that one step receives; 0 if they come at any time */
    uint32_t path_bytes;  /* what a software NIC takes for a target that is not polled; else 0 */
    uint64_t hash_fields; /* IBV_RX_HASH_* */
};

/* What a device can tell of a peer's port, and of the frames that were sent to it. */
enum tw_mlx4_presence {
    TW_MLX4_UNKNOWN,
    TW_MLX4_UNPLUGGED,     /* no port has its MAC address any more */
    TW_MLX4_LISTENING,     /* it is alive, and has received all the frames */
    TW_MLX4_AWAY,          /* it is alive, and some frames wait for its next call */
    TW_MLX4_AWAY_WITH_ALL, /* the same, and none is lost even if this context closes */
};

/* One iface's share of a device. One thread at a time may use it. */
struct tw_mlx4_context {
    const struct tw_mlx4_context_ops *ops;
    struct tw_mlx4_station station;
    int event_fd;      /* readable after an event that arm asked for */
    const char *fault; /* set once the device has failed for good, by step or arm */
};

/*
 * Creating calls return 0 or a handle; or else -1 or NULL, with the cause and nothing to undo.
 * Depths are powers of two. An object goes before those that it is built on.
 */
struct tw_mlx4_context_ops {
    void (*close)(struct tw_mlx4_context *context);

    /* Comes before each poll of the CQs. True if the device did work on this core. */
    bool (*step)(struct tw_mlx4_context *context);
    /* Asks for an event at the CQ's next entry. False: do not sleep yet. */
    bool (*arm)(struct tw_mlx4_context *context, struct tw_mlx4_cq *cq);
    /* Optional. Fails if frames to that station are sure to be lost although it is there. */
    int (*route)(struct tw_mlx4_context *context, const struct tw_mlx4_station *to,
                 struct tw_error *error);
    /* Optional. */
    enum tw_mlx4_presence (*presence)(struct tw_mlx4_context *context, const uint8_t mac[ETH_ALEN]);

    int (*create_cq)(struct tw_mlx4_context *context, unsigned depth, struct tw_mlx4_cq *cq,
                     struct tw_error *error);
    void (*destroy_cq)(struct tw_mlx4_context *context, struct tw_mlx4_cq *cq);

    /* A LOG_RANGE above 0 gives this WQ and the next ones aligned, consecutive numbers. */
    int (*create_wq)(struct tw_mlx4_context *context, unsigned depth, unsigned log_range,
                     struct tw_mlx4_cq *cq, struct tw_mlx4_wq *wq, struct tw_error *error);
    int (*modify_wq)(struct tw_mlx4_context *context, struct tw_mlx4_wq *wq,
                     enum ibv_wq_state state, struct tw_error *error);
    void (*destroy_wq)(struct tw_mlx4_context *context, struct tw_mlx4_wq *wq);

    /* An indirection table over the WQs, and on it an RSS QP that is ready to receive. */
    void *(*create_rss)(struct tw_mlx4_context *context, const struct tw_mlx4_wq *wqs,
                        unsigned count, const uint8_t key[TW_MLX4_RSS_KEY_SIZE], uint64_t fields,
                        struct tw_error *error);
    void (*destroy_rss)(struct tw_mlx4_context *context, void *rss);

    /* Steers the UDP frames for the context's station to the RSS QP. */
    void *(*create_rule)(struct tw_mlx4_context *context, void *rss, struct tw_error *error);
    void (*destroy_rule)(struct tw_mlx4_context *context, void *rule);

    /* A raw packet QP, ready to send, with the sizes that tw_mlx4_sq_size_for gives. */
    int (*create_sq)(struct tw_mlx4_context *context, const struct ibv_qp_cap *wanted,
                     struct tw_mlx4_cq *cq, struct tw_mlx4_sq *sq, struct tw_error *error);
    /* Takes it through RESET to RTS, and formats the ring on the way. */
    int (*reset_sq)(struct tw_mlx4_context *context, struct tw_mlx4_sq *sq, struct tw_error *error);
    void (*destroy_sq)(struct tw_mlx4_context *context, struct tw_mlx4_sq *sq);
};

struct tw_mlx4_device {
    struct tw_device base;
    struct tw_mlx4_limits limits;
    struct tw_mlx4_keys keys;
    struct tw_mlx4_context *(*open_context)(struct tw_mlx4_device *device, struct tw_error *error);
};

/* For a port without an IPv4 address. Frames go by MAC address, so it need not be unique. */
static inline __be32 tw_mlx4_link_local_ip(const uint8_t mac[ETH_ALEN])
{
    return htobe32(UINT32_C(0xa9fe0000) | (1 + (mac[3] ^ mac[5]) % 254) << 8 | mac[4]);
}

static inline void tw_mlx4_limits_describe(const struct tw_mlx4_limits *limits, FILE *out)
{
    fprintf(out, "  tag matching: by the host\n");
    fprintf(out, "  RSS: up to %u queues, by Toeplitz hash of IPv4 addresses%s; MTU %u\n",
            limits->max_queues,
            limits->hash_fields & IBV_RX_HASH_SRC_PORT_UDP ? " and UDP ports" : "", limits->mtu);
}
