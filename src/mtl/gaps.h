/* SPDX-License-Identifier: BSD-3-Clause */
/* Packs and unpacks a buffer that is not contiguous, piece by piece and from its start. */
#pragma once

#include "mtl/mtl.h"

#include <opal/datatype/opal_convertor.h>

/*
 * Equal blocks at equal distances, as in a matrix's column or an MPI vector, are copied by a loop
 * of the MTL's. Open MPI's convertor does the rest, at a higher cost for each message and block.
 */
struct tw_mtl_gaps {
    opal_convertor_t *convertor; /* NULL for equal blocks */
    char *block;                 /* the one that holds the next byte */
    size_t offset;               /* of that byte in its block */
    size_t block_length;
    size_t stride;
};

/* False, with GAPS unchanged, unless the buffer consists of equal blocks. */
bool tw_mtl_gaps_use_blocks(struct tw_mtl_gaps *gaps, const void *buffer, size_t count,
                            const opal_datatype_t *type);

/* False without memory. */
bool tw_mtl_gaps_create_convertor(struct tw_mtl_gaps *gaps, const void *buffer, size_t count,
                                  ompi_datatype_t *type, bool is_send);
void tw_mtl_gaps_destroy_convertor(struct tw_mtl_gaps *gaps);

/*
 * Packs the next LENGTH bytes, which the buffer must have. Returns how many it packed: a convertor
 * stops early rather than split an element.
 */
size_t tw_mtl_gaps_pack(struct tw_mtl_gaps *gaps, void *to, size_t length);
void tw_mtl_gaps_unpack(struct tw_mtl_gaps *gaps, const void *from, size_t length);

TW_INLINE bool tw_mtl_type_is_contiguous(const ompi_datatype_t *type, size_t count)
{
    return tw_likely(type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) ||
           (count == 1 && (type->super.flags & OPAL_DATATYPE_FLAG_CONTIGUOUS));
}

/* The fast paths take contiguous data in a process without threads. */
TW_INLINE bool tw_mtl_type_suits_fast_path(const ompi_datatype_t *type)
{
    return tw_likely((type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) && !opal_using_threads());
}

TW_INLINE const char *tw_mtl_type_first_byte(const void *buffer, const ompi_datatype_t *type)
{
    return (const char *)buffer + type->super.true_lb;
}
