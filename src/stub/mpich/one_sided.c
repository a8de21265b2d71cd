/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Puts, gets and accumulates on the stub's windows. Under plain mpirun they need nothing of a
 * target on the same host, but this MPICH would send it a message.
 *
 * The common access, with one basic type, is done here. Any other goes to the process's own window,
 * so MPICH still does all the work on datatypes.
 */
#include "stub/mpich/own_window.h"
#include "stub/mpich/reducible.h"
#include "stub/mpich/windows.h"

#include <limits.h>
#include <string.h>

struct data {
    void *address;
    MPI_Count count;
    int type;
};

/* Any of the calls. A put is an MPI_REPLACE, and a get fetches with MPI_NO_OP. */
struct access {
    bool is_atomic;
    bool fetches;
    int op;
    struct data origin, result, target;
    const void *compare; /* if not NULL, the op takes place only if the target equals this */
    pthread_mutex_t *lock;
};

/* Fills in the target's address and lock. False if MPICH is to send it, or to raise an error. */
TW_INLINE bool locate(struct access *access, MPI_Handle handle, int rank, MPI_Aint displacement)
{
    const struct tw_window *window = tw_window_find(handle);

    if (!window || rank < 0 || rank >= window->ranks || displacement < 0)
        return false;

    const struct tw_window_part *part = &window->parts[rank];

    if (!part->base || (access->is_atomic && !part->lock))
        return false;
    access->target.address = part->base + displacement * part->unit;
    access->lock = part->lock;
    return true;
}

TW_INLINE bool are_alike(struct data one, struct data other)
{
    return one.type == other.type && one.count == other.count;
}

TW_INLINE bool is_simple(const struct access *access)
{
    return tw_mpich_is_basic(access->target.type) && access->target.count > 0 &&
           access->target.count <= INT_MAX && !tw_own_window.may_get_gpu_buffers &&
           (access->op == MPI_NO_OP || access->op == MPI_REPLACE ||
            tw_mpich_is_reducible(access->op, access->target.type)) &&
           (access->op == MPI_NO_OP || are_alike(access->origin, access->target)) &&
           (!access->fetches || are_alike(access->result, access->target));
}

TW_INLINE void lock_target(const struct access *access)
{
    if (access->is_atomic)
        pthread_mutex_lock(access->lock);
}

TW_INLINE int unlock_target(const struct access *access, int status)
{
    if (access->is_atomic)
        pthread_mutex_unlock(access->lock);
    return status;
}

TW_INLINE int perform_simple(const struct access *access)
{
    const struct data target = access->target;
    const size_t length = target.count * tw_mpich_basic_size(target.type);
    int status = MPI_SUCCESS;

    lock_target(access);

    const bool differs = access->compare && memcmp(target.address, access->compare, length) != 0;

    if (access->fetches)
        memmove(access->result.address, target.address, length);
    if (access->op == MPI_REPLACE && !differs)
        memmove(target.address, access->origin.address, length);
    else if (access->op != MPI_REPLACE && access->op != MPI_NO_OP)
        status = TW_MPI(Reduce_local)(access->origin.address, target.address, (int)target.count,
                                      target.type, access->op);
    return unlock_target(access, status);
}

/* Ends an access that has been started on the own window, in place of the program's WINDOW. */
TW_INLINE int finish_on_own_window(const struct access *access, int status, MPI_Handle window)
{
    status = unlock_target(access, status ?: TW_MPI(Win_flush)(0, tw_own_window.handle));
    if (status != MPI_SUCCESS)
        TW_MPI(Win_call_errhandler)(window, status);
    return status;
}

TW_INLINE MPI_Count bits_of_counts(const struct access *access)
{
    return access->origin.count | access->result.count | access->target.count;
}

/*
 * Exports NAME with SUFFIX. DESCRIPTION fills in its struct access. With MPI_PROC_NULL as the
 * target, MPICH checks the arguments, and gives a request that is complete.
 */
