/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPI requests of the calls that pml.h takes from pml/cm. */
#include "mtl/pml_request.h"

#include "mtl/receive.h"

#include <opal/class/opal_free_list.h>

#define TW_MTL_REQUESTS_PER_CHUNK 64

static opal_free_list_t free_list;
struct tw_mtl_pml_request *tw_mtl_pml_spares;

struct tw_mtl_pml_request *tw_mtl_pml_request_get(ompi_communicator_t *comm)
{
    struct tw_mtl_pml_request *own =
        opal_using_threads() ? NULL : tw_mtl_pml_request_get_fast(comm);

    if (own)
        return own;
    own = (void *)opal_free_list_get(&free_list);
    if (!own)
        return NULL;
    tw_mtl_fence_acquire();
    OBJ_RETAIN(comm);
    tw_mtl_pml_request_activate(own, comm);
    return own;
}

int tw_mtl_pml_request_create_persistent(const struct tw_mtl_call *call, ompi_communicator_t *comm,
                                         ompi_request_start_fn_t start, ompi_request_t **handle)
{
    struct tw_mtl_pml_request *own = tw_mtl_pml_request_get(comm);

    if (!own)
        return OMPI_ERR_OUT_OF_RESOURCE;
    OMPI_REQUEST_INIT(&own->ompi, true)
    OMPI_DATATYPE_RETAIN(call->type)
    own->ompi.req_start = start;
    own->ompi.req_status = ompi_status_empty;
    own->holders = 1;
    own->persistent = *call;
    *handle = &own->ompi;
    return OMPI_SUCCESS;
}

/* The program may free a request while another thread completes it, so the last holder recycles. */
static TW_NOINLINE int request_release(struct tw_mtl_pml_request *own)
{
    tw_mtl_fence_release();
    if (OPAL_THREAD_ADD_FETCH32(&own->holders, -1) > 0)
        return OMPI_SUCCESS;
    tw_mtl_fence_acquire();
    if (tw_unlikely(own->ompi.req_persistent))
        OMPI_DATATYPE_RELEASE(own->persistent.type)
    OBJ_RELEASE(own->ompi.req_mpi_object.comm);
    OMPI_REQUEST_FINI(&own->ompi)
    own->ompi.req_persistent = false;
    own->ompi.req_complete_cb = NULL;
    tw_mtl_fence_release();
    opal_free_list_return(&free_list, &own->ompi.super);
    return OMPI_SUCCESS;
}

static TW_NOINLINE void request_complete_and_release(struct tw_mtl_pml_request *own)
{
    ompi_request_complete(&own->ompi, true);
    request_release(own);
}

/* Without threads or a callback, completing a request takes no call and no atomic operation. */
TW_INLINE bool completes_fast(const struct tw_mtl_pml_request *own)
{
    return tw_likely(!opal_using_threads() && own->holders == 2 && !own->ompi.req_complete_cb);
}

TW_INLINE void complete_fast(struct tw_mtl_pml_request *own)
{
    ompi_wait_sync_t *waiter = (void *)own->ompi.req_complete;

    own->holders = 1;
    own->ompi.req_complete = REQUEST_COMPLETED;
    if (waiter != REQUEST_PENDING)
        waiter->count--; /* without threads it polls, and needs no signal */
}

static void request_complete(mca_mtl_request_t *request)
{
    struct tw_mtl_pml_request *own = (void *)request->ompi_req;

    if (completes_fast(own) && own->ompi.req_status.MPI_ERROR == MPI_SUCCESS)
        complete_fast(own);
    else
        request_complete_and_release(own);
}

static void request_on_landed(uct_tag_context_t *context, uct_tag_t tag, uint64_t immediate,
                              size_t length, void *data, ucs_status_t status)
{
    struct tw_mtl_pml_request *own =
        tw_container_of(context, struct tw_mtl_pml_request, request.context);

    if (tw_mtl_receive_can_land_fast(&own->request, immediate, status) && completes_fast(own)) {
        complete_fast(own);
        tw_mtl_receive_land_fast(&own->request, &own->ompi.req_status, tag, data, length);
    } else {
        tw_mtl_receive_on_landed(context, tag, immediate, length, data, status);
    }
}

static int request_free(ompi_request_t **handle)
{
    struct tw_mtl_pml_request *own = (void *)*handle;
    opal_object_t *comm = (opal_object_t *)own->ompi.req_mpi_object.comm;

    *handle = MPI_REQUEST_NULL;
    if (tw_unlikely(opal_using_threads() || own->holders > 1 || own->ompi.req_persistent ||
                    own->ompi.req_f_to_c_index != MPI_UNDEFINED || comm->obj_reference_count == 1))
        return request_release(own);
    comm->obj_reference_count--;
    own->ompi.req_state = OMPI_REQUEST_INVALID;
    own->next_spare = tw_mtl_pml_spares;
    tw_mtl_pml_spares = own;
    return OMPI_SUCCESS;
}

static int request_cancel(ompi_request_t *request, int flag)
{
    return tw_mtl_cancel(NULL, &((struct tw_mtl_pml_request *)request)->request.super, flag);
}

static void request_construct(struct tw_mtl_pml_request *own)
{
    OMPI_REQUEST_INIT(&own->ompi, false)
    own->ompi.req_type = OMPI_REQUEST_PML;
    own->ompi.req_free = request_free;
    own->ompi.req_cancel = request_cancel;
    own->request.super = (mca_mtl_request_t){&own->ompi, request_complete};
    tw_mtl_receive_init(&own->request);
    own->request.context.completed_cb = request_on_landed;
}

typedef struct tw_mtl_pml_request tw_mtl_pml_request_t;
static OBJ_CLASS_INSTANCE(tw_mtl_pml_request_t, ompi_request_t, request_construct, NULL);

int tw_mtl_pml_requests_init(void)
{
    OBJ_CONSTRUCT(&free_list, opal_free_list_t);
    return opal_free_list_init(&free_list, sizeof(struct tw_mtl_pml_request), TW_CACHE_LINE,
                               OBJ_CLASS(tw_mtl_pml_request_t), 0, 0, 0, -1,
                               TW_MTL_REQUESTS_PER_CHUNK, NULL, 0, NULL, NULL, NULL);
}

void tw_mtl_pml_requests_cleanup(void)
{
    for (; tw_mtl_pml_spares; tw_mtl_pml_spares = tw_mtl_pml_spares->next_spare)
        opal_free_list_return(&free_list, &tw_mtl_pml_spares->ompi.super);
    OBJ_DESTRUCT(&free_list);
}
