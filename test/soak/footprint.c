/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a process's footprint from /proc. */
#include "footprint.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In /proc/sysvipc/shm. */
#define CREATOR_COLUMN  4
#define RESIDENT_COLUMN 14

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
        footprint->descriptors += entry->d_name[0] != '.';
    }
    closedir(directory);
}

/* What is resident of the System V segments that this process has created. */
static long segments_kib(void)
{
    FILE *file = require(fopen("/proc/sysvipc/shm", "re"));
    long bytes = 0;

    for (char line[512]; fgets(line, sizeof(line), file);) {
        long columns[RESIDENT_COLUMN + 1];
        char *next = line;

        for (int i = 0; i <= RESIDENT_COLUMN; i++)
            columns[i] = strtol(next, &next, 10);
        if (columns[CREATOR_COLUMN] == getpid())
            bytes += columns[RESIDENT_COLUMN];
    }
    fclose(file);
    return bytes / 1024;
}

struct footprint footprint_take(void)
{
    struct footprint footprint = {
        .private_kib = footprint_private_kib(),
        .page_tables_kib = file_scan("/proc/self/status", "VmPTE:"),
        .nic_kib = segments_kib(),
        .mappings = file_scan("/proc/self/maps", NULL),
    };

    descriptors_scan(&footprint);
    return footprint;
}
