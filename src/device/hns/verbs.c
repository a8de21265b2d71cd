/* SPDX-License-Identifier: BSD-3-Clause */
/* Tagwire's own kernel context on an hns NIC: its checks, its events and its memory keys. */

#include "device/hns/verbs.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct tw_hns_verbs_device *device_of(struct tw_device *device)
{
    return tw_container_of(device, struct tw_hns_verbs_device, base.base);
}

/* The PCI functions that the kernel's hns_roce_hw_v2 drives; other Huawei NICs share the vendor. */
static bool claims(struct ibv_device *device TW_UNUSED, const struct ibv_device_attr *attr)
{
    return attr->vendor_id == TW_HNS_PCI_VENDOR && attr->vendor_part_id >= 0xa222 &&
           attr->vendor_part_id <= 0xa22f;
}

static int check_abi(const char *name, const char *directory, const char *what, int expected,
                     struct tw_error *error)
{
    const int version = tw_verbs_read_abi(directory, error);

    if (version < 0)
        return -1;
    if (version != expected)
        return tw_fail(error, EOPNOTSUPP, "%s has %s ABI %d; Tagwire knows only version %d", name,
                       what, version, expected);
    return 0;
}

static int check_revision(const struct tw_verbs_nic *nic, struct tw_error *error)
{
    const char *name = nic->device.name;
    char path[IBV_SYSFS_PATH_MAX];

    if (nic->attr.hw_ver != TW_HNS_HIP08)
        return tw_fail(error, EOPNOTSUPP,
                       "%s is hardware revision %#x; Tagwire knows the rings of hip08 (%#x) only",
                       name, nic->attr.hw_ver, TW_HNS_HIP08);
    memcpy(path, nic->context->device->dev_path, sizeof(path));
    if (check_abi(name, path, "driver", TW_HNS_DRIVER_ABI, error))
        return -1;
    return check_abi(name, dirname(path), "uverbs", IB_USER_VERBS_ABI_VERSION, error);
}

static int get_context(struct tw_hns_verbs_device *device, struct tw_error *error)
{
    const char *name = device->base.base.name;
    struct ib_uverbs_get_context request = {0};
    struct ib_uverbs_get_context_resp response;
    struct hns_roce_ib_alloc_ucontext wish = {
        .config = device->base.asks_rq_inline ? TW_HNS_CONFIG_RQ_INLINE : 0};
    struct hns_roce_ib_alloc_ucontext_resp grant;

    if (tw_uverbs_execute(device->fd, (struct tw_uverbs_command){
                                          IB_USER_VERBS_CMD_GET_CONTEXT, TW_UVERBS_PART(request),
                                          TW_UVERBS_PART(response), TW_UVERBS_PART(wish),
                                          TW_UVERBS_PART(grant)}))
        return tw_fail_errno(error, "cannot get a kernel context on %s", name);
    device->async_fd = response.async_fd;
    device->base.rq_inline = wish.config & grant.config;
    /* Kernels that know only one size do not give it. */
    if (grant.cqe_size != 0 && grant.cqe_size != sizeof(struct tw_hns_cqe))
        return tw_fail(error, EOPNOTSUPP, "%s has CQEs of %u bytes; Tagwire knows only %zu", name,
                       grant.cqe_size, sizeof(struct tw_hns_cqe));
    return 0;
}

static int allocate_pd(struct tw_hns_verbs_device *device, struct tw_error *error)
{
    struct ib_uverbs_alloc_pd request = {0};
    struct ib_uverbs_alloc_pd_resp response;
    struct hns_roce_ib_alloc_pd_resp number;

    if (tw_uverbs_execute(device->fd,
                          (struct tw_uverbs_command){
                              IB_USER_VERBS_CMD_ALLOC_PD, TW_UVERBS_PART(request),
                              TW_UVERBS_PART(response), .driver_response = TW_UVERBS_PART(number)}))
        return tw_fail_errno(error, "cannot allocate a protection domain on %s",
                             device->base.base.name);
    device->pd = response.pd_handle;
    device->has_pd = true;
    return 0;
}

/* What concerns the port or the whole NIC also reaches libibverbs's context, and is noted there. */
static void take_event(int fd, ucs_event_set_types_t types TW_UNUSED, void *argument)
{
    struct tw_verbs_nic *nic = argument;
    struct ib_uverbs_async_event_desc event;

    if (read(fd, &event, sizeof(event)) == sizeof(event)) {
        if (event.event_type <= IBV_EVENT_QP_ACCESS_ERR)
            tw_verbs_events_note(&nic->events, event.event_type, 0);
    } else {
        tw_verbs_watch_ends(fd);
    }
}

