/* SPDX-License-Identifier: BSD-3-Clause */
/* The common pairs of op and type that MPI_Reduce_local surely takes. MPICH judges any other. */
#pragma once

#include "stub/mpich/abi.h"

static inline bool tw_mpich_is_real(int type)
{
    switch (type) {
    case 0x4c00040a: /* MPI_FLOAT */
    case 0x4c00080b: /* MPI_DOUBLE */
    case 0x4c00041c: /* MPI_REAL */
    case 0x4c000829: /* MPI_REAL8 */
    case 0x4c00081f: /* MPI_DOUBLE_PRECISION */
        return true;
    default:
        return false;
    }
}

static inline bool tw_mpich_is_reducible(int op, int type)
{
    switch (type) {
    case 0x4c000405: /* MPI_INT */
    case 0x4c000406: /* MPI_UNSIGNED */
    case 0x4c000807: /* MPI_LONG */
    case 0x4c000808: /* MPI_UNSIGNED_LONG */
    case 0x4c000809: /* MPI_LONG_LONG_INT */
    case 0x4c000819: /* MPI_UNSIGNED_LONG_LONG */
    case 0x4c000439: /* MPI_INT32_T */
    case 0x4c00043d: /* MPI_UINT32_T */
    case 0x4c00083a: /* MPI_INT64_T */
    case 0x4c00083e: /* MPI_UINT64_T */
        return op >= MPI_MAX && op <= MPI_BXOR;
    case 0x4c00041b: /* MPI_INTEGER */
    case 0x4c000831: /* MPI_INTEGER8 */
        return op >= MPI_MAX && op <= MPI_PROD;
    case 0x4c000840: /* MPI_C_FLOAT_COMPLEX */
    case 0x4c001041: /* MPI_C_DOUBLE_COMPLEX */
    case 0x4c00081e: /* MPI_COMPLEX */
    case 0x4c001022: /* MPI_DOUBLE_COMPLEX */
        return op == MPI_SUM;
    default:
        return tw_mpich_is_real(type) && op >= MPI_MAX && op <= MPI_PROD;
    }
}
