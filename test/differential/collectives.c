/* SPDX-License-Identifier: BSD-3-Clause */
/* Random collectives, of which the nonblocking ones are under way together. */
#include "array.h"

enum {
    COLLECTIVES = 7 /* in a step */
};

/* In the "v" forms each peer has 0 to 2 parts, in a space for 2. The spaces run backwards. */
struct collective {
    struct array in, out;
    int in_counts[MAX_PEERS], in_starts[MAX_PEERS];
    int out_counts[MAX_PEERS], out_starts[MAX_PEERS];
    int root;
    int root_parts; /* what this rank exchanges with the root in a "v" form */
    MPI_Op op;
    MPI_Comm comm;
    bool blocking;
    MPI_Request request;
};

#define CALL(c, blocking_form, nonblocking_form, ...)                                              \
    ((c)->blocking ? blocking_form(__VA_ARGS__, (c)->comm)                                         \
                   : nonblocking_form(__VA_ARGS__, (c)->comm, &(c)->request))
#define ONE_PART(array) (array).memory, (array).count, (array).type
#define IN_PARTS(c)     (c)->in.memory, (c)->in_counts, (c)->in_starts, (c)->in.type
#define OUT_PARTS(c)    (c)->out.memory, (c)->out_counts, (c)->out_starts, (c)->out.type
#define OPERANDS(c)     (c)->in.memory, (c)->out.memory, (c)->in.count, (c)->in.type, (c)->op

static void start_bcast(struct collective *c)
{
    CALL(c, MPI_Bcast, MPI_Ibcast, ONE_PART(c->out), c->root);
}

static void start_gather(struct collective *c)
{
    CALL(c, MPI_Gather, MPI_Igather, ONE_PART(c->in), ONE_PART(c->out), c->root);
}

static void start_gatherv(struct collective *c)
{
    CALL(c, MPI_Gatherv, MPI_Igatherv, c->in.memory, c->root_parts * c->in.count, c->in.type,
         OUT_PARTS(c), c->root);
}

static void start_scatter(struct collective *c)
{
    CALL(c, MPI_Scatter, MPI_Iscatter, ONE_PART(c->in), ONE_PART(c->out), c->root);
}

static void start_scatterv(struct collective *c)
{
    CALL(c, MPI_Scatterv, MPI_Iscatterv, IN_PARTS(c), c->out.memory, c->root_parts * c->out.count,
         c->out.type, c->root);
}

static void start_allgather(struct collective *c)
{
    CALL(c, MPI_Allgather, MPI_Iallgather, ONE_PART(c->in), ONE_PART(c->out));
}

static void start_alltoall(struct collective *c)
{
    CALL(c, MPI_Alltoall, MPI_Ialltoall, ONE_PART(c->in), ONE_PART(c->out));
}

static void start_alltoallv(struct collective *c)
{
    CALL(c, MPI_Alltoallv, MPI_Ialltoallv, IN_PARTS(c), OUT_PARTS(c));
}

static void start_reduce(struct collective *c)
{
    CALL(c, MPI_Reduce, MPI_Ireduce, OPERANDS(c), c->root);
}

static void start_allreduce(struct collective *c)
{
    CALL(c, MPI_Allreduce, MPI_Iallreduce, OPERANDS(c));
}

static void start_reduce_scatter(struct collective *c)
{
    CALL(c, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, OPERANDS(c));
}

static void start_scan(struct collective *c)
{
    CALL(c, MPI_Scan, MPI_Iscan, OPERANDS(c));
}

static const struct kind {
    void (*start)(struct collective *collective);
    enum element_use use;
    bool intra_only;
} kinds[] = {
    {start_bcast, ELEMENT_COPIED, false},          {start_gather, ELEMENT_COPIED, false},
    {start_gatherv, ELEMENT_COPIED, false},        {start_scatter, ELEMENT_COPIED, false},
    {start_scatterv, ELEMENT_COPIED, false},       {start_allgather, ELEMENT_COPIED, false},
    {start_alltoall, ELEMENT_COPIED, false},       {start_alltoallv, ELEMENT_COPIED, false},
    {start_reduce, ELEMENT_REDUCED, false},        {start_allreduce, ELEMENT_REDUCED, false},
    {start_reduce_scatter, ELEMENT_REDUCED, true}, {start_scan, ELEMENT_REDUCED, true},
};

/* Both ranks of a pair compute the same number. */
static int parts_between(int rank, int peer)
{
    return (rank + peer + 1) % 3;
}

static void root_choose(struct collective *collective, struct step *step)
{
    const int side = step->inter ? random_below(&step->plan, 2) : 0;
    const int root = random_below(&step->plan, step->sizes[side]);

    collective->root = root;
    if (step->inter && side == step->side)
        collective->root = root == step->rank ? MPI_ROOT : MPI_PROC_NULL;
    collective->root_parts = parts_between(step->rank, root);
}

static void collective_start(struct collective *collective, struct step *step)
{
    const struct kind *kind;
    struct shape shape;
    uint64_t layout;

    do
        kind = &RANDOM_ITEM(&step->plan, kinds);
    while (kind->intra_only && step->inter);
    shape = shape_choose(&step->plan, kind->use);
    shape.flat = kind->use == ELEMENT_REDUCED;
    /*
     * The ranks agree on layouts, since an MPI may choose its algorithm by the count. Between two
     * groups Open MPI even takes the sender's counts for the receiver's, so there both are alike.
     */
    layout = step->plan;
    collective->in = array_create(shape, 2 * step->peers, &step->plan, &step->own);
    collective->out =
        array_create(shape, 2 * step->peers, step->inter ? &layout : &step->plan, &step->own);
    for (int peer = 0; peer < step->peers; peer++) {
        const int parts = parts_between(step->rank, peer), start = 2 * (step->peers - 1 - peer);

        collective->in_counts[peer] = parts * collective->in.count;
        collective->in_starts[peer] = start * collective->in.count;
        collective->out_counts[peer] = parts * collective->out.count;
        collective->out_starts[peer] = start * collective->out.count;
    }
    root_choose(collective, step);
    collective->op = element_choose_op(shape.element, &step->plan);
    collective->comm = step->comm;
    collective->blocking = random_below(&step->plan, 2);
    collective->blocking |= kind->start == start_bcast && step->inter && is_omitted("inter-ibcast");
    collective->request = MPI_REQUEST_NULL;
    kind->start(collective);
}

void collectives_run(struct step *step)
{
    struct collective collectives[COLLECTIVES];

    for (int i = 0; i < COLLECTIVES; i++)
        collective_start(&collectives[i], step);
    for (int i = COLLECTIVES - 1; i >= 0; i--) {
        MPI_Wait(&collectives[i].request, MPI_STATUS_IGNORE);
        array_finish(&collectives[i].in, step);
        array_finish(&collectives[i].out, step);
    }
}