static int start(struct tw_hns_verbs_device *device, struct tw_verbs_nic *nic,
                 struct tw_error *error)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "/dev/infiniband/%s", nic->context->device->dev_name);
    device->fd = open(path, O_RDWR | O_CLOEXEC);
    if (device->fd < 0)
        return tw_fail_errno(error, "cannot open %s", path);
    if (get_context(device, error) || allocate_pd(device, error))
        return -1;

    void *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, device->fd, 0);
    if (page == MAP_FAILED)
        return tw_fail_errno(error, "cannot map the doorbell page of %s", nic->device.name);
    device->doorbell_page = page;

    if (tw_verbs_watch(device->async_fd, take_event, nic, nic->device.name, error))
        return -1;
    device->is_watched = true;
    return 0;
}

/* Takes a device at any stage of start. */
static void cleanup(struct tw_device *base)
{
    struct tw_hns_verbs_device *device = device_of(base);
    struct ib_uverbs_dealloc_pd request = {device->pd};

    if (device->is_watched)
        tw_verbs_unwatch(device->async_fd);
    if (device->doorbell_page)
        munmap(device->doorbell_page, getpagesize());
    if (device->has_pd)
        tw_uverbs_execute(device->fd,
                          (struct tw_uverbs_command){IB_USER_VERBS_CMD_DEALLOC_PD,
                                                     .request = TW_UVERBS_PART(request)});
    if (device->async_fd >= 0)
        close(device->async_fd);
    if (device->fd >= 0)
        close(device->fd);
}

static int init(struct tw_device *base, const struct tw_device_settings *settings,
                struct tw_error *error)
{
    struct tw_hns_verbs_device *device = device_of(base);
    struct tw_verbs_nic *nic = tw_verbs_nic_of(base);

    base->fabric.link = tw_verbs_port_fabric(&nic->port, nic->context).link;
    if (check_revision(nic, error) || tw_verbs_port_require_address(&nic->port, base->name, error))
        return -1;
    device->base.open_context = tw_hns_verbs_open_context;
    device->base.asks_rq_inline = settings->rq_inline;
    device->async_fd = -1;
    if (start(device, nic, error)) {
        cleanup(base);
        return -1;
    }
    return 0;
}

/*
 * Before Linux 5.12, a write after a fork would leave the NIC on the old page. ibv_reg_mr prevents
 * that with these, which libibverbs exports although no installed header declares them.
 */
int ibv_dontfork_range(void *address, size_t length);
int ibv_dofork_range(void *address, size_t length);

static int pin(struct tw_device *base, void *address, size_t length, unsigned access,
               struct tw_verbs_key *key)
{
    struct ib_uverbs_reg_mr request = {
        .start = (uintptr_t)address,
        .length = length,
        .hca_va = (uintptr_t)address,
        .pd_handle = device_of(base)->pd,
        .access_flags = access,
    };
    struct ib_uverbs_reg_mr_resp response;

    if (ibv_dontfork_range(address, length))
        return -1;
    if (tw_uverbs_execute(device_of(base)->fd,
                          (struct tw_uverbs_command){IB_USER_VERBS_CMD_REG_MR,
                                                     .request = TW_UVERBS_PART(request),
                                                     .response = TW_UVERBS_PART(response)})) {
        const int cause = errno;

        ibv_dofork_range(address, length);
        errno = cause;
        return -1;
    }
    key->handle = response.mr_handle;
    key->range = (struct iovec){address, length};
    key->mr = (struct tw_mr){.lkey = response.lkey, .rkey = response.rkey};
    return 0;
}

static void unpin(struct tw_device *base, struct tw_verbs_key *key)
{
    struct ib_uverbs_dereg_mr request = {key->handle};

    tw_uverbs_execute(
        device_of(base)->fd,
        (struct tw_uverbs_command){IB_USER_VERBS_CMD_DEREG_MR, .request = TW_UVERBS_PART(request)});
    ibv_dofork_range(key->range.iov_base, key->range.iov_len);
}

const struct tw_verbs_family tw_hns_verbs_family = {
    .family = TW_FAMILY_HNS,
    .device_size = sizeof(struct tw_hns_verbs_device),
    .claims = claims,
    .init = init,
    .cleanup = cleanup,
    .describe = tw_hns_describe,
    .pin = pin,
    .unpin = unpin,
};
