/* SPDX-License-Identifier: BSD-3-Clause */
/* A send or a receive in progress: its buffer, its retries and its end. */
#include "mtl/request.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>
#include <opal/runtime/opal_progress.h>

/* A blocking call polls the iface this often for each turn of Open MPI's other components. */
#define TW_MTL_POLLS_PER_TURN 64

static int request_allocate(struct tw_mtl_request *request, size_t length)
{
    tw_mtl_request_set_buffer(request, malloc(length), length);
    request->duties = TW_MTL_FREE;
    return request->data ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

static bool request_use_in_place(struct tw_mtl_request *request, opal_convertor_t *convertor)
{
    if (convertor->local_size > 0 && opal_convertor_need_buffers(convertor))
        return false;
    tw_mtl_request_set_buffer(request, convertor->pBaseBuf + convertor->pDesc->true_lb,
                              convertor->local_size);
    return true;
}

void tw_mtl_request_fill(struct tw_mtl_request *request, opal_convertor_t *convertor)
{
    struct iovec piece = {request->data, request->length};

    opal_convertor_pack(convertor, &piece, &(uint32_t){1}, &(size_t){request->length});
}

int tw_mtl_request_pack(struct tw_mtl_request *request, opal_convertor_t *convertor)
{
    tw_mtl_take_over();
    /* For most contiguous sends, pml/cm fills in only the address and the size. */
    if (!(convertor->flags & CONVERTOR_SEND)) {
        tw_mtl_request_set_buffer(request, convertor->pBaseBuf, convertor->local_size);
        return OMPI_SUCCESS;
    }
    if (request_use_in_place(request, convertor))
        return OMPI_SUCCESS;
    if (request_allocate(request, convertor->local_size))
        return OMPI_ERR_OUT_OF_RESOURCE;
    tw_mtl_request_fill(request, convertor);
    return OMPI_SUCCESS;
}

int tw_mtl_request_make_room(struct tw_mtl_request *request, opal_convertor_t *convertor)
{
    tw_mtl_take_over();
    if (request_use_in_place(request, convertor))
        return OMPI_SUCCESS;
    if (request_allocate(request, convertor->local_size))
        return OMPI_ERR_OUT_OF_RESOURCE;
    request->convertor = convertor;
    request->duties |= TW_MTL_UNPACK;
    return OMPI_SUCCESS;
}

ucs_status_t tw_mtl_request_register(struct tw_mtl_request *request, unsigned access)
{
    if (request->duties & TW_MTL_DEREGISTER)
        return UCS_OK;
    if (tw_mtl.all_memory && !(access & UCT_MD_MEM_ACCESS_REMOTE_GET)) {
        request->memh = tw_mtl.all_memory;
        return UCS_OK;
    }

    ucs_status_t status =
        uct_md_mem_reg(tw_mtl.md, request->data, request->length, access, &request->memh);

    if (status == UCS_OK)
        request->duties |= TW_MTL_DEREGISTER;
    return status;
}

static TW_NOINLINE void request_do_duties(struct tw_mtl_request *request)
{
    const ompi_status_public_t *status = tw_mtl_request_status(request);

    if (request->duties & TW_MTL_DEREGISTER)
        uct_md_mem_dereg(tw_mtl.md, request->memh);
    if ((request->duties & TW_MTL_UNPACK) && status->MPI_ERROR == MPI_SUCCESS && status->_ucount) {
        struct iovec piece = {request->data, status->_ucount};

        opal_convertor_unpack(request->convertor, &piece, &(uint32_t){1},
                              &(size_t){status->_ucount});
    }
    if (request->duties & TW_MTL_FREE)
        free(request->data);
    else if (request->duties & TW_MTL_FREE_ATTACHED)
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

        if (request->duties)
            request_do_duties(request);
        tw_mtl_hand_over();
        complete(&request->super);
        request = next;
    } while (request);
}

bool tw_mtl_request_issue(struct tw_mtl_request *request, uct_pending_callback_t step)
{
    if (step(&request->pending) != UCS_ERR_NO_RESOURCE)
        return false;
    request->pending.func = step;
    uct_ep_pending_add(request->ep, &request->pending, 0);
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

void tw_mtl_request_wait(ompi_request_t *request)
{
    if (opal_using_threads() || opal_progress_yield_when_idle) {
        ompi_request_wait_completion(request);
        tw_mtl_take_over();
        return;
    }
    for (unsigned polls = 1; !REQUEST_COMPLETE(request); polls++) {
        if (polls % TW_MTL_POLLS_PER_TURN == 0)
            opal_progress();
        else
            tw_mtl_progress();
    }
}

void tw_mtl_blocking_complete(mca_mtl_request_t *request)
{
    ompi_request_t *waited_for = request->ompi_req;

    tw_mtl_hand_over();
    ompi_request_complete(waited_for, true);
}
