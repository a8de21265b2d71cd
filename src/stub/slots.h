/* SPDX-License-Identifier: BSD-3-Clause */
/* Changes the functions that a loaded library calls, in the slots that the dynamic linker fills. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct tw_slot {
    const struct link_map *library;
    const char *name; /* of the symbol, or empty */
    void **address;
    bool is_call; /* so it may be unbound yet; any other may be a variable that has changed */
};

/* NULL if no library has that address. */
struct link_map *tw_library_at(const void *address);

void tw_slots_visit(const struct link_map *library, void (*visit)(struct tw_slot slot));

/* False, with errno set, if the slot cannot be made writable. */
bool tw_slot_write(struct tw_slot slot, void *function);
