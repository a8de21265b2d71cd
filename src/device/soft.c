/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists and opens the software devices, and registers memory with them. */

#include "device/soft.h"

#include "softnic/allocation.h"
#include "softnic/lane_budget.h"
#include "softnic/tracer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* With more, 32 KiB between each pair of ranks is more than a last-level cache holds. */
#define FEW_RANKS 32

struct soft {
    const struct tw_soft_family *family;
    struct sn_memory memory;
    bool cross_memory;
    enum sn_copy_way copy_way;
    enum sn_stores stores;
    struct tw_device device; /* must be last: the family's larger structure starts here */
};

static const struct tw_soft_family *const families[] = {
    &tw_mlx5_soft_family,
    &tw_mlx4_soft_family,
    &tw_hns_soft_family,
};

static struct soft *soft_of(struct tw_device *device)
{
    return tw_container_of(device, struct soft, device);
}

static void close_device(struct tw_device *device)
{
    sn_memory_destroy(&soft_of(device)->memory);
    free(soft_of(device));
}

/* NULL for no key. */
static struct tw_mr *mr_of(struct soft *soft, uint32_t key)
{
    struct tw_mr *mr = (void *)&soft->memory.notes[sn_key_index(key)];

    _Static_assert(sizeof(*mr) <= sizeof(*soft->memory.notes), "it fits the note of its key");
    if (key == 0)
        return NULL;
    mr->lkey = mr->rkey = key;
    return mr;
}

static struct tw_mr *register_memory(struct tw_device *device, void *address, size_t length,
                                     unsigned access, struct tw_error *error)
{
    struct soft *soft = soft_of(device);

    return mr_of(soft, sn_memory_register(&soft->memory, TW_SOFT_PD, (uintptr_t)address, length,
                                          access, error));
}

static void deregister_memory(struct tw_device *device, struct tw_mr *mr)
{
    sn_memory_deregister(&soft_of(device)->memory, mr->lkey);
}

static struct tw_mr *allocate_memory(struct tw_device *device, size_t length, unsigned access,
                                     void **address, struct tw_error *error)
{
    struct soft *soft = soft_of(device);

    return mr_of(soft,
                 sn_allocation_create(&soft->memory, TW_SOFT_PD, length, access, address, error));
}

static void free_memory(struct tw_device *device, struct tw_mr *mr)
{
    sn_allocation_destroy(&soft_of(device)->memory, mr->lkey);
}

static void disown(struct tw_device *device, void *address, size_t length)
{
    sn_memory_disown(&soft_of(device)->memory, (uintptr_t)address, length);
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
    const struct soft *soft = soft_of(device);
    const int refusal = soft->cross_memory ? try_cross_memory() : 0;

    fprintf(out, "  locality: a model in the process; joins this user's processes on this host\n");
    soft->family->describe(device, out);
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
    .allocate_memory = allocate_memory,
    .free_memory = free_memory,
    .disown = disown,
    .describe = describe,
};

static void list(tw_device_visitor *visit, void *argument)
{
    for (size_t i = 0; i < TW_COUNT(families); i++)
        visit(families[i]->name, argument);
}

/* The place of NAME among COUNT names, of which NULL means the first, or -1. */
static int find_name(const char *name, const char *const *names, int count)
{
    for (int i = 0; i < count; i++)
        if (!name || strcmp(name, names[i]) == 0)
            return i;
    return -1;
}

static int parse_copying(const struct tw_device_settings *settings, struct soft *soft,
                         struct tw_error *error)
{
    static const char *const ways[SN_COPY_WAYS] = {"auto", "staged", "direct", "shared"};
    static const char *const kinds[SN_STORES_KINDS] = {"auto", "cached", "uncached"};
    const int way = find_name(settings->copy, ways, SN_COPY_WAYS);
    const int kind = find_name(settings->stores, kinds, SN_STORES_KINDS);

    if (way < 0)
        return tw_fail(
            error, EINVAL,
            "UCX_TAGWIRE_COPY=\"%.64s\" is not valid: use auto, staged, direct or shared",
            settings->copy);
    if (kind < 0)
        return tw_fail(error, EINVAL,
                       "UCX_TAGWIRE_STORES=\"%.64s\" is not valid: use auto, cached or uncached",
                       settings->stores);
    soft->copy_way = way;
    soft->stores = kind;
    return 0;
}

static struct tw_device *open_device(const char *name, const struct tw_device_settings *settings,
                                     struct tw_error *error)
{
    const struct tw_soft_family *family = families[0];

    for (size_t i = 1; i < TW_COUNT(families); i++)
        if (strcmp(families[i]->name, name) == 0)
            family = families[i];

    struct soft *soft = tw_allocate(offsetof(struct soft, device) + family->device_size, error);

    if (!soft || parse_copying(settings, soft, error) || sn_memory_init(&soft->memory, error)) {
        free(soft);
        return NULL;
    }
    soft->family = family;
    soft->cross_memory = settings->cross_memory;
    soft->device =
        (struct tw_device){.ops = &ops,
                           .family = family->family,
                           .capabilities = {.is_host_local = true,
                                            .has_cheap_keys = true,
                                            .one_sided_needs_calls = family->one_sided_needs_calls,
                                            .longest_send = family->longest_send,
                                            .best_send = family->best_send,
                                            .has_many_peers = sn_lanes_of_job() > 2 * FEW_RANKS}};
    snprintf(soft->device.name, sizeof(soft->device.name), "%s", name);
    if (family->init(&soft->device, settings, error)) {
        close_device(&soft->device);
        return NULL;
    }
    return &soft->device;
}

const struct tw_device_driver tw_soft_driver = {.list = list, .open = open_device};

struct sn_port_attr tw_soft_port_attr(struct tw_device *device, const char **fault)
{
    struct soft *soft = soft_of(device);

    return (struct sn_port_attr){.memory = &soft->memory,
                                 .fault = fault,
                                 .cross_memory = soft->cross_memory,
                                 .copy_way = soft->copy_way,
                                 .stores = soft->stores};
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
