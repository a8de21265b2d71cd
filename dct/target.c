/* SPDX-License-Identifier: BSD-3-Clause */
/* The life cycle of a DC target. */

#include "dct/target.h"

#include <errno.h>
#include <sys/random.h>

/*
 * A NIC that finishes a rendezvous reaches the sender's target with either the key in the request
 * or the one that its own receive queue was given. With one key everywhere, as in UCX, both work.
 */
#define COMMON_KEY 0x74616777 /* "tagw" */

int tw_dc_target_create(struct tw_dc_target *target, struct tw_mlx5_context *context,
                        struct tw_mlx5_srq *srq, struct tw_mlx5_cq *cq, struct tw_error *error)
{
    *target = (struct tw_dc_target){
        .context = context, .attr = {srq, cq, COMMON_KEY}, .state = IBV_QPS_RESET};

    /* Numbers are reused, so a key of its own keeps out the traffic for an earlier target. */
    if (context->has_known_rules &&
        getentropy(&target->attr.access_key, sizeof(target->attr.access_key)))
        return tw_fail_errno(error, "cannot draw a DC access key");
    target->handle = context->ops->create_target(context, &target->attr, error);
    return target->handle ? 0 : -1;
}

int tw_dc_target_modify(struct tw_dc_target *target, enum ibv_qp_state state,
                        struct tw_error *error)
{
    if (target->context->ops->modify_target(target->context, target->handle, state, &target->number,
                                            error))
        return -1;
    target->state = state;
    return 0;
}

static bool drop_own(const struct mlx5_cqe64 *cqe, void *argument)
{
    struct tw_dc_target *target = argument;

    if (tw_mlx5_cqe_qpn(cqe) != target->number)
        return false;
    if (tw_mlx5_cqe_took_wqe(cqe))
        tw_mlx5_srq_recycle(target->attr.srq, be16toh(cqe->wqe_counter));
    return true;
}

void tw_dc_target_destroy(struct tw_dc_target *target)
{
    target->context->ops->destroy_target(target->context, target->handle);
    target->handle = NULL;
    if (target->number != 0) /* it may have left RTR since */
        tw_mlx5_cq_clean(target->attr.cq, drop_own, target);
}

int tw_dc_target_get_address(const struct tw_dc_target *target, struct tw_dc_address *address,
                             struct tw_error *error)
{
    if (target->state != IBV_QPS_RTR)
        return tw_fail(error, EINVAL, "a DC target has an address only in RTR, not in state %d",
                       target->state);
    *address = (struct tw_dc_address){htobe64(target->attr.access_key), htobe32(target->number),
                                      target->context->location};
    return 0;
}
