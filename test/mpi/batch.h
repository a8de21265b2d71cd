/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends a list of messages and checks each, with the receives posted before or after arrival. */
#pragma once

#include "job.h"

enum arrival {
    PREPOSTED,
    UNEXPECTED
};

struct transfer {
    size_t length;
    size_t capacity;   /* of the receive; below `length`, it must report truncation */
    size_t send_block; /* 0 if contiguous */
    size_t receive_block;
    int tag;
    bool any_tag;
    bool any_source;
    bool synchronous;
};

/* Both ranks of a pair pass the same list. Receive i must get message i. */
void batch_run(const struct transfer *transfers, size_t count, enum arrival arrival);
void batch_run_both_ways(const struct transfer *transfers, size_t count);
void batch_run_to_self(const struct transfer *transfers, size_t count, enum arrival arrival);

/* Connects the pair and wakes UCP's offload, which waits for an unexpected message. */
void batch_warm_up(void);
