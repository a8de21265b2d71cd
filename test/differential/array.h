/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory with random contents, and a random datatype that covers some of it. */
#pragma once

#include "element.h"

struct shape {
    const struct element *element;
    enum element_use use;
    int length; /* elements */
    bool flat;  /* where MPI admits no derived datatype */
};

struct array {
    char *memory;
    size_t bytes;
    int count; /* with `type`, one part */
    MPI_Datatype type;
    bool derived;
};

struct shape shape_choose(uint64_t *random, enum element_use use);

/* It has `parts` consecutive parts of that shape. `layout` picks the type, `contents` the data. */
struct array array_create(struct shape shape, int parts, uint64_t *layout, uint64_t *contents);
/* Digests all its memory, with the gaps and a margin after the end, and frees it. */
void array_finish(struct array *array, struct step *step);
