/* SPDX-License-Identifier: BSD-3-Clause */
/* A stand-in for a GPU: memory that the CPU cannot touch, and a UCX transport that can. */
#include "stand_in_gpu.h"

#include "base/compiler.h"
#include "uct/abi.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NAME     "standin"
#define KEY_SIZE 250
#define SUCCEED  ((void *)ucs_empty_function_return_success)

/* One copies between the host and the GPU within a process. The other joins the GPUs of two. */
enum {
    COPY,
    IPC,
    DOMAIN_COUNT
};
static struct uct_md domains[DOMAIN_COUNT];

struct address {
    pid_t pid;
    int domain;
} __attribute__((packed));

static char *memory, *alias;
static size_t memory_size, direct_bytes;

static bool is_on_gpu(const void *address)
{
    return (uintptr_t)address - (uintptr_t)memory < memory_size;
}

void *stand_in_gpu_alias(const void *address)
{
    return is_on_gpu(address) ? alias + ((const char *)address - memory) : (void *)address;
}

size_t stand_in_gpu_direct_bytes(void)
{
    return direct_bytes;
}

static ucs_status_t copy(void *to, const void *from, size_t length)
{
    if (is_on_gpu(to) && is_on_gpu(from))
        direct_bytes += length;
    memcpy(stand_in_gpu_alias(to), stand_in_gpu_alias(from), length);
    return UCS_OK;
}

static ucs_status_t put_short(uct_ep_h ep TW_UNUSED, const void *buffer, unsigned length,
                              uint64_t address, uct_rkey_t key TW_UNUSED)
{
    return copy((void *)address, buffer, length);
}

static ucs_status_t get_short(uct_ep_h ep TW_UNUSED, void *buffer, unsigned length,
                              uint64_t address, uct_rkey_t key TW_UNUSED)
{
    return copy(buffer, (void *)address, length);
}

static ucs_status_t put_zcopy(uct_ep_h ep TW_UNUSED, const uct_iov_t *iov, size_t count TW_UNUSED,
                              uint64_t address, uct_rkey_t key TW_UNUSED,
                              uct_completion_t *completion TW_UNUSED)
{
    return copy((void *)address, iov->buffer, iov->length);
}

static ucs_status_t get_zcopy(uct_ep_h ep TW_UNUSED, const uct_iov_t *iov, size_t count TW_UNUSED,
                              uint64_t address, uct_rkey_t key TW_UNUSED,
                              uct_completion_t *completion TW_UNUSED)
{
    return copy(iov->buffer, (void *)address, iov->length);
}

static ucs_status_t create_ep(const uct_ep_params_t *params, uct_ep_h *ep)
{
    if (!(*ep = malloc(sizeof(**ep))))
        return UCS_ERR_NO_MEMORY;
    (*ep)->iface = params->iface;
    return UCS_OK;
}

static ucs_status_t query_iface(uct_iface_h iface, uct_iface_attr_t *attr)
{
    uct_base_iface_query((uct_base_iface_t *)iface, attr);
    attr->cap.flags = UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_PENDING |
                      UCT_IFACE_FLAG_PUT_SHORT | UCT_IFACE_FLAG_GET_SHORT |
                      UCT_IFACE_FLAG_PUT_ZCOPY | UCT_IFACE_FLAG_GET_ZCOPY;
    attr->cap.put.max_short = attr->cap.get.max_short = UINT32_MAX;
    attr->cap.put.max_zcopy = attr->cap.get.max_zcopy = SIZE_MAX;
    attr->cap.put.max_iov = attr->cap.get.max_iov = 1;
    attr->cap.put.opt_zcopy_align = attr->cap.get.opt_zcopy_align = 1;
    attr->cap.put.align_mtu = attr->cap.get.align_mtu = 1;
    attr->iface_addr_len = sizeof(struct address);
    attr->latency.c = 1e-6;
    attr->bandwidth.dedicated = 200e9;
    return UCS_OK;
}

static void close_iface(uct_iface_h iface)
{
    UCS_CLASS_CLEANUP(uct_base_iface_t, iface)
    free(iface);
}

