/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens the device, and registers memory with it. */

#include "uct/md.h"

#include "base/compiler.h"
#include "uct/config.h"
#include "uct/contact.h"
#include "uct/costs.h"
#include "uct/report.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>
#include <ucm/api/ucm.h>

_Thread_local struct tw_rules tw_rules;

static void md_close(uct_md_h handle)
{
    struct tw_md *md = tw_md_of(handle);

    md->device->ops->close(md->device);
    free(md);
}

static ucs_status_t md_query(uct_md_h md, tw_abi_md_attr *attr)
{
    const struct tw_device *device = tw_md_of(md)->device;

    tw_abi_md_attr_init(attr);
    TW_ABI_MD_CAP(attr, flags) = UCT_MD_FLAG_REG | UCT_MD_FLAG_NEED_MEMH | UCT_MD_FLAG_NEED_RKEY;
    TW_ABI_MD_CAP(attr, max_reg) = SIZE_MAX;
    TW_ABI_MD_CAP(attr, reg_mem_types) = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    TW_ABI_MD_CAP(attr, access_mem_types) = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    if (device->ops->allocate_memory) {
        TW_ABI_MD_CAP(attr, flags) |= UCT_MD_FLAG_ALLOC;
        TW_ABI_MD_CAP(attr, max_alloc) = SIZE_MAX;
        TW_ABI_MD_CAP(attr, alloc_mem_types) = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    }
    attr->reg_cost = tw_costs_of(device)->registration;
    attr->rkey_packed_size = sizeof(uint32_t);
    memset(&attr->local_cpus, 0xff, sizeof(attr->local_cpus));
    return UCS_OK;
}

/* Verbs grants no remote write without a local one, and always grants a local read. */
static unsigned verbs_access(uint64_t flags)
{
    unsigned access = 0;

    if (flags & UCT_MD_MEM_ACCESS_LOCAL_WRITE)
        access |= IBV_ACCESS_LOCAL_WRITE;
    if (flags & UCT_MD_MEM_ACCESS_REMOTE_GET)
        access |= IBV_ACCESS_REMOTE_READ;
    if (flags & UCT_MD_MEM_ACCESS_REMOTE_PUT)
        access |= IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE;
    if (flags & UCT_MD_MEM_ACCESS_REMOTE_ATOMIC)
        access |= IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_LOCAL_WRITE;
    return access;
}

/*
 * UCP's requests for access cannot be taken at their word:
 * - It names none for a posted receive. So none means reads and writes from both sides.
 * - Its cache gives a receive any registration that covers the buffer, even one made for a send,
 *   and it may then ask the sender to write there. So writes are granted wherever the pages allow.
 * - Some releases ask to write to a buffer that they only send. So read-only pages get a key for
 *   reading, whatever was asked.
 */
static struct tw_mr *register_range(const struct tw_md *md, void *address, size_t length,
                                    uint64_t flags, struct tw_error *error)
{
    struct tw_device *device = md->device;
    const unsigned access =
        verbs_access(flags & UCT_MD_MEM_ACCESS_ALL ? flags : UCT_MD_MEM_ACCESS_RMA);
    const unsigned unasked =
        IBV_ACCESS_LOCAL_WRITE | (md->serves_ucp ? IBV_ACCESS_REMOTE_WRITE : 0);
    struct tw_mr *mr =
        device->ops->register_memory(device, address, length, access | unasked, error);

    if (mr || error->code != EFAULT)
        return mr;
    /* The pages may become writable, so UCP's cache must forget this key after its one use. */
    ucm_vm_munmap(address, length);
    return device->ops->register_memory(device, address, length, access & IBV_ACCESS_REMOTE_READ,
                                        error);
}

static ucs_status_t md_register(uct_md_h md, void *address, size_t length, tw_abi_reg_params params,
                                uct_mem_h *memh)
{
    uint64_t flags = tw_abi_reg_flags(params);
    struct tw_error error;
    struct tw_mr *mr = register_range(tw_md_of(md), address, length, flags, &error);

    if (!mr)
        return tw_report_at(
            flags & UCT_MD_MEM_FLAG_HIDE_ERRORS ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_ERROR, &error);
    *memh = mr;
    return UCS_OK;
}

