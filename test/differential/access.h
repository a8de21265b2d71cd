/* SPDX-License-Identifier: BSD-3-Clause */
/* One random one-sided operation. It has a region of the window to itself. */
#pragma once

#include "array.h"

struct access {
    const struct access_kind *kind;
    int origin; /* MPI_ANY_SOURCE if all ranks make it at once */
    int target;
    MPI_Op op;
    struct array region; /* the target's datatype and first contents, which all ranks know */
    struct array data;
    struct array result;
    bool compares_equal;
};

void access_plan(struct access *access, struct step *step, bool may_compare);
bool access_is_from_here(const struct access *access, const struct step *step);
/* In a passive epoch it may use, and wait for, the form of the call that returns a request. */
void access_start(struct access *access, MPI_Win window, MPI_Aint displacement, bool by_request);
void access_finish(struct access *access, struct step *step);