static struct address address_of(uct_iface_h iface)
{
    return (struct address){getpid(), (int)(((uct_base_iface_t *)iface)->md - domains)};
}

static ucs_status_t get_address(uct_iface_h iface, uct_iface_addr_t *address)
{
    *(struct address *)address = address_of(iface);
    return UCS_OK;
}

static int is_reachable(uct_iface_h iface, const uct_device_addr_t *device TW_UNUSED,
                        const uct_iface_addr_t *address)
{
    const struct address own = address_of(iface), *peer = (const void *)address;

    return own.domain == peer->domain && (own.pid == peer->pid) == (own.domain == COPY);
}

static int is_reachable_v2(uct_iface_h iface, const struct tw_abi_reachable_params *params)
{
    return is_reachable(iface, NULL, params->addresses.iface);
}

static ucs_status_t open_iface(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                               const uct_iface_config_t *config, uct_iface_h *iface)
{
    static const uct_iface_ops_t ops = {
        .ep_put_short = put_short,
        .ep_get_short = get_short,
        .ep_put_zcopy = put_zcopy,
        .ep_get_zcopy = get_zcopy,
        .ep_pending_purge = TW_ABI_NOTHING,
        .ep_flush = SUCCEED,
        .ep_fence = SUCCEED,
        .ep_create = create_ep,
        .ep_destroy = (void *)free,
        .iface_flush = SUCCEED,
        .iface_fence = SUCCEED,
        .iface_progress_enable = TW_ABI_NOTHING,
        .iface_progress_disable = TW_ABI_NOTHING,
        .iface_progress = SUCCEED,
        .iface_close = close_iface,
        .iface_query = query_iface,
        .iface_get_device_address = SUCCEED,
        .iface_get_address = get_address,
        .iface_is_reachable = is_reachable,
    };
    static const struct tw_abi_internal_ops internal_ops = {
        .estimate_perf = uct_base_iface_estimate_perf,
        .vfs_refresh = TW_ABI_NOTHING,
        .ep_query = TW_ABI_UNSUPPORTED,
        .ep_invalidate = TW_ABI_UNSUPPORTED,
        .ep_connect_to_ep_v2 = TW_ABI_UNSUPPORTED,
        .is_reachable_v2 = is_reachable_v2,
        .ep_is_connected = SUCCEED,
        TW_ABI_INTERNAL_DEFAULTS};

    uct_base_iface_t *base = calloc(1, sizeof(*base));

    if (!base)
        return UCS_ERR_NO_MEMORY;
    *iface = &base->super;
    return UCS_CLASS_INIT(uct_base_iface_t, *iface, &ops, &internal_ops, md, worker, params,
                          config);
}

static ucs_status_t query_md(uct_md_h md, tw_abi_md_attr *attr)
{
    const uint64_t gpu = UCS_BIT(UCS_MEMORY_TYPE_CUDA);
    const bool is_ipc = md == &domains[IPC];
    const uint64_t host = is_ipc ? 0 : UCS_BIT(UCS_MEMORY_TYPE_HOST);

    tw_abi_md_attr_init(attr);
    TW_ABI_MD_CAP(attr, flags) = UCT_MD_FLAG_REG | (is_ipc ? UCT_MD_FLAG_NEED_RKEY : 0);
    TW_ABI_MD_CAP(attr, max_reg) = SIZE_MAX;
    TW_ABI_MD_CAP(attr, reg_mem_types) = gpu | host;
    TW_ABI_MD_CAP(attr, access_mem_types) = gpu | host;
    TW_ABI_MD_CAP(attr, detect_mem_types) = is_ipc ? 0 : gpu;
#if TW_UCX_SINCE(14)
    attr->cache_mem_types = gpu | host;
#endif
    attr->rkey_packed_size = is_ipc ? KEY_SIZE : 0;
    memset(&attr->local_cpus, 0xff, sizeof(attr->local_cpus));
    return UCS_OK;
}

