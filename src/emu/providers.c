/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Requests that a provider refuses by itself, with EINVAL or a stale errno, so that the kernel
 * never hears of them. These calls come first, and refuse them like all else that is not modelled.
 */
#include "emu/device.h"

#include <dlfcn.h>
#include <infiniband/mlx5dv.h>

/* The program may have loaded libibverbs where RTLD_NEXT does not look. */
#define VERB(name)                                                                                 \
    ((__typeof__(name) *)(dlvsym(RTLD_NEXT, #name, "IBVERBS_1.1")                                  \
                              ?: dlsym(dlopen("libibverbs.so.1", RTLD_LAZY), #name)))

static struct ibv_qp *(*hns_create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);

/* libhns passes no UD or UC QP on. */
static bool refuses_qp(enum ibv_qp_type type)
{
    if (tw_emu.family != &tw_emu_hns || type == IBV_QPT_RC)
        return false;
    errno = tw_emu_refuse_call("CREATE_QP", EOPNOTSUPP, tw_emu_qp_objection(type));
    return true;
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    return refuses_qp(qp_init_attr->qp_type) ? NULL : VERB(ibv_create_qp)(pd, qp_init_attr);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
    return refuses_qp(attr->qp_type) ? NULL : hns_create_qp_ex(context, attr);
}

/* ibv_create_qp_ex is an inline function, which calls through the context. */
EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct ibv_context *context = VERB(ibv_open_device)(device);

    if (context && tw_emu.family == &tw_emu_hns) {
        hns_create_qp_ex = verbs_get_ctx(context)->create_qp_ex;
        verbs_get_ctx(context)->create_qp_ex = create_qp_ex;
    }
    return context;
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    if (!tw_emu.family || tw_emu.family->create_ah)
        return VERB(ibv_create_ah)(pd, attr);
    errno = tw_emu_refuse_call("CREATE_AH", EOPNOTSUPP, "address handles are not modelled");
    return NULL;
}

EXPORT int mlx5dv_get_clock_info(TW_UNUSED struct ibv_context *context,
                                 TW_UNUSED struct mlx5dv_clock_info *clock_info)
{
    return tw_emu_refuse_call("GET_CLOCK_INFO", EOPNOTSUPP, "the NIC's clock is not modelled");
}