static ucs_status_t md_deregister(uct_md_h md, const struct tw_abi_dereg_params *params)
{
    struct tw_device *device = tw_md_of(md)->device;

    if (params->memh == UCT_MEM_HANDLE_NULL)
        return UCS_ERR_INVALID_PARAM;
    device->ops->deregister_memory(device, params->memh);
    return UCS_OK;
}

static ucs_status_t md_allocate(uct_md_h md, size_t *length, void **address, ucs_memory_type_t type,
#if TW_UCX_SINCE(19)
                                ucs_sys_device_t sys_device TW_UNUSED,
#endif
                                unsigned flags TW_UNUSED, const char *name TW_UNUSED,
                                uct_mem_h *memh)
{
    struct tw_device *device = tw_md_of(md)->device;
    struct tw_error error;

    if (!device->ops->allocate_memory || type != UCS_MEMORY_TYPE_HOST)
        return UCS_ERR_UNSUPPORTED;
    *memh = device->ops->allocate_memory(device, *length, verbs_access(UCT_MD_MEM_ACCESS_ALL),
                                         address, &error);
    return *memh ? UCS_OK : tw_report(&error);
}

static ucs_status_t md_free(uct_md_h md, uct_mem_h memh)
{
    struct tw_device *device = tw_md_of(md)->device;

    device->ops->free_memory(device, memh);
    return UCS_OK;
}

static ucs_status_t md_pack_key(uct_md_h md TW_UNUSED, uct_mem_h memh, TW_ABI_PACK_PARAMS,
                                void *packed)
{
    const struct tw_mr *mr = memh;

    if (!mr)
        return UCS_ERR_INVALID_PARAM;

    __be32 key = htobe32(mr->rkey);

    memcpy(packed, &key, sizeof(key));
    return UCS_OK;
}

static const struct uct_md_ops md_ops = {
    .close = md_close,
    .query = md_query,
    .mem_alloc = (void *)md_allocate,
    .mem_free = (void *)md_free,
    .mem_advise = TW_ABI_UNSUPPORTED,
    .mem_reg = md_register,
    .mem_dereg = md_deregister,
    .mem_query = TW_ABI_UNSUPPORTED,
    .mkey_pack = md_pack_key,
    .others = {TW_ABI_UNSUPPORTED, TW_ABI_UNSUPPORTED, TW_ABI_UNSUPPORTED},
};

/* Steps down from what the first contact has found not to work. */
static void open_device(struct tw_md *md, struct tw_device_settings settings,
                        struct tw_error *error)
{
    md->device = tw_device_open(&settings, error);
    if (!md->device || md->device->capabilities.is_host_local || !tw_contact_find_trust)
        return;

    const enum tw_trust trust = tw_contact_find_trust(md->device->name);

    if (trust == TW_TRUST_ALL_BUT_LIST) {
        md->settings.list_size = 0;
    } else if (trust == TW_TRUST_NOTHING) {
        md->device->ops->close(md->device);
        settings.name = "soft-mlx5";
        md->device = tw_device_open(&settings, error);
    }
}

static int md_init(struct tw_md *md, const struct tw_config *config, struct tw_error *error)
{
    if (tw_settings_check(&config->iface, error))
        return -1;
    md->settings = config->iface;
    open_device(md, config->device, error);
    if (!md->device)
        return -1;
    md->rules = tw_rules;
    tw_device_address_init(&md->address, md->device, md->rules.leaves_neighbours);
    return 0;
}

ucs_status_t tw_md_open(uct_component_h component, const char *name TW_UNUSED,
                        const uct_md_config_t *config, uct_md_h *result)
{
    struct tw_md *md = calloc(1, sizeof(*md));
    struct tw_error error;

    if (!md)
        return UCS_ERR_NO_MEMORY;
    if (md_init(md, (const struct tw_config *)config, &error)) {
        free(md);
        return tw_report(&error);
    }
    md->super = (struct uct_md){.ops = &md_ops, .component = component};
    *result = &md->super;
    return UCS_OK;
}
