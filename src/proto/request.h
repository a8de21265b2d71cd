/* SPDX-License-Identifier: BSD-3-Clause */
/* What stays of a request until the port has finished with it, and checks on its arguments. */
#pragma once

#include "base/copy.h"
#include "proto/state.h"

/* The most that a call gathers on its stack. */
#define TW_MAX_COPIED 512

/* From transport->requests, or from transport->buffers if DATA must hold a whole message. */
struct tw_request {
    struct tw_pool_item item;
    struct tw_op op;
    struct tw_pool *pool;
    uct_completion_t *completion; /* may be NULL */
    uct_unpack_callback_t unpack; /* if set, it gets LENGTH bytes of DATA before the completion */
    void *argument;
    size_t length;
    /*
     * This puts the payload after a header at the start of a cache line, where copies are quickest.
     */
    _Alignas(TW_CACHE_LINE) uint8_t gap[TW_CACHE_LINE - TW_HEADER_SIZE];
    uint8_t data[];
};

/* NULL without memory. */
struct tw_request *tw_request_get(struct tw_pool *pool, uct_completion_t *completion);

static inline struct ibv_sge tw_request_sge(const struct tw_request *request, size_t length)
{
    return (struct ibv_sge){(uintptr_t)request->data, length, request->item.lkey};
}

/* Reserves the port (see tw_port_ops), then takes a request from POOL. */
ucs_status_t tw_request_begin(struct tw_endpoint *endpoint, enum tw_queueing queueing,
                              struct tw_pool *pool, uct_completion_t *completion,
                              struct tw_request **request);

/*
 * Describes the request's data. Up to MAX_COPIED bytes go by copy; then *OP is NULL and the request
 * is to be put back after the post.
 */
struct tw_data tw_request_data(struct tw_request *request, size_t length, size_t max_copied,
                               struct ibv_sge *sge, struct tw_op **op);

/* Logs that VALUE is past LIMIT, and gives UCS_ERR_INVALID_PARAM. */
ucs_status_t tw_refuse(const char *what, size_t value, size_t limit);

/*
 * Adds the IOV's pieces to DATA, keeping them in SGES.
 * They must have keys, and LIMIT bytes at most in all.
 */
ucs_status_t tw_data_add_iov(struct tw_data *data, struct ibv_sge sges[TW_MAX_IOV],
                             const uct_iov_t *iov, size_t count, size_t max_count, size_t limit);

static inline size_t tw_iov_length(const uct_iov_t *iov)
{
    return iov->length * iov->count;
}
