/* SPDX-License-Identifier: BSD-3-Clause */
/* A send or a receive in progress: its buffer, its retries and its end. */
#include "mtl/request.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>

void tw_mtl_request_set_convertor(struct tw_mtl_request *request, opal_convertor_t *convertor)
{
    const size_t length = convertor->local_size;

    tw_mtl_fence_acquire();
    if (!(convertor->flags & (CONVERTOR_SEND | CONVERTOR_RECV))) {
        /* For most contiguous sends, pml/cm fills in only the address and the size. */
        tw_mtl_request_set_buffer(request, convertor->pBaseBuf, length);
    } else if (length == 0 || !opal_convertor_need_buffers(convertor)) {
        tw_mtl_request_set_buffer(request, convertor->pBaseBuf + convertor->pDesc->true_lb, length);
    } else {
        tw_mtl_request_set_buffer(request, NULL, length);
        request->flags = TW_MTL_HAS_GAPS;
        request->gaps.convertor = convertor;
    }
}

bool tw_mtl_request_set_gaps(struct tw_mtl_request *request, const void *buffer, size_t count,
                             ompi_datatype_t *type, bool is_send)
{
    tw_mtl_request_set_buffer(request, NULL, count * type->super.size);
    if (tw_mtl_gaps_use_blocks(&request->gaps, buffer, count, &type->super))
        request->flags = TW_MTL_HAS_GAPS;
    else if (tw_mtl_gaps_create_convertor(&request->gaps, buffer, count, type, is_send))
        request->flags = TW_MTL_HAS_GAPS | TW_MTL_OWNS_CONVERTOR;
    return request->flags != 0;
}

ucs_status_t tw_mtl_request_register(struct tw_mtl_request *request, const struct tw_mtl_path *path,
                                     unsigned access)
{
    if (request->flags & TW_MTL_IS_REGISTERED)
        return UCS_OK;
    if (path->all_memory && !(access & UCT_MD_MEM_ACCESS_REMOTE_GET)) {
        request->memh = path->all_memory;
        return UCS_OK;
    }
    request->md = path->uct.md;

    ucs_status_t status =
        uct_md_mem_reg(request->md, request->data, request->length, access, &request->memh);

    if (status == UCS_OK)
        request->flags |= TW_MTL_IS_REGISTERED;
    return status;
}

static TW_NOINLINE void request_free_resources(struct tw_mtl_request *request)
{
    if (request->flags & TW_MTL_IS_REGISTERED)
        uct_md_mem_dereg(request->md, request->memh);
    if (request->flags & TW_MTL_OWNS_CONVERTOR)
        tw_mtl_gaps_destroy_convertor(&request->gaps);
    if (request->flags & TW_MTL_IS_ATTACHED)
        mca_pml_base_bsend_request_free(request->data);
}

void tw_mtl_leave_and_complete(void)
{
    struct tw_mtl_request *request = tw_mtl.first_finished;

    tw_mtl.first_finished = NULL;
    tw_mtl.finished_end = &tw_mtl.first_finished;
    OPAL_THREAD_UNLOCK(&tw_mtl.lock);
    do {
        struct tw_mtl_request *next = request->next_finished;
        void (*complete)(mca_mtl_request_t *) = request->super.completion_callback;

        if (request->flags)
            request_free_resources(request);
        tw_mtl_fence_release();
        complete(&request->super);
        request = next;
    } while (request);
}

void tw_mtl_request_queue(struct tw_mtl_request *request, uct_pending_callback_t attempt)
{
    request->pending.func = attempt;
    uct_ep_pending_add(request->ep, &request->pending, 0);
}

bool tw_mtl_request_issue(struct tw_mtl_request *request, uct_pending_callback_t attempt)
{
    if (attempt(&request->pending) != UCS_ERR_NO_RESOURCE)
        return false;
    tw_mtl_request_queue(request, attempt);
    return true;
}

ucs_status_t tw_mtl_request_settle(struct tw_mtl_request *request, ucs_status_t status)
{
    if (status == UCS_ERR_NO_RESOURCE)
        return status;
    if (status == UCS_OK)
        tw_mtl_request_finish(request);
    else if (status != UCS_INPROGRESS)
        tw_mtl_request_fail(request, status);
    return UCS_OK;
}

void tw_mtl_request_fail(struct tw_mtl_request *request, ucs_status_t status)
{
    if (status != UCS_ERR_CANCELED)
        tw_mtl_fail("a transfer of up to %zu bytes failed: %s", request->length,
                    ucs_status_string(status));
    tw_mtl_request_status(request)->MPI_ERROR = MPI_ERR_OTHER;
    tw_mtl_request_finish(request);
}

void tw_mtl_blocking_complete(mca_mtl_request_t *request)
{
    ompi_request_t *waited_for = request->ompi_req;

    tw_mtl_fence_release();
    ompi_request_complete(waited_for, true);
}
