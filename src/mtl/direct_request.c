/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPI request behind a direct call. */
#include "mtl/direct_request.h"

#include "mtl/receive.h"

#define TW_MTL_REQUESTS_PER_CHUNK 64

opal_free_list_t tw_mtl_direct_requests;

/* The program may free a request while another thread completes it, so the last holder recycles. */
TW_INLINE void direct_release(struct tw_mtl_direct_request *direct)
{
    if (OPAL_THREAD_ADD_FETCH32(&direct->holders, -1) > 0)
        return;
    if (tw_unlikely(direct->ompi.req_persistent))
        OMPI_DATATYPE_RELEASE(direct->persistent.type)
    OBJ_RELEASE(direct->ompi.req_mpi_object.comm);
    OMPI_REQUEST_FINI(&direct->ompi)
    opal_free_list_return(&tw_mtl_direct_requests, &direct->ompi.super);
}

static void direct_complete(mca_mtl_request_t *request)
{
    ompi_request_complete(request->ompi_req, true);
    direct_release((struct tw_mtl_direct_request *)request->ompi_req);
}

static int direct_free(ompi_request_t **handle)
{
    struct tw_mtl_direct_request *direct = (void *)*handle;

    *handle = MPI_REQUEST_NULL;
    direct_release(direct);
    return OMPI_SUCCESS;
}

static int direct_cancel(ompi_request_t *request, int flag)
{
    return tw_mtl_cancel(NULL, &((struct tw_mtl_direct_request *)request)->request.super, flag);
}

static void direct_construct(struct tw_mtl_direct_request *direct)
{
    direct->ompi.req_type = OMPI_REQUEST_PML;
    direct->ompi.req_free = direct_free;
    direct->ompi.req_cancel = direct_cancel;
    direct->request.super = (mca_mtl_request_t){&direct->ompi, direct_complete};
}

typedef struct tw_mtl_direct_request tw_mtl_direct_request_t;
static OBJ_CLASS_INSTANCE(tw_mtl_direct_request_t, ompi_request_t, direct_construct, NULL);

int tw_mtl_direct_requests_init(void)
{
    OBJ_CONSTRUCT(&tw_mtl_direct_requests, opal_free_list_t);
    return opal_free_list_init(&tw_mtl_direct_requests, sizeof(struct tw_mtl_direct_request),
                               TW_CACHE_LINE, OBJ_CLASS(tw_mtl_direct_request_t), 0, 0, 0, -1,
                               TW_MTL_REQUESTS_PER_CHUNK, NULL, 0, NULL, NULL, NULL);
}

void tw_mtl_direct_requests_cleanup(void)
{
    OBJ_DESTRUCT(&tw_mtl_direct_requests);
}
