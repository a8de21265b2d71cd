/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends a command to the kernel's uverbs interface by write(). */
#pragma once

#include <rdma/ib_user_verbs.h>
#include <stddef.h>
#include <stdint.h>

struct tw_uverbs_part {
    void *bytes;
    size_t size;
};

#define TW_UVERBS_PART(object)                                                                     \
    {                                                                                              \
        &(object), sizeof(object)                                                                  \
    }

/* Any part may be left out. The request's field for the address of the response is filled in. */
struct tw_uverbs_command {
    uint32_t number; /* IB_USER_VERBS_CMD_*, or an extended one with its flag */
    struct tw_uverbs_part request;
    struct tw_uverbs_part response;
    struct tw_uverbs_part driver_request;
    struct tw_uverbs_part driver_response;
};

/* Returns 0, or -1 with errno set. What an older kernel leaves out of a response reads as zero. */
int tw_uverbs_execute(int fd, struct tw_uverbs_command command);
