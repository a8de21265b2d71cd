/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Where the targets are that have introduced themselves.
 *
 * To answer a rendezvous, software has the sender's key and number from the request and its LID
 * from the CQE. Where packets are routed by GID that is not enough, so there a sender gives its
 * whole address ahead of its first request. An entry lasts as long as the port.
 */
#pragma once

#include "dct/target.h"

struct tw_dc_directory {
    void *root; /* tsearch's */
};

static inline bool tw_dc_needs_introduction(const struct tw_mlx5_context *context)
{
    return context->av_size > TW_MLX5_AV_COMPACT;
}

/* False if there is no memory. */
bool tw_dc_directory_add(struct tw_dc_directory *directory, const struct tw_dc_address *address);

/* Fills in the location that goes with the key and the number, if it is known. */
bool tw_dc_directory_locate(const struct tw_dc_directory *directory, struct tw_dc_address *address);

void tw_dc_directory_destroy(struct tw_dc_directory *directory);
