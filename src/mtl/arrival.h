/* SPDX-License-Identifier: BSD-3-Clause */
/* The iface's callbacks for messages that meet none of its receives. */
#pragma once

#include <uct/api/uct.h>

ucs_status_t tw_mtl_arrival_on_eager(void *argument, void *data, size_t length, unsigned flags,
                                     uct_tag_t tag, uint64_t immediate, void **context);
ucs_status_t tw_mtl_arrival_on_rndv(void *argument, unsigned flags, uint64_t tag,
                                    const void *header, unsigned header_length, uint64_t address,
                                    size_t length, const void *packed_key);
