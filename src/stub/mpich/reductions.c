/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Short reductions, for an MPICH that takes each rank for a host of its own, and so no longer
 * reduces in shared memory.
 *
 * With a predefined op it scatters the items and gathers the results, even for two items. That
 * takes twice the steps of its algorithm for a program's own op. So the stub wraps the op in one.
 */
#include "stub/mpich.h"
#include "stub/mpich/replace.h"

/* Up to here a message's time is mostly that of any message. */
#define MOST_SHORT_BYTES 8192

/* The op of the program's call. MPICH runs the reductions of a blocking call on its thread. */
static _Thread_local __attribute__((tls_model("initial-exec"))) int wrapped_op;

static void apply_wrapped_op(void *in, void *in_out, const int *count, const int *type)
{
    TW_MPI(Reduce_local)(in, in_out, *count, *type, wrapped_op);
}

/* The op to use, where MPICH scatters more than SCATTERED_ABOVE bytes. All ranks decide alike. */
static MPI_Handle choose_op(MPI_Handle op, MPI_Count count, MPI_Handle type, size_t scattered_above)
{
    if (!tw_mpich_hosts_are_hidden || count <= 1 || !tw_mpich_is_basic((int)type))
        return op;

    const size_t bytes = count * tw_mpich_basic_size((int)type);
    int wrapper;

    if (bytes > MOST_SHORT_BYTES || bytes <= scattered_above || !tw_mpich_is_reduction((int)op) ||
        TW_MPI(Op_create)(apply_wrapped_op, true, &wrapper) != MPI_SUCCESS)
        return op;
    wrapped_op = (int)op;
    return wrapper;
}

/* Exports NAME with SUFFIX. Its parameters are those of MPI_Allreduce up to the op, and the REST.
 */
#define REPLACE_REDUCTION(name, suffix, count_type, scattered_above, rest, rest_arguments)         \
    TW_INLINE int name##suffix(int (*next)(PARAMETERS(count_type), TW_UNPACK rest),                \
                               PARAMETERS(count_type), TW_UNPACK rest)                             \
    {                                                                                              \
        if (tw_unlikely(!next) && !(next = tw_mpich_find_plain_call("MPI_" #name, count)))         \
            return tw_next_refuse("MPI_" #name #suffix);                                           \
                                                                                                   \
        const MPI_Handle used = choose_op(op, count, type, scattered_above);                       \
                                                                                                   \
        if (used == op)                                                                            \
            return next(in, out, count, type, op, TW_UNPACK rest_arguments);                       \
                                                                                                   \
        const int status = next(in, out, count, type, used, TW_UNPACK rest_arguments);             \
                                                                                                   \
        TW_MPI(Op_free)(&(int){(int)used});                                                        \
        return status;                                                                             \
    }                                                                                              \
    TW_MPICH_REPLACE(name##suffix, name##suffix, (PARAMETERS(count_type), TW_UNPACK rest),         \
                     (in, out, count, type, op, TW_UNPACK rest_arguments))

#define PARAMETERS(count_type)                                                                     \
    const void *in, void *out, count_type count, MPI_Handle type, MPI_Handle op

#define REPLACE_BOTH_SIZES(name, ...)                                                              \
    REPLACE_REDUCTION(name, , int, __VA_ARGS__)                                                    \
    REPLACE_REDUCTION(name, _c, MPI_Count, __VA_ARGS__)

REPLACE_BOTH_SIZES(Allreduce, 8, (MPI_Handle comm), (comm))
REPLACE_BOTH_SIZES(Reduce, 2048, (int root, MPI_Handle comm), (root, comm))
