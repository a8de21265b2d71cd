/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a second copy of UCX away from the stub. */
#include "stub/copies.h"

#include "stub/next.h"
#include "stub/notice.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct link_map *library_at(const void *address)
{
    struct link_map *map;
    Dl_info info;

    return address && dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) ? map : NULL;
}

static bool is_in_stub(const void *address)
{
    return library_at(address) == library_at(library_at);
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

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)getpagesize();
}

static int protects_slot(struct dl_phdr_info *library, size_t size, void *slot)
{
    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &library->dlpi_phdr[i];
        const uintptr_t start = library->dlpi_addr + header->p_vaddr;

        if (header->p_type == PT_GNU_RELRO && (uintptr_t)slot >= page_of(start) &&
            (uintptr_t)slot < page_of(start + header->p_memsz))
            return true;
    }
    return false;
}

/* The dynamic linker makes some slots read-only once it has filled them. */
static void write_slot(void **slot, void *function)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const bool is_protected = dl_iterate_phdr(protects_slot, slot);
    void *page = (void *)page_of((uintptr_t)slot);

    pthread_mutex_lock(&lock);
    if (is_protected && mprotect(page, 1, PROT_READ | PROT_WRITE))
        tw_notice_print(environ, "cannot bind a second copy of UCX: ", strerror(errno), NULL);
    else
        __atomic_store_n(slot, function, __ATOMIC_RELAXED);
    if (is_protected)
        mprotect(page, 1, PROT_READ);
    pthread_mutex_unlock(&lock);
}

static uintptr_t dynamic_value(const struct link_map *map, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = map->l_ld;

    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* On most processors, but not all, the dynamic linker has added the library's address already. */
static const void *dynamic_table(const struct link_map *map, Elf64_Sxword tag)
{
    const uintptr_t value = dynamic_value(map, tag);

    return (const void *)(value < map->l_addr ? map->l_addr + value : value);
}

static void rebind(const struct link_map *map, Elf64_Sxword table_tag, Elf64_Sxword size_tag)
{
    const Elf64_Rela *relocations = dynamic_table(map, table_tag);
    const Elf64_Sym *symbols = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    const size_t count = dynamic_value(map, size_tag) / sizeof(*relocations);

    for (size_t i = 0; i < count; i++) {
        const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        void **slot = (void **)(map->l_addr + relocations[i].r_offset);
        void *ours = tw_next_is_ucx(name) ? dlsym(RTLD_DEFAULT, name) : NULL;
        void *other = is_in_stub(ours) ? find_other(map, name) : NULL;

        /* The slot of a call may be unbound yet. Any other may be a variable that has changed. */
        if (other && *slot != other && (table_tag == DT_JMPREL || *slot == ours))
            write_slot(slot, other);
    }
}

void tw_copies_separate(void)
{
    for (const struct link_map *map = library_at(library_at); (map = map->l_next);) {
        void *keeps_it_loaded = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);

        if (keeps_it_loaded) {
            rebind(map, DT_JMPREL, DT_PLTRELSZ);
            rebind(map, DT_RELA, DT_RELASZ);
            dlclose(keeps_it_loaded);
        }
    }
}

void *tw_copies_find_other(const char *name, const void *caller)
{
    static atomic_bool has_told;
    const struct link_map *map = library_at(caller);
    void *other = map ? find_other(map, name) : NULL;

    if (!other)
        return NULL;
    if (!atomic_exchange(&has_told, true))
        tw_notice_print(environ,
                        "a second copy of UCX runs without Tagwire: ", library_at(other)->l_name,
                        NULL);
    tw_copies_separate();
    return other;
}
