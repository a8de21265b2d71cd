/* SPDX-License-Identifier: BSD-3-Clause */
/* Compares a communicator with MPI_COMM_WORLD once, and keeps the answer in an attribute. */
#include "stub/mpich/job.h"

#include <pthread.h>

static int key;

static void create_key(void)
{
    TW_MPI(Comm_create_keyval)(NULL, NULL, &key, NULL);
}

static bool has_world(void)
{
    int has_started, has_ended;

    TW_MPI(Initialized)(&has_started);
    TW_MPI(Finalized)(&has_ended);
    return has_started && !has_ended;
}

static bool lies_in_world(MPI_Handle comm)
{
    int group, world, outsiders, count = 1;

    if (TW_MPI(Comm_group)(comm, &group) != MPI_SUCCESS)
        return false;
    TW_MPI(Comm_group)(MPI_COMM_WORLD, &world);
    TW_MPI(Group_difference)(group, world, &outsiders);
    TW_MPI(Group_size)(outsiders, &count);
    TW_MPI(Group_free)(&outsiders);
    TW_MPI(Group_free)(&world);
    TW_MPI(Group_free)(&group);
    return count == 0;
}

bool tw_mpich_is_within_job(MPI_Handle comm)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *answer = NULL;
    int found = false;

    if ((int)comm == MPI_COMM_WORLD)
        return true;
    if ((int)comm == MPI_COMM_NULL || !has_world())
        return false;
    pthread_once(&once, create_key);
    if (TW_MPI(Comm_get_attr)(comm, key, &answer, &found) == MPI_SUCCESS && !found) {
        answer = lies_in_world(comm) ? &key : NULL;
        TW_MPI(Comm_set_attr)(comm, key, answer);
    }
    return answer;
}
