/* SPDX-License-Identifier: BSD-3-Clause */
/* What the software devices of all families share: keys, rings and the description. */

#include "device/soft.h"

#include "softnic/tracer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_device(struct tw_device *device)
{
    struct tw_soft *soft = device->backend;

    sn_memory_destroy(&soft->memory);
    free(soft);
    free(device);
}

static struct tw_mr *register_memory(struct tw_device *device, void *address, size_t length,
                                     unsigned access, struct tw_error *error)
{
    struct tw_soft *soft = device->backend;
    struct tw_mr *mr = malloc(sizeof(*mr));

    if (!mr) {
        tw_error_set_errno(error, "cannot allocate a memory key");
        return NULL;
    }
    mr->lkey = mr->rkey =
        sn_memory_register(&soft->memory, TW_SOFT_PD, (uintptr_t)address, length, access, error);
    if (mr->lkey == 0) {
        free(mr);
        return NULL;
    }
    return mr;
}

static void deregister_memory(struct tw_device *device, struct tw_mr *mr)
{
    struct tw_soft *soft = device->backend;

    sn_memory_deregister(&soft->memory, mr->lkey);
    free(mr);
}

/* 0, or the errno with which a child is refused its parent's memory, as ranks would be. */
static int try_cross_memory(void)
{
    static char byte;
    const struct iovec span = {&byte, 1};
    const pid_t parent = getpid();
    int status = 0;

    sn_tracer_admit(parent);
    const pid_t child = fork();
    if (child == 0)
        _exit(process_vm_readv(parent, &span, 1, &span, 1, 0) == 1 &&
                      process_vm_writev(parent, &span, 1, &span, 1, 0) == 1
                  ? 0
                  : errno);
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static void describe(struct tw_device *device, FILE *out)
{
    static const char consequence[] = "transfers need both sides' progress";
    const struct tw_soft *soft = device->backend;
    const int refusal = soft->cross_memory ? try_cross_memory() : 0;

    fprintf(out, "  locality: a model in the process; joins this user's processes on this host\n");
    soft->describe_family(out);
    if (soft->note)
        fprintf(out, "  %s\n", soft->note);
    if (!soft->cross_memory)
        fprintf(out, "  cross-process reads: off by UCX_TAGWIRE_CROSS_MEMORY; %s\n", consequence);
    else if (refusal)
        fprintf(out, "  cross-process reads: refused (%s); %s\n", strerror(refusal), consequence);
    else
        fprintf(out, "  cross-process reads: allowed\n");
}

static const struct tw_device_ops ops = {
    .close = close_device,
    .register_memory = register_memory,
    .deregister_memory = deregister_memory,
    .describe = describe,
};

void *tw_soft_allocate(size_t size, struct tw_error *error)
{
    void *memory = aligned_alloc(TW_CACHE_LINE, tw_align_up(size, TW_CACHE_LINE));

    if (!memory) {
        tw_error_set_errno(error, "cannot allocate %zu bytes for the software NIC", size);
        return NULL;
    }
    return memset(memory, 0, size);
}

void *tw_soft_open(size_t size, const char *name, enum tw_family family,
                   void (*describe_family)(FILE *out), const struct tw_device_settings *settings,
                   struct tw_error *error)
{
    struct tw_device *device = tw_soft_allocate(size, error);
    struct tw_soft *soft = tw_soft_allocate(sizeof(*soft), error);

    if (!device || !soft || sn_memory_init(&soft->memory, error)) {
        free(device);
        free(soft);
        return NULL;
    }
    soft->cross_memory = settings->cross_memory;
    soft->describe_family = describe_family;
    *device = (struct tw_device){.ops = &ops, .family = family, .software = true, .backend = soft};
    snprintf(device->name, sizeof(device->name), "%s", name);
    return device;
}

struct sn_port_attr tw_soft_port_attr(struct tw_device *device)
{
    struct tw_soft *soft = device->backend;

    return (struct sn_port_attr){.memory = &soft->memory, .cross_memory = soft->cross_memory};
}

int tw_soft_reach(struct sn_port *port, uint32_t node, struct tw_error *error)
{
    struct sn_peer *peer = sn_peer_get(port, node, error);

    /* A peer that has gone is one whose requests fail, as on a real fabric. */
    if (!peer)
        return error->code == ENOENT ? 0 : -1;
    sn_peer_put(peer);
    return 0;
}
