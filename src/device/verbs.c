/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the ports that libibverbs knows, and opens one for its family. */

#include "device/verbs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct tw_verbs_family *const families[] = {
    &tw_mlx5_verbs_family,
    &tw_mlx4_verbs_family,
    &tw_hns_verbs_family,
    NULL,
};

/* From sysfs, so that a NIC which cannot be opened is listed too. */
static bool has_port(const struct ibv_device *device, unsigned port)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/ports/%u", device->ibdev_path, port);
    return access(path, F_OK) == 0;
}

int tw_verbs_read_abi(const char *directory, struct tw_error *error)
{
    char path[PATH_MAX];
    int version;

    snprintf(path, sizeof(path), "%s/abi_version", directory);

    FILE *file = fopen(path, "re");

    if (!file)
        return tw_fail_errno(error, "cannot read %s", path);
    if (fscanf(file, "%d", &version) != 1 || version < 0)
        version = tw_fail(error, EPROTO, "%s holds no version", path);
    fclose(file);
    return version;
}

static void verbs_list(tw_device_visitor *visit, void *argument)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);

    if (!devices)
        return;
    tw_verbs_sort_nearest_first(devices, count);
    for (int i = 0; i < count; i++) {
        for (unsigned port = 1; port == 1 || has_port(devices[i], port); port++) {
            char name[TW_DEVICE_NAME_MAX];

            if (snprintf(name, sizeof(name), "%s:%u", devices[i]->name, port) < (int)sizeof(name))
                visit(name, argument);
        }
    }
    ibv_free_device_list(devices);
}

static struct ibv_context *open_context(const char *name, size_t length, struct tw_error *error)
{
    if (!ibv_is_fork_initialized) {
        tw_error_set(error, ENOSYS, "cannot open %s: libibverbs is older than rdma-core 35", name);
        return NULL;
    }

    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *context = NULL;

    /* Before Linux 5.12, a fork would take registered pages away from under the NIC. */
    if (ibv_is_fork_initialized() == IBV_FORK_DISABLED)
        ibv_fork_init();
    errno = ENODEV;
    for (struct ibv_device **each = devices; each && *each && !context; each++)
        if (strlen((*each)->name) == length && memcmp((*each)->name, name, length) == 0)
            context = ibv_open_device(*each);
    if (!context)
        tw_error_set_errno(error, "cannot open %s", name);
    if (devices)
        ibv_free_device_list(devices);
    return context;
}

static void verbs_describe(struct tw_device *device, FILE *out)
{
    struct tw_verbs_nic *nic = tw_verbs_nic_of(device);

    fprintf(out, "  adapter: vendor %#x, part %#x, firmware %s\n", nic->attr.vendor_id,
            nic->attr.vendor_part_id, nic->attr.fw_ver);
    tw_verbs_port_describe(&nic->port, out);
    tw_verbs_locality_describe(&nic->locality, out);
    tw_verbs_memory_describe(nic, out);
    nic->family->describe(device, out);
}

/* Takes a NIC at any stage of nic_init. */
static void nic_free(struct tw_verbs_nic *nic)
{
    tw_verbs_events_stop(&nic->events);
    tw_verbs_locality_cleanup(&nic->locality);
    if (nic->pd)
        ibv_dealloc_pd(nic->pd);
    ibv_close_device(nic->context);
    free(nic);
}

static void verbs_close(struct tw_device *device)
{
    struct tw_verbs_nic *nic = tw_verbs_nic_of(device);

    tw_verbs_caches_close(nic);
    if (nic->family->cleanup)
        nic->family->cleanup(device);
    nic_free(nic);
}

static const struct tw_device_ops verbs_ops = {
    .close = verbs_close,
    .register_memory = tw_verbs_register,
    .deregister_memory = tw_verbs_deregister,
    .describe = verbs_describe,
};

static const struct tw_verbs_family *family_of(struct ibv_context *context, const char *name,
                                               struct ibv_device_attr *attr, struct tw_error *error)
{
    if (tw_verbs_failed(ibv_query_device(context, attr))) {
        tw_error_set_errno(error, "cannot query %s", name);
        return NULL;
    }
    for (const struct tw_verbs_family *const *each = families; *each; each++)
        if ((*each)->claims(context->device, attr))
            return *each;
    tw_error_set(error, EOPNOTSUPP, "%s (vendor %#x, part %#x) is not an mlx5, mlx4 or hns NIC",
                 name, attr->vendor_id, attr->vendor_part_id);
    return NULL;
}

static struct tw_verbs_nic *nic_new(struct ibv_context *context, const char *name,
                                    struct tw_error *error)
{
    struct ibv_device_attr attr;
    const struct tw_verbs_family *family = family_of(context, name, &attr, error);

    if (!family)
        return NULL;

    struct tw_verbs_nic *nic =
        tw_allocate(sizeof(*nic) + family->device_size - sizeof(nic->device), error);

    if (!nic)
        return NULL;
    nic->family = family;
    nic->context = context;
    nic->attr = attr;
    nic->device.ops = &verbs_ops;
    nic->device.family = family->family;
    snprintf(nic->device.name, sizeof(nic->device.name), "%s", name);
    return nic;
}

static int nic_init(struct tw_verbs_nic *nic, unsigned port,
                    const struct tw_device_settings *settings, struct tw_error *error)
{
    const char *name = nic->device.name;

    if (tw_verbs_port_init(&nic->port, nic->context, port, settings, error))
        return -1;
    nic->pd = ibv_alloc_pd(nic->context);
    if (!nic->pd)
        return tw_fail_errno(error, "cannot allocate a protection domain on %s", name);
    if (tw_verbs_locality_init(&nic->locality, nic->context->device, error) ||
        tw_verbs_events_start(&nic->events, nic->context, port, error))
        return -1;
    return nic->family->init(&nic->device, settings, error);
}

static struct tw_device *verbs_open(const char *name, const struct tw_device_settings *settings,
                                    struct tw_error *error)
{
    const char *colon = strrchr(name, ':');
    struct ibv_context *context = open_context(name, colon - name, error);

    if (!context)
        return NULL;

    struct tw_verbs_nic *nic = nic_new(context, name, error);

    if (!nic) {
        ibv_close_device(context);
        return NULL;
    }
    if (nic_init(nic, strtoul(colon + 1, NULL, 10), settings, error)) {
        nic_free(nic);
        return NULL;
    }
    tw_verbs_caches_open(nic);
    return &nic->device;
}

const struct tw_device_driver tw_verbs_driver = {.list = verbs_list, .open = verbs_open};
