/* SPDX-License-Identifier: BSD-3-Clause */
/* The types that arrays are made of, and the arithmetic on them. */
#include "element.h"

#include <string.h>

/* Packed, each member stays aligned. MPICH fails if a fragment of UCX's ends within a member. */
struct record {
    int32_t number;
    float weight;
    uint64_t gap;
    double value;
};

static struct element elements[] = {
    {MPI_DATATYPE_NULL, sizeof(struct record), ELEMENT_COPIED},
    {MPI_BYTE, 1, ELEMENT_COPIED},
    {MPI_FLOAT, sizeof(float), ELEMENT_REDUCED},
    {MPI_DOUBLE, sizeof(double), ELEMENT_REDUCED},
    {MPI_SIGNED_CHAR, 1, ELEMENT_COMPARED},
    {MPI_UINT8_T, 1, ELEMENT_COMPARED},
    {MPI_SHORT, sizeof(short), ELEMENT_COMPARED},
    {MPI_UINT16_T, 2, ELEMENT_COMPARED},
    {MPI_INT, sizeof(int), ELEMENT_COMPARED},
    {MPI_UINT32_T, 4, ELEMENT_COMPARED},
    {MPI_LONG, sizeof(long), ELEMENT_COMPARED},
    {MPI_UINT64_T, 8, ELEMENT_COMPARED},
};

void elements_init(void)
{
    const MPI_Aint offsets[] = {offsetof(struct record, number), offsetof(struct record, weight),
                                offsetof(struct record, value)};
    const MPI_Datatype types[] = {MPI_INT32_T, MPI_FLOAT, MPI_DOUBLE};

    MPI_Type_create_struct(3, (int[]){1, 1, 1}, offsets, types, &elements[0].type);
    MPI_Type_commit(&elements[0].type);
}

void elements_cleanup(void)
{
    MPI_Type_free(&elements[0].type);
}

const struct element *element_choose(uint64_t *random, enum element_use use)
{
    size_t first = 0;

    while (elements[first].strictest_use < use)
        first++;
    return &elements[first + random_below(random, COUNT_OF(elements) - first)];
}

MPI_Op element_choose_op(const struct element *element, uint64_t *random)
{
    const MPI_Op for_all[] = {MPI_SUM, MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
    const MPI_Op for_integers[] = {MPI_BAND, MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};

    if (element->strictest_use == ELEMENT_COMPARED && random_below(random, 2))
        return RANDOM_ITEM(random, for_integers);
    return RANDOM_ITEM(random, for_all);
}

int element_choose_count(const struct element *element, uint64_t *random)
{
    const size_t scale = random_below(random, 8) ? 1 : 16;
    const size_t count = random_length(random) * scale / element->extent;

    /* Long arrays must divide into long blocks, or their datatypes take too long to build. */
    return count < 4096 ? count : count / 64 * 64;
}

static void store_small(const struct element *element, unsigned value, char *memory)
{
    if (element->type == MPI_FLOAT) {
        *(float *)memory = value / 2.0f;
    } else if (element->type == MPI_DOUBLE) {
        *(double *)memory = value / 2.0;
    } else {
        memset(memory, 0, element->extent);
        *memory = value; /* little-endian */
    }
}

void element_fill(const struct element *element, enum element_use use, uint64_t *random,
                  char *memory, size_t count)
{
    if (use == ELEMENT_COPIED) {
        for (size_t i = 0; i < count * element->extent; i++)
            memory[i] = random_below(random, 256);
    } else {
        for (size_t i = 0; i < count; i++)
            store_small(element, random_below(random, 8), memory + i * element->extent);
    }
}
