/* SPDX-License-Identifier: BSD-3-Clause */
/* What a direct call asks of a datatype, without a convertor. */
#pragma once

#include "mtl/mtl.h"

TW_INLINE bool tw_mtl_type_is_contiguous(const ompi_datatype_t *type, size_t count)
{
    return tw_likely(type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) ||
           (count == 1 && (type->super.flags & OPAL_DATATYPE_FLAG_CONTIGUOUS));
}

/* The case that the shortest paths are for. */
TW_INLINE bool tw_mtl_type_is_plain(const ompi_datatype_t *type)
{
    return tw_likely((type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) && !opal_using_threads());
}

TW_INLINE const char *tw_mtl_type_first_byte(const void *buffer, const ompi_datatype_t *type)
{
    return (const char *)buffer + type->super.true_lb;
}
