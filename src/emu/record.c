/* SPDX-License-Identifier: BSD-3-Clause */
/* For --record: one file for each process, with a line for each command and WQE. */
#include "emu/device.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

int tw_emu_record_open(struct tw_error *error)
{
    char path[PATH_MAX];

    if (!tw_emu.settings.record || tw_emu.record)
        return 0;
    snprintf(path, sizeof(path), "%s/%d.txt", getenv(TW_EMU_RECORD_VARIABLE), getpid());
    tw_emu.record = fopen(path, "we");
    return tw_emu.record ? 0 : tw_fail_errno(error, "cannot write %s", path);
}

void tw_emu_record(const char *kind, const char *name, const struct iovec *parts, size_t count)
{
    if (!tw_emu.record)
        return;
    fprintf(tw_emu.record, "%s %s", kind, name);
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (size_t i = 0; i < part->iov_len; i++)
            fprintf(tw_emu.record, "%s%02x", i ? "" : " ", ((const uint8_t *)part->iov_base)[i]);
    }
    fputc('\n', tw_emu.record);
    fflush(tw_emu.record); /* the process may crash, or fork */
}
