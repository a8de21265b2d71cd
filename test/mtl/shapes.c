/* SPDX-License-Identifier: BSD-3-Clause */
/* Equal blocks, which the MTL copies itself, and their near misses. MPI_Pack is the judge. */
#include "cases.h"

#include <stdlib.h>
#include <string.h>

#define ARENA (1 << 20) /* the buffer starts in its middle, for types that run backwards */

enum shape {
    VECTOR,
    BACKWARDS,
    DISPLACED,
    SPACED_ELEMENTS,
    TILED_VECTORS,
    ABUTTING_VECTORS,
    UNEQUAL_BLOCKS,
    SHAPES
};

/* Returns the count that goes with TYPE, for about BLOCKS blocks of BLOCK bytes. */
static int make_type(enum shape shape, int blocks, int block, MPI_Datatype *type)
{
    const int stride = block + 3;
    MPI_Datatype part;

    if (shape == VECTOR || shape == BACKWARDS) {
        MPI_Type_vector(blocks, block, shape == VECTOR ? stride : -stride, MPI_BYTE, type);
        return 1;
    }
    if (shape == DISPLACED) {
        MPI_Type_create_subarray(2, (int[]){blocks + 2, stride}, (int[]){blocks, block},
                                 (int[]){1, 2}, MPI_ORDER_C, MPI_BYTE, type);
        return 1;
    }
    if (shape == SPACED_ELEMENTS)
        MPI_Type_create_hindexed(1, &block, (MPI_Aint[]){2}, MPI_BYTE, &part);
    else if (shape == UNEQUAL_BLOCKS)
        MPI_Type_indexed(2, (int[]){block, block + 1}, (int[]){0, stride}, MPI_BYTE, &part);
    else
        MPI_Type_vector(2, block, stride, MPI_BYTE, &part);

    const int extent = shape == SPACED_ELEMENTS    ? stride
                       : shape == ABUTTING_VECTORS ? stride + block
                                                   : 2 * stride;

    MPI_Type_create_resized(part, 0, extent, type);
    MPI_Type_free(&part);
    return shape == SPACED_ELEMENTS ? blocks : blocks / 2;
}

static void fill(char *bytes, size_t length, unsigned seed)
{
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)((i + seed) * 2654435761U >> 13);
}

/* The message goes from gaps to packed bytes, and back. */
static void try_shape(enum shape shape, int blocks, int block, char *arenas[3])
{
    const size_t reach = (size_t)(blocks + 2) * (block + 3);
    char *got = arenas[0] + ARENA / 2, *wanted = arenas[1] + ARENA / 2, *packed = arenas[2];
    MPI_Datatype type;
    const int count = make_type(shape, blocks, block, &type);
    int length = 0;

    MPI_Type_commit(&type);
    fill(wanted - reach, 2 * reach, 1);
    MPI_Pack(wanted, count, type, packed, ARENA, &length, MPI_COMM_WORLD);
    if (job.receiver) {
        MPI_Recv(got, length, MPI_BYTE, job.partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        REQUIRE(!memcmp(got, packed, length), "shape %d, block %d: packed wrongly", shape, block);
        MPI_Send(packed, length, MPI_BYTE, job.partner, 0, MPI_COMM_WORLD);
    } else {
        MPI_Send(wanted, count, type, job.partner, 0, MPI_COMM_WORLD);
        fill(got - reach, 2 * reach, 2);
        fill(wanted - reach, 2 * reach, 2);
        MPI_Unpack(packed, length, &(int){0}, wanted, count, type, MPI_COMM_WORLD);
        MPI_Recv(got, count, type, job.partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        REQUIRE(!memcmp(got - reach, wanted - reach, 2 * reach),
                "shape %d, block %d: unpacked wrongly", shape, block);
    }
    MPI_Type_free(&type);
}

void case_gaps_shapes(void)
{
    /* Either side of each size at which the copy changes, and one that spans pieces. */
    static const int lengths[] = {1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 128, 129, 20001};
    char *arenas[] = {job_calloc(ARENA, 1), job_calloc(ARENA, 1), job_calloc(ARENA, 1)};

    for (size_t i = 0; i < COUNT_OF(lengths) * SHAPES; i++) {
        const int block = lengths[i / SHAPES];

        try_shape(i % SHAPES, 6, block, arenas);
        try_shape(i % SHAPES, 200000 / (block + 3), block, arenas);
    }
    for (size_t i = 0; i < COUNT_OF(arenas); i++)
        free(arenas[i]);
}
