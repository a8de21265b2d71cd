/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies to and from a scatter list, starting anywhere in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#define SN_MAX_SPANS 64

struct sn_spans {
    const struct iovec *items;
    unsigned count; /* at most SN_MAX_SPANS */
};

/* The list must hold OFFSET + LENGTH bytes. */
void sn_spans_gather(struct sn_spans spans, size_t offset, void *to, size_t length);
void sn_spans_gather_to_peer(struct sn_spans spans, size_t offset, void *to, size_t length,
                             bool is_uncached);
void sn_spans_scatter(struct sn_spans spans, size_t offset, const void *from, size_t length);
/*
 * Gathers an RDMA write. Its end goes last, since programs poll that to learn that all has landed:
 * a whole word if it is aligned, or else a byte.
 */
void sn_spans_write(struct sn_spans spans, uint8_t *to, size_t length);

/* Writes the list from OFFSET on into REST, and returns its count. */
unsigned sn_spans_skip(struct sn_spans spans, size_t offset, struct iovec rest[SN_MAX_SPANS]);

/* False unless the first HEAD_LENGTH bytes are in one piece, and all the others too. */
static inline bool sn_spans_split(struct sn_spans spans, size_t head_length, const uint8_t **head,
                                  struct iovec *rest)
{
    if (spans.count == 1 && spans.items[0].iov_len >= head_length)
        *rest = (struct iovec){(uint8_t *)spans.items[0].iov_base + head_length,
                               spans.items[0].iov_len - head_length};
    else if (spans.count == 2 && spans.items[0].iov_len == head_length)
        *rest = spans.items[1];
    else
        return false;
    *head = spans.items[0].iov_base;
    return true;
}
