/* SPDX-License-Identifier: BSD-3-Clause */
/* Channels on soft-mlx4 in one process, which send numbered messages and check those they get. */
#pragma once

#include "device/mlx4/soft.h"
#include "rss/internal.h"
#include "test/harness/unit.h"

#define END_MEMORY (1 << 18)

struct end {
    struct tw_device *device;
    struct tw_rss_channel channel;
    struct tw_rss_flow *flow;
    uint8_t *memory; /* open to peers; byte I is I % 251 at first */
    struct tw_mr *mr;
    uint32_t sent;
    uint32_t received;
    uint64_t bytes_sent;
    uint64_t bytes_received;
    unsigned finished;
    unsigned failed;
    ucs_status_t failure; /* the last */
};

/* The defaults, with four queues. */
struct tw_settings end_settings(void);

/* Its timer runs only if the test starts it. FAULTS may be NULL. */
struct end *end_open(const struct tw_settings *settings, const char *faults);
void end_connect(struct end *end, const struct tw_rss_address *address);
void ends_connect(struct end *a, struct end *b);
void end_shut_down(struct end *end);
/* Does not wait for anything that is outstanding. */
void end_close(struct end *end);

static inline struct sn_mlx4 *end_nic(struct end *end)
{
    return &tw_mlx4_soft_of(end->channel.context)->nic;
}

/*
 * Takes one message of 4 bytes or more if the flow admits it.
 * With REPORT, it counts as finished later.
 */
bool end_try_send(struct end *end, size_t length, bool report);
/* A write from, or a read to, this end's memory at OFFSET. */
void end_access(struct end *end, uint8_t kind, size_t offset, const void *remote, uint32_t rkey,
                size_t length);
void end_poll(struct end *end);
/* Counts and frees the finished transfers. Called inside the guard. */
void end_collect(struct end *end);

/* Polls A, and B unless it is NULL. Fails the test once DEADLINE, which starts as 0, has passed. */
void ends_poll(struct end *a, struct end *b, uint64_t *deadline);

#define ends_wait(a, b, condition)                                                                 \
    for (uint64_t deadline = 0; !(condition);)                                                     \
    ends_poll(a, b, &deadline)
