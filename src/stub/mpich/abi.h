/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What this folder needs of MPICH's mpi.h, which MPICH keeps stable between releases. The stub
 * serves every MPI, so it cannot include the header or link the library.
 */
#pragma once

#include "stub/mpi_calls.h"

#include <stdbool.h>
#include <stdint.h>

/* MPICH's handles are ints. Other MPIs pass pointers through the same calls, so these are words. */
typedef intptr_t MPI_Handle;
typedef intptr_t MPI_Aint;
typedef int64_t MPI_Count;

enum {
    MPI_SUCCESS = 0,
    MPI_ERR_NO_MEM = 34,
    MPI_ERRORS_RETURN = 0x54000001,
    MPI_MODE_NOCHECK = 1024,
    MPI_PROC_NULL = -1,
    MPI_UNDEFINED = -32766,
    MPI_COMM_NULL = 0x04000000,
    MPI_COMM_WORLD = 0x44000000,
    MPI_INFO_NULL = 0x1c000000,
    MPI_BYTE = 0x4c00010d,
    MPI_MAX = 0x58000001,
    MPI_MIN = 0x58000002,
    MPI_SUM = 0x58000003,
    MPI_PROD = 0x58000004,
    MPI_BXOR = 0x5800000a,
    MPI_REPLACE = 0x5800000d,
    MPI_NO_OP = 0x5800000e,
    MPI_WIN_CREATE_FLAVOR = 0x66000007,
    MPI_WIN_CREATE_FLAVOR_IN_FORTRAN = 0x66000008,
    MPI_WIN_FLAVOR_ALLOCATE = 2,
    MPI_WIN_FLAVOR_SHARED = 4,
    MPI_COMM_TYPE_SHARED = 1,
    MPI_COMM_TYPE_HW_GUIDED = 2,
    MPI_COMM_TYPE_RESOURCE_GUIDED = 4,
    MPI_MAX_LIBRARY_VERSION_STRING = 8192,
};

#define MPI_IN_PLACE ((void *)-1)

/* A predefined type with no padding, whose handle holds its size. */
static inline bool tw_mpich_is_basic(int type)
{
    return type >> 24 == MPI_BYTE >> 24;
}

static inline unsigned tw_mpich_basic_size(int type)
{
    return (uint8_t)(type >> 8);
}

int PMPI_Get_library_version(char *text, int *length);
int PMPI_Initialized(int *flag);
int PMPI_Finalized(int *flag);
int PMPI_Info_get(MPI_Handle info, const char *key, int length, char *value, int *found);
int PMPI_Comm_rank(MPI_Handle comm, int *rank);
int PMPI_Comm_size(MPI_Handle comm, int *size);
int PMPI_Comm_split(MPI_Handle comm, int color, int key, int *result);
int PMPI_Comm_group(MPI_Handle comm, int *group);
int PMPI_Comm_remote_group(MPI_Handle comm, int *group);
int PMPI_Comm_test_inter(MPI_Handle comm, int *flag);
int PMPI_Comm_get_parent(int *both);
int PMPI_Group_union(MPI_Handle group, MPI_Handle more, int *all);
int PMPI_Group_difference(MPI_Handle group, MPI_Handle less, int *rest);
int PMPI_Group_size(MPI_Handle group, int *size);
int PMPI_Group_free(int *group);
int PMPI_Comm_free(int *comm);
int PMPI_Comm_call_errhandler(MPI_Handle comm, int error);
int PMPI_Allgather(const void *own, int own_count, MPI_Handle own_type, void *all, int count,
                   MPI_Handle type, MPI_Handle comm);
int PMPI_Op_create(void (*function)(void *, void *, const int *, const int *), int commutes,
                   int *op);
int PMPI_Op_free(int *op);
int PMPI_Reduce_local(const void *in, void *in_out, int count, MPI_Handle type, MPI_Handle op);
int PMPI_Win_create(void *base, MPI_Aint size, int unit, MPI_Handle info, MPI_Handle comm,
                    int *window);
int PMPI_Win_create_dynamic(MPI_Handle info, MPI_Handle comm, int *window);
int PMPI_Win_flush(int rank, MPI_Handle window);
int PMPI_Win_set_errhandler(MPI_Handle window, MPI_Handle handler);
int PMPI_Win_call_errhandler(MPI_Handle window, int error);
int PMPI_Win_lock_all(int assertion, MPI_Handle window);
int PMPI_Win_unlock_all(MPI_Handle window);
int PMPI_Win_free(int *handle);
