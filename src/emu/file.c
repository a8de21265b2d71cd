/* SPDX-License-Identifier: BSD-3-Clause */
/* Which of the program's descriptors belong to the emulator. */
#include "emu/device.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILES (1 << 20)

static _Atomic uint64_t files[MAX_FILES / 64];

static uint64_t file_inode(int fd)
{
    struct stat status;

    return fstatat(fd, "", &status, AT_EMPTY_PATH) ? 0 : status.st_ino;
}

int tw_emu_file_adopt(struct tw_emu_object *object, int fd)
{
    if (fd < 0)
        return errno;
    if (fd >= MAX_FILES) {
        close(fd);
        return EMFILE;
    }
    object->fd = fd;
    object->inode = file_inode(fd);
    files[fd / 64] |= UINT64_C(1) << fd % 64;
    return 0;
}

void tw_emu_file_forget(struct tw_emu_object *object)
{
    if (object->fd >= 0 && file_inode(object->fd) == object->inode)
        files[object->fd / 64] &= ~(UINT64_C(1) << object->fd % 64);
    object->fd = -1;
}

/* A child of vfork shares this memory, and must not close its parent's objects. */
bool tw_emu_file_is_ours(int fd)
{
    return fd >= 0 && fd < MAX_FILES && files[fd / 64] >> fd % 64 & 1 && !tw_emu_is_inside &&
           getpid() == tw_emu.pid;
}

/* The inode tells if the number has been closed by a call that is not interposed, and reused. */
struct tw_emu_object *tw_emu_file_find(int fd)
{
    const uint64_t inode = file_inode(fd);

    for (enum tw_emu_type type = TW_EMU_CONTEXT; type <= TW_EMU_CHANNEL; type++) {
        for (struct tw_emu_object *file = tw_emu_object_first(type); file;
             file = tw_emu_object_next(file)) {
            if (file->fd == fd && file->inode == inode)
                return file;
        }
    }
    return NULL;
}
