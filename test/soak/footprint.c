/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a process's footprint from /proc. */
#include "footprint.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void *require(void *handle)
{
    if (!handle) {
        perror("cannot read /proc/self");
        exit(EXIT_FAILURE);
    }
    return handle;
}

/* The number after KEY; with no key, the number of lines. */
static long stream_scan(FILE *file, const char *key)
{
    char line[4352];
    long value = 0;

    while (fgets(line, sizeof(line), file)) {
        if (!key)
            value++;
        else if (strncmp(line, key, strlen(key)) == 0)
            value = strtol(line + strlen(key), NULL, 10);
    }
    return value;
}

static long file_scan(const char *path, const char *key)
{
    FILE *file = require(fopen(path, "re"));
    const long value = stream_scan(file, key);

    fclose(file);
    return value;
}

long footprint_private_kib(void)
{
    static FILE *file;

    if (!file)
        file = require(fopen("/proc/self/smaps_rollup", "re"));
    fflush(file); /* or it may keep what it read last time */
    fseek(file, 0, SEEK_SET);
    return stream_scan(file, "Anonymous:");
}

static void descriptors_scan(struct footprint *footprint)
{
    DIR *directory = require(opendir("/proc/self/fd"));

    for (const struct dirent *entry; (entry = readdir(directory));) {
        char target[64] = "";
        struct stat status;

        if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) < 0)
            continue;
        footprint->descriptors++;
        if (strstr(target, "tagwire-nic") && !fstatat(dirfd(directory), entry->d_name, &status, 0))
            footprint->nic_kib += status.st_blocks / 2;
    }
    closedir(directory);
}

struct footprint footprint_take(void)
{
    struct footprint footprint = {
        .private_kib = footprint_private_kib(),
        .page_tables_kib = file_scan("/proc/self/status", "VmPTE:"),
        .mappings = file_scan("/proc/self/maps", NULL),
    };

    descriptors_scan(&footprint);
    return footprint;
}
