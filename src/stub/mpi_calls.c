/* SPDX-License-Identifier: BSD-3-Clause */
/* Learns of a communicator's end from an attribute, which MPI deletes then. */
#include "stub/mpi_calls.h"

#include "base/compiler.h"

#include <stddef.h>

int PMPI_Comm_create_keyval(void *copy, void *delete, int *key, void *state);
int PMPI_Comm_free_keyval(int *key);
int PMPI_Comm_set_attr(void *comm, int key, void *value);

static int copy_nothing(TW_UNUSED void *comm, TW_UNUSED int key, TW_UNUSED void *state,
                        TW_UNUSED void *value, TW_UNUSED void *copy, int *is_copied)
{
    *is_copied = 0;
    return 0;
}

bool tw_mpi_watch_comm(void *comm, int (*on_free)(void *comm))
{
    int key;

    if (TW_MPI(Comm_create_keyval)(copy_nothing, on_free, &key, NULL) != 0)
        return false;

    const int result = TW_MPI(Comm_set_attr)(comm, key, NULL);

    TW_MPI(Comm_free_keyval)(&key);
    return result == 0;
}
