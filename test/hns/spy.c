/* SPDX-License-Identifier: BSD-3-Clause */
/* The program's own write and ioctl, which come before the emulator's. */

#include "spy.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXTENDED(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)

struct part {
    const char *bytes;
    size_t size;
};

static _Thread_local struct spy_log *current;

void spy_start(struct spy_log *log)
{
    current = log ? memset(log, 0, sizeof(*log)) : NULL;
}

static void keep(void *to, size_t size, struct part part)
{
    memset(to, 0, size);
    if (part.size)
        memcpy(to, part.bytes, tw_min(size, part.size));
}

/* A plain request is the extended one after the address of its response. */
static void note(uint32_t number, struct part core, struct part driver)
{
    const struct part fields = {core.bytes + sizeof(uint64_t), core.size - sizeof(uint64_t)};
    const bool is_extended = number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
    struct ib_uverbs_modify_qp move;

    if (number == IB_USER_VERBS_CMD_GET_CONTEXT) {
        keep(&current->context, sizeof(current->context), driver);
    } else if (number == IB_USER_VERBS_CMD_CREATE_CQ || number == EXTENDED(CREATE_CQ)) {
        keep(&current->cq, sizeof(current->cq), is_extended ? core : fields);
        keep(&current->cq_rings, sizeof(current->cq_rings), driver);
    } else if (number == IB_USER_VERBS_CMD_CREATE_QP || number == EXTENDED(CREATE_QP)) {
        keep(&current->qp, sizeof(current->qp), is_extended ? core : fields);
        keep(&current->qp_rings, sizeof(current->qp_rings), driver);
    } else if (number == IB_USER_VERBS_CMD_MODIFY_QP || number == EXTENDED(MODIFY_QP)) {
        keep(&move, sizeof(move), core);
        current->moves[move.qp_state] = move;
    }
}

static void note_write(const struct ib_uverbs_cmd_hdr *header, size_t size)
{
    const char *start = (const char *)(header + 1);
    size_t core = 0;

    if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED) {
        start += sizeof(struct ib_uverbs_ex_cmd_hdr);
        core = (size_t)header->in_words * 8;
    } else if (header->command == IB_USER_VERBS_CMD_GET_CONTEXT) {
        core = sizeof(struct ib_uverbs_get_context);
    } else if (header->command == IB_USER_VERBS_CMD_CREATE_CQ) {
        core = sizeof(struct ib_uverbs_create_cq);
    } else if (header->command == IB_USER_VERBS_CMD_CREATE_QP) {
        core = sizeof(struct ib_uverbs_create_qp);
    } else if (header->command == IB_USER_VERBS_CMD_MODIFY_QP) {
        core = sizeof(struct ib_uverbs_modify_qp);
    }
    note(header->command, (struct part){start, core},
         (struct part){start + core, (const char *)header + size - start - core});
}

__attribute__((visibility("default"))) ssize_t write(int fd, const void *buf, size_t n)
{
    __typeof__(write) *next = dlsym(RTLD_NEXT, "write");
    struct stat status;

    if (current && fd > STDERR_FILENO && fstat(fd, &status) == 0 && S_ISCHR(status.st_mode))
        note_write(buf, n);
    return next(fd, buf, n);
}

static struct part attribute(const struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
    for (const struct ib_uverbs_attr *each = header->attrs;
         each < header->attrs + header->num_attrs; each++)
        if (each->attr_id == id)
            return (struct part){each->len <= sizeof(each->data)
                                     ? (const char *)&each->data
                                     : (const char *)(uintptr_t)each->data,
                                 each->len};
    return (struct part){"", 0};
}

__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, ...)
{
    __typeof__(ioctl) *next = dlsym(RTLD_NEXT, "ioctl");
    va_list arguments;
    uint64_t number;

    va_start(arguments, request);
    struct ib_uverbs_ioctl_hdr *header = va_arg(arguments, void *);
    va_end(arguments);
    if (current && (uint32_t)request == RDMA_VERBS_IOCTL &&
        header->object_id == UVERBS_OBJECT_DEVICE &&
        header->method_id == UVERBS_METHOD_INVOKE_WRITE &&
        attribute(header, UVERBS_ATTR_CORE_IN).size > 0) {
        keep(&number, sizeof(number), attribute(header, UVERBS_ATTR_WRITE_CMD));
        note(number, attribute(header, UVERBS_ATTR_CORE_IN), attribute(header, UVERBS_ATTR_UHW_IN));
    }
    return next(fd, request, header);
}
