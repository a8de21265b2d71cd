/* SPDX-License-Identifier: BSD-3-Clause */
/* The types that arrays are made of, and the arithmetic on them. */
#pragma once

#include "step.h"

/* Each use admits fewer types than the one before. */
enum element_use {
    ELEMENT_COPIED,
    ELEMENT_REDUCED,
    ELEMENT_COMPARED
};

struct element {
    MPI_Datatype type;
    size_t extent;
    enum element_use strictest_use;
};

void elements_init(void);
void elements_cleanup(void);

const struct element *element_choose(uint64_t *random, enum element_use use);
/* A commutative operation that MPI defines for this element. */
MPI_Op element_choose_op(const struct element *element, uint64_t *random);
/* A number of elements, for a message of any protocol. */
int element_choose_count(const struct element *element, uint64_t *random);
/* Any bits if the elements are only copied; otherwise values small enough for exact results. */
void element_fill(const struct element *element, enum element_use use, uint64_t *random,
                  char *memory, size_t count);
