/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The part of UCX's private ABI that a transport cannot do without, for UCX 1.13 to 1.22.
 *
 * UCX installs none of the headers that declare it (src/uct/base/uct_{component,md,iface}.h and
 * src/uct/api/v2/uct_v2.h). A structure that libuct allocates is mirrored only as far as the last
 * field that Tagwire touches. To add a UCX release, compare those four files with the last one's.
 */
#pragma once

#include <ucs/config/parser.h>
#include <ucs/type/class.h>
#include <uct/api/uct.h>
#include <uct/api/version.h>

#if UCT_VERNO_MAJOR != 1 || UCT_VERNO_MINOR < 13 || UCT_VERNO_MINOR > 22
#error "Tagwire knows the private ABI of UCX 1.13 to 1.22 only"
#endif

#define TW_UCX_SINCE(minor) (UCT_VERNO_MINOR >= (minor))

/* A slot for a call that Tagwire does not offer, whatever its arguments. */
typedef ucs_status_t (*tw_abi_slot)(void);
#define TW_ABI_UNSUPPORTED ((void *)ucs_empty_function_return_unsupported)
#define TW_ABI_NOTHING     ((void *)ucs_empty_function)

/* Memory domains */

#if TW_UCX_SINCE(14)
typedef struct {
    uint64_t field_mask;
    uint64_t max_alloc;
    size_t max_reg;
    uint64_t flags;
    uint64_t reg_mem_types;
#if TW_UCX_SINCE(15)
    uint64_t reg_nonblock_mem_types;
#endif
    uint64_t cache_mem_types;
#if TW_UCX_SINCE(18)
    uint64_t gva_mem_types;
#endif
    uint64_t detect_mem_types;
    uint64_t alloc_mem_types;
    uint64_t access_mem_types;
    uint64_t dmabuf_mem_types;
    ucs_linear_func_t reg_cost;
    char component_name[UCT_COMPONENT_NAME_MAX];
    size_t rkey_packed_size;
    ucs_cpu_set_t local_cpus;
    size_t exported_mkey_packed_size;
    char global_id[256];
#if TW_UCX_SINCE(16)
    size_t reg_alignment;
#endif
#if TW_UCX_SINCE(22)
    uint8_t required_mem_flags;
#endif
} tw_abi_md_attr;

typedef const struct {
    uint64_t field_mask; /* bit 0: flags is set */
    uint64_t flags;
} * tw_abi_reg_params;

#define TW_ABI_MD_CAP(attr, field) ((attr)->field)

static inline uint64_t tw_abi_reg_flags(tw_abi_reg_params params)
{
    return params->field_mask & 1 ? params->flags : 0;
}
#else
typedef uct_md_attr_t tw_abi_md_attr;
typedef unsigned tw_abi_reg_params;

#define TW_ABI_MD_CAP(attr, field) ((attr)->cap.field)

static inline uint64_t tw_abi_reg_flags(tw_abi_reg_params params)
{
    return params;
}
#endif

/*
 * Clears ATTR but for UCX's own field_mask, which UCX reads again afterwards. Sets those fields for
 * registered host memory that only later releases have.
 */
static inline void tw_abi_md_attr_init(tw_abi_md_attr *attr)
{
#if TW_UCX_SINCE(14)
    *attr = (tw_abi_md_attr){.field_mask = attr->field_mask,
                             .cache_mem_types = UCS_BIT(UCS_MEMORY_TYPE_HOST)};
#else
    *attr = (tw_abi_md_attr){0};
#endif
#if TW_UCX_SINCE(16)
    attr->reg_alignment = 1;
#endif
}

struct tw_abi_dereg_params {
    uint64_t field_mask;
    unsigned flags;
    uct_mem_h memh;
};

/* The arguments that Tagwire ignores in the middle of two calls. */
#if TW_UCX_SINCE(16)
#define TW_ABI_PACK_PARAMS                                                                         \
    void *address __attribute__((unused)), size_t length __attribute__((unused)),                  \
        const void *params __attribute__((unused))
#else
#define TW_ABI_PACK_PARAMS const void *params __attribute__((unused))
#endif
#if TW_UCX_SINCE(19)
#define TW_ABI_PACKED_KEY(name) const void *name, const void *params __attribute__((unused))
#else
#define TW_ABI_PACKED_KEY(name) const void *name
#endif