#define REPLACE_ACCESS(name, suffix, parameters, arguments, description)                           \
    int MPI_##name##suffix parameters;                                                             \
    TW_INLINE int name##suffix(__typeof__(MPI_##name##suffix) *next, TW_UNPACK parameters)         \
    {                                                                                              \
        struct access access = {TW_UNPACK description};                                            \
        const MPI_Handle given = window;                                                           \
                                                                                                   \
        TW_MPICH_REQUIRE_NEXT(next, name, bits_of_counts(&access));                                \
        if (!locate(&access, window, rank, displacement))                                          \
            return next arguments;                                                                 \
        if (is_simple(&access)) {                                                                  \
            rank = MPI_PROC_NULL;                                                                  \
            return next arguments ?: perform_simple(&access);                                      \
        }                                                                                          \
        window = tw_own_window.handle;                                                             \
        rank = 0;                                                                                  \
        displacement = (MPI_Aint)access.target.address;                                            \
        lock_target(&access);                                                                      \
        return finish_on_own_window(&access, next arguments, given);                               \
    }                                                                                              \
    TW_MPICH_REPLACE(name##suffix, name##suffix, parameters, arguments)

/* NAME, and REQUESTING, which also gives a request. */
#define REPLACE_PAIR(name, requesting, suffix, parameters, arguments, description)                 \
    REPLACE_ACCESS(name, suffix, parameters, arguments, description)                               \
    REPLACE_ACCESS(requesting, suffix, (TW_UNPACK parameters, void *request),                      \
                   (TW_UNPACK arguments, request), description)

/* The PARAMETERS are a macro that takes the type of the counts. */
#define REPLACE_FAMILY(name, requesting, parameters, arguments, description)                       \
    REPLACE_PAIR(name, requesting, , (parameters(int), MPI_Handle window),                         \
                 (TW_UNPACK arguments, window), description)                                       \
    REPLACE_PAIR(name, requesting, _c, (parameters(MPI_Count), MPI_Handle window),                 \
                 (TW_UNPACK arguments, window), description)

#define BUFFER(name, count_type) void *name##_start, count_type name##_count, MPI_Handle name##_type
#define TARGET(count_type)       int rank, MPI_Aint displacement, count_type count, MPI_Handle type
#define COPY(count_type)         BUFFER(origin, count_type), TARGET(count_type)
#define ACCUMULATE(count_type)   COPY(count_type), MPI_Handle op
#define GET_ACCUMULATE(count_type)                                                                 \
    BUFFER(origin, count_type), BUFFER(result, count_type), TARGET(count_type), MPI_Handle op

#define ORIGIN    origin_start, origin_count, origin_type
#define RESULT    result_start, result_count, result_type
#define TARGET_AT rank, displacement, count, type

REPLACE_FAMILY(Put, Rput, COPY, (ORIGIN, TARGET_AT),
               (.op = MPI_REPLACE, .origin = {ORIGIN}, .target = {NULL, count, type}))
REPLACE_FAMILY(Get, Rget, COPY, (ORIGIN, TARGET_AT),
               (.op = MPI_NO_OP, .fetches = true, .result = {ORIGIN},
                .target = {NULL, count, type}))
REPLACE_FAMILY(Accumulate, Raccumulate, ACCUMULATE, (ORIGIN, TARGET_AT, op),
               (.is_atomic = true, .op = op, .origin = {ORIGIN}, .target = {NULL, count, type}))
REPLACE_FAMILY(Get_accumulate, Rget_accumulate, GET_ACCUMULATE, (ORIGIN, RESULT, TARGET_AT, op),
               (.is_atomic = true, .op = op, .fetches = true, .origin = {ORIGIN},
                .result = {RESULT}, .target = {NULL, count, type}))

#define ONE_ELEMENT                                                                                \
    .is_atomic = true, .fetches = true, .origin = {origin, 1, type}, .result = {result, 1, type},  \
    .target = {NULL, 1, type}

REPLACE_ACCESS(Fetch_and_op, ,
               (void *origin, void *result, MPI_Handle type, int rank, MPI_Aint displacement,
                MPI_Handle op, MPI_Handle window),
               (origin, result, type, rank, displacement, op, window), (ONE_ELEMENT, .op = op))
REPLACE_ACCESS(Compare_and_swap, ,
               (void *origin, void *compare, void *result, MPI_Handle type, int rank,
                MPI_Aint displacement, MPI_Handle window),
               (origin, compare, result, type, rank, displacement, window),
               (ONE_ELEMENT, .op = MPI_REPLACE, .compare = compare))
