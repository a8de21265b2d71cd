/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks ranges of memory, and charges them as the kernel does when it pins them. */
#include "emu/device.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

void tw_emu_drop_lock_privilege(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    if (syscall(SYS_capget, &header, sets) == 0) {
        sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
        syscall(SYS_capset, &header, sets);
    }
}

static size_t pages_of(uint64_t address, uint64_t length)
{
    const size_t page = getpagesize();

    return (address + length - 1) / page - address / page + 1;
}

int tw_emu_memory_check(uint64_t address, uint64_t length, bool writable)
{
    const size_t page = getpagesize();
    const int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    void *start = tw_emu_pointer(address & ~(page - 1));

    if (length == 0 || address + length + page < address || length > INT64_MAX)
        return tw_emu_refuse(EINVAL, "a range of %#" PRIx64 " bytes", length);

    const size_t size = pages_of(address, length) * page;

    /* Before Linux 5.14 the advice is unknown, and only holes can be found. */
    if (madvise(start, 0, advice) ? msync(start, size, MS_ASYNC) : madvise(start, size, advice))
        return tw_emu_refuse(EFAULT, "%" PRIu64 " bytes at %#" PRIx64 " are not all %s", length,
                             address, writable ? "writable" : "readable");
    return 0;
}

bool tw_emu_memory_is_inherited(uint64_t address)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    bool is_in_range = false, is_inherited = false;
    char line[512];

    while (maps && fgets(line, sizeof(line), maps)) {
        uint64_t start, end;

        if (sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) == 2)
            is_in_range = start <= address && address < end;
        else if (is_in_range && strstr(line, "VmFlags:"))
            is_inherited = !strstr(line, " dc");
    }
    if (maps)
        fclose(maps);
    return is_inherited;
}

int tw_emu_object_pin(struct tw_emu_object *object, uint64_t address, uint64_t length,
                      bool writable)
{
    const size_t pages = length ? pages_of(address, length) : 0;
    struct rlimit limit;

    if (tw_emu.settings.memlock && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
        tw_emu.pinned_pages + pages > limit.rlim_cur / getpagesize())
        return tw_emu_refuse(ENOMEM, "%zu more pinned pages would pass RLIMIT_MEMLOCK", pages);

    const int status = tw_emu_memory_check(address, length, writable);

    if (status)
        return status;
    object->pinned_pages += pages;
    tw_emu.pinned_pages += pages;
    return 0;
}