struct uct_md_ops {
    void (*close)(uct_md_h md);
    ucs_status_t (*query)(uct_md_h md, tw_abi_md_attr *attr);
    tw_abi_slot mem_alloc;
    tw_abi_slot mem_free;
    tw_abi_slot mem_advise;
    ucs_status_t (*mem_reg)(uct_md_h md, void *address, size_t length, tw_abi_reg_params params,
                            uct_mem_h *memh);
    ucs_status_t (*mem_dereg)(uct_md_h md, const struct tw_abi_dereg_params *params);
    tw_abi_slot mem_query;
    ucs_status_t (*mkey_pack)(uct_md_h md, uct_mem_h memh, TW_ABI_PACK_PARAMS, void *packed);
    tw_abi_slot others[3]; /* they come and go between releases */
};

struct uct_md {
    const struct uct_md_ops *ops;
    uct_component_h component;
};

/* Components and transports */

struct uct_component {
    char name[UCT_COMPONENT_NAME_MAX];
    ucs_status_t (*query_md_resources)(uct_component_h component, uct_md_resource_desc_t **list,
                                       unsigned *count);
    ucs_status_t (*md_open)(uct_component_h component, const char *name,
                            const uct_md_config_t *config, uct_md_h *md);
    tw_abi_slot cm_open;
    ucs_status_t (*rkey_unpack)(uct_component_h component, TW_ABI_PACKED_KEY(packed),
                                uct_rkey_t *rkey, void **handle);
    tw_abi_slot rkey_ptr;
    ucs_status_t (*rkey_release)(uct_component_h component, uct_rkey_t rkey, void *handle);
#if TW_UCX_SINCE(16)
    tw_abi_slot rkey_compare;
#endif
    ucs_config_global_list_entry_t md_config;
    ucs_config_global_list_entry_t cm_config;
    ucs_list_link_t tl_list;
    ucs_list_link_t list;
    uint64_t flags;
    void (*md_vfs_init)(uct_md_h md);
};

#if TW_UCX_SINCE(16)
ucs_status_t uct_base_rkey_compare(void);
#define TW_ABI_COMPONENT_DEFAULTS .rkey_compare = uct_base_rkey_compare,
#else
#define TW_ABI_COMPONENT_DEFAULTS
#endif

struct uct_tl_device_resource;

struct uct_tl {
    char name[UCT_TL_NAME_MAX];
    ucs_status_t (*query_devices)(uct_md_h md, struct uct_tl_device_resource **list,
                                  unsigned *count);
    ucs_status_t (*iface_open)(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                               const uct_iface_config_t *config, uct_iface_h *iface);
    ucs_config_global_list_entry_t config;
    ucs_list_link_t list;
};

/* The settings that every iface has. Their structure takes 32 bytes. */
extern ucs_config_field_t uct_iface_config_table[];
#define TW_ABI_IFACE_CONFIG_SIZE 128

extern ucs_list_link_t uct_components_list;

void uct_component_register(uct_component_h component);
void uct_tl_register(uct_component_h component, struct uct_tl *tl);
ucs_status_t uct_md_query_single_md_resource(uct_component_h component,
                                             uct_md_resource_desc_t **list, unsigned *count);
ucs_status_t uct_single_device_resource(uct_md_h md, const char *name, uct_device_type_t type,
                                        ucs_sys_device_t sys_device,
                                        struct uct_tl_device_resource **list, unsigned *count);

/* Interfaces */

enum {
    TW_ABI_HAS_DEVICE_ADDRESS = 1 << 0,
    TW_ABI_HAS_IFACE_ADDRESS = 1 << 1,
    TW_ABI_HAS_REASON = 1 << 2 | 1 << 3,
    TW_ABI_HAS_SCOPE = 1 << 4,
};

/* The question of uct_ep_is_connected, and how that of uct_iface_is_reachable_v2 begins. */
struct tw_abi_addresses {
    uint64_t field_mask;
    const uct_device_addr_t *device;
    const uct_iface_addr_t *iface;
};

