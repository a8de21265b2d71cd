/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reductions, for an MPICH that takes each rank for a host of its own, and so no longer reduces in
 * shared memory.
 *
 * With a predefined op it scatters the items and gathers the results, even for two items. That
 * takes twice the steps of its algorithm for a program's own op. So the stub wraps the op of a
 * short reduction in one. For a long one MPICH allocates buffers as long, so the stub gives it
 * pieces.
 */
#include "stub/mpich.h"
#include "stub/mpich/job.h"
#include "stub/mpich/reducible.h"
#include "stub/mpich/replace.h"

/* Up to here a message's time is mostly that of any message. */
#define MOST_SHORT_BYTES 8192

/* MPICH scatters a piece over the ranks. Its buffers then stay in the caches, or in the heap. */
#define PIECE_BYTES_PER_RANK (128 << 10)
#define MOST_PIECE_BYTES     (8 << 20)

/* The op of the program's call. MPICH runs the reductions of a blocking call on its thread. */
static _Thread_local __attribute__((tls_model("initial-exec"))) int wrapped_op;

static void apply_wrapped_op(void *in, void *in_out, const int *count, const int *type)
{
    TW_MPI(Reduce_local)(in, in_out, *count, *type, wrapped_op);
}

struct reduction {
    size_t scattered_above; /* bytes, in MPICH's default tuning */
    bool may_commute;       /* if each rank computes the result, all must do so in one order */
};

static const struct reduction to_all = {8, false}, to_root = {2048, true};

/* With a NaN, or zeros of both signs, the ranks would disagree on which is the greater. */
static bool needs_one_order(struct reduction kind, int op, int type)
{
    return !kind.may_commute && (op == MPI_MAX || op == MPI_MIN) && tw_mpich_is_real(type);
}

static bool is_worth_wrapping(struct reduction kind, int op, MPI_Count count, int type)
{
    if (count < 1 || !tw_mpich_is_reducible(op, type))
        return false;

    const size_t bytes = count * tw_mpich_basic_size(type);

    return bytes <= MOST_SHORT_BYTES &&
           ((count > 1 && bytes > kind.scattered_above) || needs_one_order(kind, op, type));
}

/* The op to use. All ranks decide alike. */
static MPI_Handle choose_op(struct reduction kind, MPI_Handle op, MPI_Count count, MPI_Handle type,
                            MPI_Handle comm)
{
    int wrapper;

    if (!tw_mpich_hosts_are_hidden || (int)comm == TW_MPICH_COMM_SELF ||
        !is_worth_wrapping(kind, (int)op, count, (int)type) || !tw_mpich_is_within_job(comm) ||
        TW_MPI(Op_create)(apply_wrapped_op, kind.may_commute, &wrapper) != MPI_SUCCESS)
        return op;
    wrapped_op = (int)op;
    return wrapper;
}

/*
 * The items in a piece, on which all ranks agree. A program's own op may take several items for one
 * record, and an intercommunicator's other side may have no stub.
 */
static MPI_Count choose_piece(MPI_Count count, int type, int op, MPI_Handle comm)
{
    const MPI_Count size = tw_mpich_is_basic(type) ? tw_mpich_basic_size(type) : 0;
    int has_two_sides, ranks;

    if (count * size <= PIECE_BYTES_PER_RANK || op < MPI_MAX || op > MPI_BXOR ||
        !tw_mpich_hosts_are_hidden || (int)comm == MPI_COMM_NULL ||
        TW_MPI(Comm_test_inter)(comm, &has_two_sides) != MPI_SUCCESS || has_two_sides ||
        !tw_mpich_is_within_job(comm))
        return count;
    TW_MPI(Comm_size)(comm, &ranks);
    return tw_min((MPI_Count)ranks * PIECE_BYTES_PER_RANK, MOST_PIECE_BYTES) / size;
}

static void *after_piece(const void *buffer, MPI_Count piece, int type)
{
    return (char *)buffer +
           (buffer && buffer != MPI_IN_PLACE ? piece * tw_mpich_basic_size(type) : 0);
}

#define PARAMETERS(count_type)                                                                     \
    const void *in, void *out, count_type count, MPI_Handle type, MPI_Handle op

/* Exports NAME with SUFFIX. It has those PARAMETERS, and then the REST. */
#define REPLACE_REDUCTION(name, suffix, count_type, kind, rest, rest_arguments)                    \
    int MPI_##name##suffix(PARAMETERS(count_type), TW_UNPACK rest);                                \
    TW_INLINE int name##suffix(__typeof__(MPI_##name##suffix) *next, PARAMETERS(count_type),       \
                               TW_UNPACK rest)                                                     \
    {                                                                                              \
        TW_MPICH_REQUIRE_NEXT(next, name, count);                                                  \
                                                                                                   \
        for (const MPI_Count piece = choose_piece(count, (int)type, (int)op, comm); count > piece; \
             count -= piece) {                                                                     \
            const int status = next(in, out, piece, type, op, TW_UNPACK rest_arguments);           \
                                                                                                   \
            if (status != MPI_SUCCESS)                                                             \
                return status;                                                                     \
            in = after_piece(in, piece, (int)type);                                                \
            out = after_piece(out, piece, (int)type);                                              \
        }                                                                                          \
                                                                                                   \
        const MPI_Handle used = choose_op(kind, op, count, type, comm);                            \
        const int status = next(in, out, count, type, used, TW_UNPACK rest_arguments);             \
                                                                                                   \
        if (used != op)                                                                            \
            TW_MPI(Op_free)(&(int){(int)used});                                                    \
        return status;                                                                             \
    }                                                                                              \
    TW_MPICH_REPLACE(name##suffix, name##suffix, (PARAMETERS(count_type), TW_UNPACK rest),         \
                     (in, out, count, type, op, TW_UNPACK rest_arguments))

#define REPLACE_BOTH_SIZES(name, ...)                                                              \
    REPLACE_REDUCTION(name, , int, __VA_ARGS__)                                                    \
    REPLACE_REDUCTION(name, _c, MPI_Count, __VA_ARGS__)

REPLACE_BOTH_SIZES(Allreduce, to_all, (MPI_Handle comm), (comm))
REPLACE_BOTH_SIZES(Reduce, to_root, (int root, MPI_Handle comm), (root, comm))
