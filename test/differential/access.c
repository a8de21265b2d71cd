/* SPDX-License-Identifier: BSD-3-Clause */
/* One random one-sided operation. It has a region of the window to itself. */
#include "access.h"

#include <string.h>

struct call {
    MPI_Win window;
    MPI_Aint displacement;
    MPI_Request *request;
};

#define CALL(call, plain_form, request_form, ...)                                                  \
    ((call).request ? request_form(__VA_ARGS__, (call).window, (call).request)                     \
                    : plain_form(__VA_ARGS__, (call).window))
#define LOCAL(array)    (array).memory, (array).count, (array).type
#define REMOTE(a, call) (a)->target, (call).displacement, (a)->region.count, (a)->region.type

static void start_put(struct access *a, struct call call)
{
    CALL(call, MPI_Put, MPI_Rput, LOCAL(a->data), REMOTE(a, call));
}

static void start_get(struct access *a, struct call call)
{
    CALL(call, MPI_Get, MPI_Rget, LOCAL(a->result), REMOTE(a, call));
}

static void start_accumulate(struct access *a, struct call call)
{
    CALL(call, MPI_Accumulate, MPI_Raccumulate, LOCAL(a->data), REMOTE(a, call), a->op);
}

static void start_get_accumulate(struct access *a, struct call call)
{
    CALL(call, MPI_Get_accumulate, MPI_Rget_accumulate, LOCAL(a->data), LOCAL(a->result),
         REMOTE(a, call), a->op);
}

static void start_fetch_and_op(struct access *a, struct call call)
{
    MPI_Fetch_and_op(a->data.memory, a->result.memory, a->region.type, a->target, call.displacement,
                     a->op, call.window);
}

static void start_compare_and_swap(struct access *a, struct call call)
{
    const struct array *guess = a->compares_equal ? &a->region : &a->data;

    MPI_Compare_and_swap(a->data.memory, guess->memory, a->result.memory, a->region.type, a->target,
                         call.displacement, call.window);
}

static const struct access_kind {
    void (*start)(struct access *access, struct call call);
    enum element_use use;
    bool single;    /* it moves one element */
    bool contended; /* all ranks make it, with an operation for which their order does not matter */
} kinds[] = {
    {start_put, ELEMENT_COPIED, false, false},
    {start_get, ELEMENT_COPIED, false, false},
    {start_accumulate, ELEMENT_REDUCED, false, false},
    {start_accumulate, ELEMENT_REDUCED, false, true},
    {start_get_accumulate, ELEMENT_REDUCED, false, false},
    {start_fetch_and_op, ELEMENT_REDUCED, true, false},
    {start_fetch_and_op, ELEMENT_REDUCED, true, true},
    {start_compare_and_swap, ELEMENT_COMPARED, true, false}, /* last, so that it can be left out */
};

static MPI_Op op_choose(const struct access_kind *kind, struct shape shape, uint64_t *random)
{
    if (kind->contended || random_below(random, 4))
        return element_choose_op(shape.element, random);
    return kind->start == start_accumulate || random_below(random, 2) ? MPI_REPLACE : MPI_NO_OP;
}

void access_plan(struct access *access, struct step *step, bool may_compare)
{
    const struct access_kind *kind =
        &kinds[random_below(&step->plan, COUNT_OF(kinds) - !may_compare)];
    struct shape shape = shape_choose(&step->plan, kind->use);

    shape.flat =
        kind->single || (kind->start == start_get_accumulate && is_omitted("derived-fetch"));
    if (kind->single)
        shape.length = 1;
    access->kind = kind;
    access->origin = random_below(&step->plan, step->peers);
    if (kind->contended && !is_omitted("contention"))
        access->origin = MPI_ANY_SOURCE;
    access->target = random_below(&step->plan, step->peers);
    /* Open MPI 4.1 crashes if a rank compares and swaps in its own window. */
    if (kind->start == start_compare_and_swap && access->target == access->origin)
        access->target = (access->target + 1) % step->peers;
    access->op = op_choose(kind, shape, &step->plan);
    access->compares_equal = random_below(&step->plan, 2);
    access->region = array_create(shape, 1, &step->plan, &step->plan);
    access->data = array_create(shape, 1, &step->own, &step->own);
    access->result = array_create(shape, 1, &step->own, &step->own);
}

bool access_is_from_here(const struct access *access, const struct step *step)
{
    return access->origin == MPI_ANY_SOURCE || access->origin == step->rank;
}

void access_start(struct access *access, MPI_Win window, MPI_Aint displacement, bool by_request)
{
    MPI_Request request = MPI_REQUEST_NULL;

    access->kind->start(access, (struct call){window, displacement, by_request ? &request : NULL});
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void access_finish(struct access *access, struct step *step)
{
    /* What a contended access fetches depends on who came first. */
    if (access->origin == MPI_ANY_SOURCE)
        memset(access->result.memory, 0, access->result.bytes);
    array_finish(&access->result, step);
    array_finish(&access->data, step);
    array_finish(&access->region, step);
}