struct tw_abi_reachable_params {
    struct tw_abi_addresses addresses;
    char *reason;
    size_t reason_size;
    enum {
        TW_ABI_SCOPE_DEVICE,
        TW_ABI_SCOPE_NETWORK,
    } scope;
};

enum tw_abi_operation {
    TW_ABI_AM_SHORT,
    TW_ABI_AM_BCOPY,
    TW_ABI_AM_ZCOPY,
    TW_ABI_PUT_SHORT,
    TW_ABI_PUT_BCOPY,
    TW_ABI_PUT_ZCOPY,
    TW_ABI_GET_SHORT,
    TW_ABI_GET_BCOPY,
    TW_ABI_GET_ZCOPY,
    TW_ABI_EAGER_SHORT,
    TW_ABI_EAGER_BCOPY,
    TW_ABI_EAGER_ZCOPY,
    TW_ABI_RNDV_ZCOPY, /* the atomics follow */
};

enum {
    TW_ABI_HAS_OPERATION = 1 << 0,
    TW_ABI_WANTS_SEND_OVERHEAD = 1 << 5,
    TW_ABI_WANTS_BANDWIDTH = 1 << 8,
    TW_ABI_WANTS_PATH_BANDWIDTH = TW_UCX_SINCE(19) ? 1 << 9 : 0,
};

struct tw_abi_perf_attr {
    uint64_t field_mask;
    enum tw_abi_operation operation;
    ucs_memory_type_t memory_types[2];
    ucs_sys_device_t sys_devices[2];
    double send_overhead;
    double other_overheads[2];
    uct_ppn_bandwidth_t bandwidth;
    uct_ppn_bandwidth_t path_bandwidth; /* something else before 1.19 */
};

struct tw_abi_internal_ops {
#if UCT_VERNO_MINOR == 20 || TW_UCX_SINCE(22)
    tw_abi_slot query_v2;
#endif
    ucs_status_t (*estimate_perf)(uct_iface_h iface, struct tw_abi_perf_attr *attr);
    void (*vfs_refresh)(uct_iface_h iface);
#if UCT_VERNO_MINOR == 20
    tw_abi_slot mem_element_pack;
#endif
    tw_abi_slot ep_query;
    tw_abi_slot ep_invalidate;
    /* Older releases stop short of some of these. */
    tw_abi_slot ep_connect_to_ep_v2;
    int (*is_reachable_v2)(uct_iface_h iface, const struct tw_abi_reachable_params *params);
    int (*ep_is_connected)(uct_ep_h ep, const struct tw_abi_addresses *addresses);
    tw_abi_slot others[2];
};

ucs_status_t uct_iface_base_query_v2(void);
ucs_status_t uct_base_iface_estimate_perf(uct_iface_h iface, struct tw_abi_perf_attr *attr);

#if UCT_VERNO_MINOR == 20
#define TW_ABI_INTERNAL_DEFAULTS                                                                   \
    .query_v2 = uct_iface_base_query_v2, .mem_element_pack = TW_ABI_UNSUPPORTED,
#elif TW_UCX_SINCE(22)
#define TW_ABI_INTERNAL_DEFAULTS .query_v2 = uct_iface_base_query_v2,
#else
#define TW_ABI_INTERNAL_DEFAULTS
#endif

struct tw_abi_am_handler {
    uct_am_callback_t callback;
    void *argument;
    uint32_t flags;
};

typedef struct uct_base_iface {
    uct_iface_t super;
    const struct tw_abi_internal_ops *internal_ops;
    uct_md_h md;
    uct_worker_h worker;
    struct tw_abi_am_handler am[UCT_AM_ID_MAX];
    uint64_t opaque[24]; /* releases use 11 words */
} uct_base_iface_t;

UCS_CLASS_DECLARE(uct_base_iface_t, const uct_iface_ops_t *, const struct tw_abi_internal_ops *,
                  uct_md_h, uct_worker_h, const uct_iface_params_t *, const uct_iface_config_t *)

void uct_base_iface_query(uct_base_iface_t *iface, uct_iface_attr_t *attr);
void uct_base_iface_progress_enable(uct_iface_h iface, unsigned flags);
void uct_base_iface_progress_disable(uct_iface_h iface, unsigned flags);
ucs_status_t uct_iface_handle_ep_err(uct_iface_h iface, uct_ep_h ep, ucs_status_t status);
