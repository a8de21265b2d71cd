/* SPDX-License-Identifier: BSD-3-Clause */
/* A number that the processes of one host share, and no others. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

/* FNV-1a. */
static inline uint64_t tw_hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* The name tells apart containers that share a kernel and are meant to be hosts of their own. */
static inline uint64_t tw_host_identity(void)
{
    char boot_id[40] = "";
    char name[HOST_NAME_MAX + 1] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

    if (file) {
        if (!fgets(boot_id, sizeof(boot_id), file))
            boot_id[0] = '\0';
        fclose(file);
    }
    gethostname(name, sizeof(name) - 1);
    return tw_hash_text(tw_hash_text(UINT64_C(0xcbf29ce484222325), boot_id), name);
}
