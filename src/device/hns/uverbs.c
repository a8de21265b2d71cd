/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends a command to the kernel's uverbs interface by write(). */

#include "device/hns/uverbs.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* More than the largest command or response, with its headers and the driver's part. */
#define MAX_WORDS 64

static char *append(char *to, const void *bytes, size_t size)
{
    return size ? mempcpy(to, bytes, size) : to;
}

/* An extended command gives the lengths of all four parts, in units of 8 bytes. */
static char *pack_extended(char *to, const struct tw_uverbs_command *command, void *answer)
{
    const struct ib_uverbs_cmd_hdr header = {command->number, command->request.size / 8,
                                             command->response.size / 8};
    const struct ib_uverbs_ex_cmd_hdr more = {
        .response = (uintptr_t)answer,
        .provider_in_words = command->driver_request.size / 8,
        .provider_out_words = command->driver_response.size / 8,
    };

    return append(append(to, &header, sizeof(header)), &more, sizeof(more));
}

/* Any other gives the two totals in units of 4, and its request starts with the address. */
static char *pack_plain(char *to, const struct tw_uverbs_command *command, void *answer)
{
    const struct ib_uverbs_cmd_hdr header = {
        command->number,
        (sizeof(header) + command->request.size + command->driver_request.size) / 4,
        (command->response.size + command->driver_response.size) / 4,
    };

    if (command->response.size)
        memcpy(command->request.bytes, &(uint64_t){(uintptr_t)answer}, sizeof(uint64_t));
    return append(to, &header, sizeof(header));
}

int tw_uverbs_execute(int fd, struct tw_uverbs_command command)
{
    const bool is_extended = command.number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
    uint64_t message[MAX_WORDS];
    uint64_t answer[MAX_WORDS] = {0};
    char *end = (is_extended ? pack_extended : pack_plain)((char *)message, &command, answer);

    end = append(end, command.request.bytes, command.request.size);
    end = append(end, command.driver_request.bytes, command.driver_request.size);
    if (write(fd, message, end - (char *)message) < 0)
        return -1;
    append(command.response.bytes, answer, command.response.size);
    append(command.driver_response.bytes, (char *)answer + command.response.size,
           command.driver_response.size);
    return 0;
}
