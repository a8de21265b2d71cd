/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls that send, write and read: each is a jump into the transport. */

#include "base/compiler.h"
#include "uct/ep.h"

static ucs_status_t am_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                             unsigned length)
{
    if (tw_unlikely(id >= UCT_AM_ID_MAX))
        return UCS_ERR_INVALID_PARAM;
    return tw_am_short(tw_endpoint_of(ep), id, header, payload, length);
}

static ucs_status_t am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov, size_t count)
{
    if (tw_unlikely(id >= UCT_AM_ID_MAX))
        return UCS_ERR_INVALID_PARAM;
    return tw_am_short_iov(tw_endpoint_of(ep), id, iov, count);
}

static ssize_t am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack, void *argument,
                        unsigned flags TW_UNUSED)
{
    if (tw_unlikely(id >= UCT_AM_ID_MAX))
        return UCS_ERR_INVALID_PARAM;
    return tw_am_bcopy(tw_endpoint_of(ep), id, pack, argument);
}

static ucs_status_t am_zcopy(uct_ep_h ep, uint8_t id, const void *header, unsigned header_length,
                             const uct_iov_t *iov, size_t count, unsigned flags TW_UNUSED,
                             uct_completion_t *completion)
{
    if (tw_unlikely(id >= UCT_AM_ID_MAX))
        return UCS_ERR_INVALID_PARAM;
    return tw_am_zcopy(tw_endpoint_of(ep), id, header, header_length, iov, count, completion);
}

static ucs_status_t put_short(uct_ep_h ep, const void *payload, unsigned length, uint64_t address,
                              uct_rkey_t rkey)
{
    return tw_put_short(tw_endpoint_of(ep), payload, length, address, rkey);
}

static ssize_t put_bcopy(uct_ep_h ep, uct_pack_callback_t pack, void *argument, uint64_t address,
                         uct_rkey_t rkey)
{
    return tw_put_bcopy(tw_endpoint_of(ep), pack, argument, address, rkey);
}

static ucs_status_t put_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t count, uint64_t address,
                              uct_rkey_t rkey, uct_completion_t *completion)
{
    return tw_put_zcopy(tw_endpoint_of(ep), iov, count, address, rkey, completion);
}

static ucs_status_t get_bcopy(uct_ep_h ep, uct_unpack_callback_t unpack, void *argument,
                              size_t length, uint64_t address, uct_rkey_t rkey,
                              uct_completion_t *completion)
{
    return tw_get_bcopy(tw_endpoint_of(ep), unpack, argument, length, address, rkey, completion);
}

static ucs_status_t get_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t count, uint64_t address,
                              uct_rkey_t rkey, uct_completion_t *completion)
{
    return tw_get_zcopy(tw_endpoint_of(ep), iov, count, address, rkey, completion);
}

static ucs_status_t eager_short(uct_ep_h ep, uct_tag_t tag, const void *payload, size_t length)
{
    return tw_eager_short(tw_endpoint_of(ep), tag, payload, length);
}

static ssize_t eager_bcopy(uct_ep_h ep, uct_tag_t tag, uint64_t immediate, uct_pack_callback_t pack,
                           void *argument, unsigned flags TW_UNUSED)
{
    return tw_eager_bcopy(tw_endpoint_of(ep), tag, immediate, pack, argument);
}

static ucs_status_t eager_zcopy(uct_ep_h ep, uct_tag_t tag, uint64_t immediate,
                                const uct_iov_t *iov, size_t count, unsigned flags TW_UNUSED,
                                uct_completion_t *completion)
{
    return tw_eager_zcopy(tw_endpoint_of(ep), tag, immediate, iov, count, completion);
}

static ucs_status_ptr_t rndv_zcopy(uct_ep_h ep, uct_tag_t tag, const void *header,
                                   unsigned header_length, const uct_iov_t *iov, size_t count,
                                   unsigned flags TW_UNUSED, uct_completion_t *completion)
{
    return tw_rndv_zcopy(tw_endpoint_of(ep), tag, header, header_length, iov, count, completion);
}

static ucs_status_t rndv_cancel(uct_ep_h ep, void *handle)
{
    tw_rndv_cancel(tw_endpoint_of(ep), handle);
    return UCS_OK;
}

static ucs_status_t rndv_request(uct_ep_h ep, uct_tag_t tag, const void *header,
                                 unsigned header_length, unsigned flags TW_UNUSED)
{
    return tw_rndv_request(tw_endpoint_of(ep), tag, header, header_length);
}

void tw_ep_fill_transfer_ops(uct_iface_ops_t *ops)
{
    ops->ep_am_short = am_short;
    ops->ep_am_short_iov = am_short_iov;
    ops->ep_am_bcopy = am_bcopy;
    ops->ep_am_zcopy = am_zcopy;

    ops->ep_put_short = put_short;
    ops->ep_put_bcopy = put_bcopy;
    ops->ep_put_zcopy = put_zcopy;
    ops->ep_get_short = TW_ABI_UNSUPPORTED;
    ops->ep_get_bcopy = get_bcopy;
    ops->ep_get_zcopy = get_zcopy;

    ops->ep_tag_eager_short = eager_short;
    ops->ep_tag_eager_bcopy = eager_bcopy;
    ops->ep_tag_eager_zcopy = eager_zcopy;
    ops->ep_tag_rndv_zcopy = rndv_zcopy;
    ops->ep_tag_rndv_cancel = rndv_cancel;
    ops->ep_tag_rndv_request = rndv_request;
}
