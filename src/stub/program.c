/* SPDX-License-Identifier: BSD-3-Clause */
/* What can be told of a program from its file. */
#include "stub/program.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The names of a program's libraries are near the start of its file. */
#define SEARCHED_BYTES (16 << 20)

static bool is_executable(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool tw_program_find(const char *name, bool searches, char path[PATH_MAX])
{
    const char *directory = searches && !strchr(name, '/') ? getenv("PATH") ?: "" : "";

    for (;; directory++) {
        const int length = (int)strcspn(directory, ":");

        snprintf(path, PATH_MAX, "%.*s%s%s", length, directory, length ? "/" : "", name);
        if (is_executable(path))
            return true;
        directory += length;
        if (!*directory)
            return false;
    }
}

static bool mentions(const char *path, size_t within, const char *text)
{
    struct stat file;

    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;

    const size_t size = (size_t)file.st_size < within ? (size_t)file.st_size : within;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;

    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED)
        return false;

    const bool found = memmem(bytes, size, text, strlen(text)) != NULL;
    munmap(bytes, size);
    return found;
}

static bool asks_for_privileges(const char *path)
{
    const mode_t setgid = S_ISGID | S_IXGRP;
    struct stat file;

    return stat(path, &file) == 0 &&
           (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
            ((file.st_mode & setgid) == setgid && file.st_gid != getgid()) ||
            (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

bool tw_program_is_privileged(const char *path)
{
    struct statfs mount;

    return asks_for_privileges(path) && statfs(path, &mount) == 0 && !(mount.f_flags & ST_NOSUID) &&
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 && !mentions(path, 2, "#!");
}

bool tw_program_uses_mpi(const char *path)
{
    if (!strcmp(strrchr(path, '.') ?: "", ".py"))
        return mentions(path, SEARCHED_BYTES, "mpi4py");
    return is_executable(path) && mentions(path, SEARCHED_BYTES, "libmpi");
}

bool tw_program_is_hydra(const char *path)
{
    return !strncmp(basename(path), "mpi", 3) && mentions(path, SEARCHED_BYTES, "hydra_pmi_proxy");
}
