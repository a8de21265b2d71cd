/* SPDX-License-Identifier: BSD-3-Clause */
/* Bare mlx5 queues on the software NIC, with an initiator that sends to their own target. */
#pragma once

#include "dct/target.h"
#include "device/mlx5/soft.h"
#include "hw/mlx5/segments.h"
#include "tm/taglist.h"

#define RINGS_SRQ_DEPTH   64
#define RINGS_BUFFER_SIZE 256
#define RINGS_SQ_DEPTH    16

struct rings {
    struct tw_device *device;
    struct tw_mlx5_context *context;
    struct tw_mlx5_cq recv_cq;
    struct tw_mlx5_cq send_cq;
    struct tw_mlx5_srq srq;
    struct tw_mlx5_sq commands;
    struct tw_mlx5_sq initiator;
    struct tw_taglist list;
    struct tw_dc_target target;
    struct mlx5_wqe_av av;
    struct tw_mr *mr; /* of the two arrays, for local and remote access */
    uint8_t buffers[RINGS_SRQ_DEPTH][RINGS_BUFFER_SIZE];
    uint8_t memory[1024];
};

/* The target is in RESET. */
struct rings *rings_create(unsigned tags, unsigned recv_cq_depth);
/* The target is in RTR. */
struct rings *rings_open(unsigned tags);
void rings_start_target(struct rings *rings);
void rings_close(struct rings *rings);

/* Starts a WQE to the target; *NEXT is where its segments go. */
uint8_t *rings_begin(struct rings *rings, uint8_t **next);
/* Posts it signalled, steps the NIC a few times, and gives its CQE's syndrome, or 0. */
int rings_finish(struct rings *rings, uint8_t *wqe, const uint8_t *end, unsigned opcode);

/* The message is in the target's NIC when this returns. */
void rings_send(struct rings *rings, uint8_t opcode, uint64_t tag, size_t payload_length);

/* Takes the next receive CQE, which must have this app_op, and recycles its SRQ WQE. */
struct mlx5_cqe64 rings_expect(struct rings *rings, enum tw_mlx5_tm_event event);
