/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies to and from a scatter list, starting anywhere in it. */
#pragma once

#include <stddef.h>
#include <sys/uio.h>

#define SN_MAX_SPANS 64

struct sn_spans {
    const struct iovec *items;
    unsigned count; /* at most SN_MAX_SPANS */
};

/* The list must hold OFFSET + LENGTH bytes. */
void sn_spans_gather(struct sn_spans spans, size_t offset, void *to, size_t length);
void sn_spans_scatter(struct sn_spans spans, size_t offset, const void *from, size_t length);

/* Writes the list from OFFSET on into REST, and returns its count. */
unsigned sn_spans_skip(struct sn_spans spans, size_t offset, struct iovec rest[SN_MAX_SPANS]);
