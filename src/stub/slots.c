/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds and writes the slots through which a loaded library reaches other libraries. */
#include "stub/slots.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct link_map *tw_library_at(const void *address)
{
    struct link_map *map;
    Dl_info info;

    return address && dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) ? map : NULL;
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
bool tw_slot_write(struct tw_slot slot, void *function)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const bool is_protected = dl_iterate_phdr(protects_slot, slot.address);
    void *page = (void *)page_of((uintptr_t)slot.address);

    pthread_mutex_lock(&lock);

    const bool is_writable = !is_protected || mprotect(page, 1, PROT_READ | PROT_WRITE) == 0;

    if (is_writable)
        __atomic_store_n(slot.address, function, __ATOMIC_RELAXED);
    if (is_writable && is_protected)
        mprotect(page, 1, PROT_READ);
    pthread_mutex_unlock(&lock);
    return is_writable;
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

static void visit_table(const struct link_map *map, Elf64_Sxword table_tag, Elf64_Sxword size_tag,
                        void (*visit)(struct tw_slot slot))
{
    const Elf64_Rela *relocations = dynamic_table(map, table_tag);
    const Elf64_Sym *symbols = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    const size_t count = dynamic_value(map, size_tag) / sizeof(*relocations);

    for (size_t i = 0; i < count; i++)
        visit((struct tw_slot){map, names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name,
                               (void **)(map->l_addr + relocations[i].r_offset),
                               table_tag == DT_JMPREL});
}

void tw_slots_visit(const struct link_map *library, void (*visit)(struct tw_slot slot))
{
    visit_table(library, DT_JMPREL, DT_PLTRELSZ, visit);
    visit_table(library, DT_RELA, DT_RELASZ, visit);
}