static ucs_status_t register_memory(uct_md_h md TW_UNUSED, void *address, size_t length TW_UNUSED,
                                    tw_abi_reg_params params TW_UNUSED, uct_mem_h *memh)
{
    *memh = address;
    return UCS_OK;
}

/* Later releases pass a structure that only grows at its end. */
static ucs_status_t query_memory(uct_md_h md TW_UNUSED, const void *address,
                                 size_t length TW_UNUSED, uct_md_mem_attr_t *attr)
{
    if (!is_on_gpu(address))
        return UCS_ERR_INVALID_ADDR;
    attr->mem_type = UCS_MEMORY_TYPE_CUDA;
    attr->sys_dev = UCS_SYS_DEVICE_ID_UNKNOWN;
    attr->base_address = memory;
    attr->alloc_length = memory_size;
    return UCS_OK;
}

static ucs_status_t list_domains(uct_component_h component TW_UNUSED, uct_md_resource_desc_t **list,
                                 unsigned *count)
{
    static const uct_md_resource_desc_t names[] = {[COPY] = {"copy"}, [IPC] = {"ipc"}};

    if (!(*list = malloc(sizeof(names))))
        return UCS_ERR_NO_MEMORY;
    memcpy(*list, names, sizeof(names));
    *count = DOMAIN_COUNT;
    return UCS_OK;
}

static ucs_status_t open_md(uct_component_h component, const char *name,
                            const uct_md_config_t *config TW_UNUSED, uct_md_h *result)
{
    static const struct uct_md_ops ops = {
        .close = TW_ABI_NOTHING,
        .query = query_md,
        .mem_alloc = TW_ABI_UNSUPPORTED,
        .mem_reg = register_memory,
        .mem_dereg = SUCCEED,
        .mem_query = (void *)query_memory,
        .mkey_pack = SUCCEED,
        .others = {TW_ABI_UNSUPPORTED, TW_ABI_UNSUPPORTED, TW_ABI_UNSUPPORTED},
    };

    *result = &domains[strcmp(name, "ipc") == 0 ? IPC : COPY];
    **result = (struct uct_md){.ops = &ops, .component = component};
    return UCS_OK;
}

static ucs_status_t unpack_key(uct_component_h component TW_UNUSED, TW_ABI_PACKED_KEY(packed),
                               uct_rkey_t *key, void **handle)
{
    *key = packed != NULL;
    *handle = NULL;
    return UCS_OK;
}

static ucs_status_t list_devices(uct_md_h md, struct uct_tl_device_resource **list, unsigned *count)
{
    return uct_single_device_resource(md, md == &domains[IPC] ? "ipc" : "copy", UCT_DEVICE_TYPE_ACC,
                                      UCS_SYS_DEVICE_ID_UNKNOWN, list, count);
}

void *stand_in_gpu_create(size_t size)
{
    static ucs_config_field_t no_settings[] = {{0}};
    static struct uct_component component = {
        .name = NAME,
        .query_md_resources = list_domains,
        .md_open = open_md,
        .cm_open = TW_ABI_UNSUPPORTED,
        .rkey_unpack = unpack_key,
        .rkey_ptr = TW_ABI_UNSUPPORTED,
        .rkey_release = SUCCEED,
        .md_config = {.name = NAME, .prefix = "STANDIN_", .table = no_settings, .size = 1},
        .cm_config = UCS_CONFIG_EMPTY_GLOBAL_LIST_ENTRY,
        .tl_list = UCS_LIST_INITIALIZER(&component.tl_list, &component.tl_list),
        .md_vfs_init = TW_ABI_NOTHING,
        TW_ABI_COMPONENT_DEFAULTS};
    static struct uct_tl transport = {
        .name = NAME,
        .query_devices = list_devices,
        .iface_open = open_iface,
        .config = {.name = NAME,
                   .prefix = "STANDIN_",
                   .table = uct_iface_config_table,
                   .size = TW_ABI_IFACE_CONFIG_SIZE},
    };

    memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    alias = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || alias == MAP_FAILED)
        return NULL;
    memory_size = size;
    uct_component_register(&component);
    uct_tl_register(&component, &transport);
    return memory;
}
