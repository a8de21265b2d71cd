/* SPDX-License-Identifier: BSD-3-Clause */
/* Packs and unpacks a buffer that is not contiguous. */
#include "mtl/gaps.h"

#include "base/copy.h"

#include <opal/datatype/opal_datatype_internal.h>

bool tw_mtl_gaps_use_blocks(struct tw_mtl_gaps *gaps, const void *buffer, size_t count,
                            const opal_datatype_t *type)
{
    const ptrdiff_t extent = type->ub - type->lb;
    size_t blocks = 1;
    ptrdiff_t stride = extent;

    /* A committed type has a description with its loops merged. A vector's has one entry. */
    if (!(type->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS)) {
        if (type->opt_desc.used != 1 || type->opt_desc.desc->elem.count == 0)
            return false;
        blocks = type->opt_desc.desc->elem.count;
        stride = type->opt_desc.desc->elem.extent;
    }
    const size_t block_length = type->size / blocks;

    /* The bounds are in every Open MPI's ABI, and confirm what its private description says. */
    if (stride <= (ptrdiff_t)block_length ||
        (size_t)(type->true_ub - type->true_lb) != (blocks - 1) * stride + block_length ||
        (count > 1 && (size_t)extent != blocks * stride))
        return false;
    *gaps = (struct tw_mtl_gaps){.block = (char *)((uintptr_t)buffer + type->true_lb),
                                 .block_length = block_length,
                                 .stride = stride};
    return true;
}

bool tw_mtl_gaps_create_convertor(struct tw_mtl_gaps *gaps, const void *buffer, size_t count,
                                  ompi_datatype_t *type, bool is_send)
{
    gaps->convertor = OBJ_NEW(opal_convertor_t);
    if (!gaps->convertor)
        return false;
    (is_send ? opal_convertor_copy_and_prepare_for_send : opal_convertor_copy_and_prepare_for_recv)(
        ompi_mpi_local_convertor, &type->super, count, buffer, 0, gaps->convertor);
    OMPI_DATATYPE_RETAIN(type) /* the program may free it during the transfer */
    return true;
}

void tw_mtl_gaps_destroy_convertor(struct tw_mtl_gaps *gaps)
{
    ompi_datatype_t *type = (ompi_datatype_t *)gaps->convertor->pDesc;

    OBJ_RELEASE(gaps->convertor);
    OMPI_DATATYPE_RELEASE(type)
}

/* A block of N to 2N bytes is two moves of N, which overlap. With N known they need no call. */
TW_INLINE void copy_blocks_in_halves(char *to, size_t to_stride, const char *from,
                                     size_t from_stride, size_t count, size_t length, size_t half)
{
    for (; count > 0; count--, to += to_stride, from += from_stride) {
        memcpy(to, from, half);
        memcpy(to + length - half, from + length - half, half);
    }
}

static void copy_blocks(char *to, size_t to_stride, const char *from, size_t from_stride,
                        size_t count, size_t length)
{
    if (length < 4 || length > 128) {
        for (; count > 0; count--, to += to_stride, from += from_stride)
            tw_copy(to, from, length);
    } else if (length > 64) {
        copy_blocks_in_halves(to, to_stride, from, from_stride, count, length, 64);
    } else if (length > 32) {
        copy_blocks_in_halves(to, to_stride, from, from_stride, count, length, 32);
    } else if (length > 16) {
        copy_blocks_in_halves(to, to_stride, from, from_stride, count, length, 16);
    } else if (length >= 8) {
        copy_blocks_in_halves(to, to_stride, from, from_stride, count, length, 8);
    } else {
        copy_blocks_in_halves(to, to_stride, from, from_stride, count, length, 4);
    }
}

/* A piece may begin and end inside a block, so this takes up to three turns. */
static void copy_piece(struct tw_mtl_gaps *gaps, char *packed, size_t length, bool packs)
{
    while (length > 0) {
        const size_t each = tw_min(gaps->block_length - gaps->offset, length);
        const size_t count = gaps->offset ? 1 : length / each;

        if (packs)
            copy_blocks(packed, each, gaps->block + gaps->offset, gaps->stride, count, each);
        else
            copy_blocks(gaps->block + gaps->offset, gaps->stride, packed, each, count, each);
        packed += count * each;
        length -= count * each;
        gaps->offset += each;
        if (gaps->offset == gaps->block_length) {
            gaps->offset = 0;
            gaps->block += count * gaps->stride;
        }
    }
}

size_t tw_mtl_gaps_pack(struct tw_mtl_gaps *gaps, void *to, size_t length)
{
    if (gaps->convertor)
        opal_convertor_pack(gaps->convertor, &(struct iovec){to, length}, &(uint32_t){1}, &length);
    else
        copy_piece(gaps, to, length, true);
    return length;
}

void tw_mtl_gaps_unpack(struct tw_mtl_gaps *gaps, const void *from, size_t length)
{
    if (!gaps->convertor)
        copy_piece(gaps, (char *)from, length, false);
    else if (length > 0)
        opal_convertor_unpack(gaps->convertor, &(struct iovec){(void *)from, length},
                              &(uint32_t){1}, &length);
}
