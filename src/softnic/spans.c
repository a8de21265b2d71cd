/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies to and from a scatter list, starting anywhere in it. */

#include "softnic/spans.h"

#include "softnic/copy.h"

TW_INLINE void copy(struct sn_spans spans, size_t offset, char *flat, size_t length, bool scatter,
                    bool is_uncached)
{
    if (spans.count == 1) {
        char *bytes = (char *)spans.items->iov_base + offset;

        sn_copy_to_peer(scatter ? bytes : flat, scatter ? flat : bytes, length, is_uncached);
        return;
    }
    for (const struct iovec *span = spans.items; length > 0; span++) {
        if (offset >= span->iov_len) {
            offset -= span->iov_len;
            continue;
        }
        char *bytes = (char *)span->iov_base + offset;
        const size_t part = tw_min(span->iov_len - offset, length);

        sn_copy_to_peer(scatter ? bytes : flat, scatter ? flat : bytes, part, is_uncached);
        flat += part;
        length -= part;
        offset = 0;
    }
}

void sn_spans_gather(struct sn_spans spans, size_t offset, void *to, size_t length)
{
    copy(spans, offset, to, length, false, false);
}

void sn_spans_gather_to_peer(struct sn_spans spans, size_t offset, void *to, size_t length,
                             bool is_uncached)
{
    copy(spans, offset, to, length, false, is_uncached);
}

void sn_spans_scatter(struct sn_spans spans, size_t offset, const void *from, size_t length)
{
    copy(spans, offset, (char *)from, length, true, false);
}

void sn_spans_write(struct sn_spans spans, uint8_t *to, size_t length)
{
    uint64_t word;

    if (length >= sizeof(word) && (uintptr_t)(to + length) % sizeof(word) == 0) {
        length -= sizeof(word);
        sn_spans_gather(spans, length, &word, sizeof(word));
        sn_spans_gather(spans, 0, to, length);
        __atomic_store_n((uint64_t *)(to + length), word, __ATOMIC_RELEASE);
        return;
    }
    sn_spans_gather(spans, 0, to, length - 1);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    sn_spans_gather(spans, length - 1, to + length - 1, 1);
}

unsigned sn_spans_skip(struct sn_spans spans, size_t offset, struct iovec rest[SN_MAX_SPANS])
{
    unsigned count = 0;

    for (unsigned i = 0; i < spans.count; i++) {
        const struct iovec *span = &spans.items[i];
        const size_t skipped = tw_min(offset, span->iov_len);

        offset -= skipped;
        if (skipped < span->iov_len)
            rest[count++] =
                (struct iovec){(char *)span->iov_base + skipped, span->iov_len - skipped};
    }
    return count;
}
