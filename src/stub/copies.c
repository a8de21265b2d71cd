/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a second copy of UCX away from the stub. */
#include "stub/copies.h"

#include "stub/next.h"
#include "stub/notice.h"
#include "stub/slots.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static bool is_in_stub(const void *address)
{
    return tw_library_at(address) == tw_library_at(tw_library_at);
}

/* What NAME would mean to the library without the stub, unless the stub passes calls on to that. */
static void *find_other(const struct link_map *map, const char *name)
{
    void *global = dlsym(RTLD_NEXT, name), *next = tw_next_find(name);

    /* A copy in the global scope serves even the libraries that brought their own. */
    if (global == next)
        return NULL;

    void *own = tw_next_find_from(map, name);

    if (!own || is_in_stub(own))
        own = global;
    return own == next ? NULL : own;
}

static void rebind(struct tw_slot slot)
{
    void *ours = tw_next_is_ucx(slot.name) ? dlsym(RTLD_DEFAULT, slot.name) : NULL;
    void *other = is_in_stub(ours) ? find_other(slot.library, slot.name) : NULL;

    if (other && *slot.address != other && (slot.is_call || *slot.address == ours) &&
        !tw_slot_write(slot, other))
        tw_notice_print(environ, "cannot bind a second copy of UCX: ", strerror(errno), NULL);
}

void tw_copies_separate(void)
{
    for (const struct link_map *map = tw_library_at(tw_library_at); (map = map->l_next);) {
        void *keeps_it_loaded = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);

        if (keeps_it_loaded) {
            tw_slots_visit(map, rebind);
            dlclose(keeps_it_loaded);
        }
    }
}

void *tw_copies_find_other(const char *name, const void *caller)
{
    static atomic_bool has_told;
    const struct link_map *map = tw_library_at(caller);
    void *other = map ? find_other(map, name) : NULL;

    if (!other)
        return NULL;
    if (!atomic_exchange(&has_told, true))
        tw_notice_print(environ,
                        "a second copy of UCX runs without Tagwire: ", tw_library_at(other)->l_name,
                        NULL);
    tw_copies_separate();
    return other;
}
