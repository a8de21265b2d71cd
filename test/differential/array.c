/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory with random contents, and a random datatype that covers some of it. */
#include "array.h"

#include <stdlib.h>

enum {
    MARGIN = 8 /* elements */
};

/* A layout places the blocks within `blocks * stride` elements, and none overlaps another. */
struct grid {
    MPI_Datatype element;
    MPI_Aint extent;
    int blocks;
    int block;
    int stride;
};

static void layout_vector(const struct grid *grid, MPI_Datatype *type)
{
    MPI_Type_vector(grid->blocks, grid->block, grid->stride, grid->element, type);
}

/* No gaps, but the data does not start at the buffer's address. */
static void layout_displaced(const struct grid *grid, MPI_Datatype *type)
{
    MPI_Type_create_indexed_block(1, grid->blocks * grid->block, &grid->blocks, grid->element,
                                  type);
}

static void layout_backwards(const struct grid *grid, MPI_Datatype *type)
{
    int *starts = job_calloc(grid->blocks, sizeof(*starts));

    for (int i = 0; i < grid->blocks; i++)
        starts[i] = (grid->blocks - 1 - i) * grid->stride + i % 2;
    MPI_Type_create_indexed_block(grid->blocks, grid->block, starts, grid->element, type);
    free(starts);
}

static void layout_subarray(const struct grid *grid, MPI_Datatype *type)
{
    MPI_Type_create_subarray(2, (int[]){grid->blocks, grid->stride},
                             (int[]){grid->blocks, grid->block}, (int[]){0, 1}, MPI_ORDER_C,
                             grid->element, type);
}

/* The first block by itself, and the others as a vector of a derived type. */
static void layout_nested(const struct grid *grid, MPI_Datatype *type)
{
    const MPI_Aint stride = grid->stride * grid->extent;
    MPI_Datatype block, rest;

    MPI_Type_contiguous(grid->block, grid->element, &block);
    MPI_Type_create_hvector(grid->blocks - 1, 1, stride, block, &rest);
    MPI_Type_create_struct(grid->blocks > 1 ? 2 : 1, (int[]){1, 1},
                           (MPI_Aint[]){grid->extent, stride}, (MPI_Datatype[]){block, rest}, type);
    MPI_Type_free(&rest);
    MPI_Type_free(&block);
}

/* Returns the type's extent in elements. */
static size_t derive_type(struct shape shape, uint64_t *random, MPI_Datatype *type)
{
    static void (*const layouts[])(const struct grid *, MPI_Datatype *) = {
        layout_vector, layout_displaced, layout_backwards, layout_subarray, layout_nested};
    struct grid grid = {.element = shape.element->type, .extent = shape.element->extent};
    MPI_Datatype unsized;
    size_t span;

    grid.block = shape.length < 4096 ? 1 + random_below(random, 64) : 64;
    while (shape.length % grid.block)
        grid.block--;
    grid.blocks = shape.length / grid.block;
    grid.stride = grid.block + 1 + random_below(random, 3);
    span = (size_t)grid.blocks * grid.stride;
    RANDOM_ITEM(random, layouts)(&grid, &unsized);
    MPI_Type_create_resized(unsized, 0, span * grid.extent, type);
    MPI_Type_free(&unsized);
    MPI_Type_commit(type);
    return span;
}

struct shape shape_choose(uint64_t *random, enum element_use use)
{
    const struct element *element = element_choose(random, use);

    return (struct shape){element, use, element_choose_count(element, random), false};
}

struct array array_create(struct shape shape, int parts, uint64_t *layout, uint64_t *contents)
{
    struct array array = {.count = shape.length, .type = shape.element->type};
    size_t span = shape.length, elements;

    array.derived = !shape.flat && shape.length > 0 && random_below(layout, 5) < 2;
    if (array.derived) {
        array.count = 1;
        span = derive_type(shape, layout, &array.type);
    }
    elements = span * parts + MARGIN;
    array.bytes = elements * shape.element->extent;
    array.memory = job_calloc(1, array.bytes);
    element_fill(shape.element, shape.use, contents, array.memory, elements);
    return array;
}

void array_finish(struct array *array, struct step *step)
{
    step_digest(step, array->memory, array->bytes);
    if (array->derived)
        MPI_Type_free(&array->type);
    free(array->memory);
}
