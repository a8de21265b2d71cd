/* SPDX-License-Identifier: BSD-3-Clause */
/* The MPI request behind a direct call. */
#include "mtl/direct_request.h"

#include "base/copy.h"
#include "mtl/receive.h"

#include <opal/class/opal_free_list.h>

#define TW_MTL_REQUESTS_PER_CHUNK 64

static opal_free_list_t free_list;
struct tw_mtl_direct_request *tw_mtl_direct_spares;

struct tw_mtl_direct_request *tw_mtl_direct_request_get(ompi_communicator_t *comm)
{
    struct tw_mtl_direct_request *direct =
        opal_using_threads() ? NULL : tw_mtl_direct_request_get_alone(comm);

    if (direct)
        return direct;
    direct = (void *)opal_free_list_get(&free_list);
    if (!direct)
        return NULL;
    tw_mtl_take_over();
    OBJ_RETAIN(comm);
    tw_mtl_direct_request_activate(direct, comm);
    return direct;
}

/* The program may free a request while another thread completes it, so the last holder recycles. */
static TW_NOINLINE int direct_release(struct tw_mtl_direct_request *direct)
{
    tw_mtl_hand_over();
    if (OPAL_THREAD_ADD_FETCH32(&direct->holders, -1) > 0)
        return OMPI_SUCCESS;
    tw_mtl_take_over();
    if (tw_unlikely(direct->ompi.req_persistent))
        OMPI_DATATYPE_RELEASE(direct->persistent.type)
    OBJ_RELEASE(direct->ompi.req_mpi_object.comm);
    OMPI_REQUEST_FINI(&direct->ompi)
    direct->ompi.req_persistent = false;
    direct->ompi.req_complete_cb = NULL;
    tw_mtl_hand_over();
    opal_free_list_return(&free_list, &direct->ompi.super);
    return OMPI_SUCCESS;
}

static TW_NOINLINE void direct_complete_and_release(struct tw_mtl_direct_request *direct)
{
    ompi_request_complete(&direct->ompi, true);
    direct_release(direct);
}

/* What follows spells out the common case of the two above, which needs no call or atomic. */
TW_INLINE bool direct_is_simple(const struct tw_mtl_direct_request *direct)
{
    return tw_likely(!opal_using_threads() && direct->holders == 2 &&
                     !direct->ompi.req_complete_cb);
}

TW_INLINE void direct_succeed_simply(struct tw_mtl_direct_request *direct)
{
    ompi_wait_sync_t *waiter = (void *)direct->ompi.req_complete;

    direct->holders = 1;
    direct->ompi.req_complete = REQUEST_COMPLETED;
    if (waiter != REQUEST_PENDING)
        waiter->count--; /* without threads it polls, and needs no signal */
}

static void direct_complete(mca_mtl_request_t *request)
{
    struct tw_mtl_direct_request *direct = (void *)request->ompi_req;

    if (direct_is_simple(direct) && direct->ompi.req_status.MPI_ERROR == MPI_SUCCESS)
        direct_succeed_simply(direct);
    else
        direct_complete_and_release(direct);
}

/* Nothing here can call MPI again, so a few bytes need not wait for the end of the poll. */
static void direct_on_landed(uct_tag_context_t *context, uct_tag_t tag, uint64_t immediate,
                             size_t length, void *data, ucs_status_t status)
{
    struct tw_mtl_direct_request *direct =
        tw_container_of(context, struct tw_mtl_direct_request, request.context);

    if (tw_unlikely(status != UCS_OK || immediate || !data || length > TW_FEW_BYTES ||
                    direct->request.duties || !direct_is_simple(direct))) {
        tw_mtl_receive_on_landed(context, tag, immediate, length, data, status);
        return;
    }
    tw_mtl.counters.bytes += length;
    tw_copy_few(direct->request.data, data, length);
    tw_mtl_status_describe(&direct->ompi.req_status, tag, length);
    direct_succeed_simply(direct);
}

static int direct_free(ompi_request_t **handle)
{
    struct tw_mtl_direct_request *direct = (void *)*handle;
    opal_object_t *comm = (opal_object_t *)direct->ompi.req_mpi_object.comm;

    *handle = MPI_REQUEST_NULL;
    if (tw_unlikely(opal_using_threads() || direct->holders > 1 || direct->ompi.req_persistent ||
                    direct->ompi.req_f_to_c_index != MPI_UNDEFINED ||
                    comm->obj_reference_count == 1))
        return direct_release(direct);
    comm->obj_reference_count--;
    direct->ompi.req_state = OMPI_REQUEST_INVALID;
    direct->next_spare = tw_mtl_direct_spares;
    tw_mtl_direct_spares = direct;
    return OMPI_SUCCESS;
}

static int direct_cancel(ompi_request_t *request, int flag)
{
    return tw_mtl_cancel(NULL, &((struct tw_mtl_direct_request *)request)->request.super, flag);
}

static void direct_construct(struct tw_mtl_direct_request *direct)
{
    OMPI_REQUEST_INIT(&direct->ompi, false)
    direct->ompi.req_type = OMPI_REQUEST_PML;
    direct->ompi.req_free = direct_free;
    direct->ompi.req_cancel = direct_cancel;
    direct->request.super = (mca_mtl_request_t){&direct->ompi, direct_complete};
    tw_mtl_receive_init(&direct->request);
    direct->request.context.completed_cb = direct_on_landed;
}

typedef struct tw_mtl_direct_request tw_mtl_direct_request_t;
static OBJ_CLASS_INSTANCE(tw_mtl_direct_request_t, ompi_request_t, direct_construct, NULL);

int tw_mtl_direct_requests_init(void)
{
    OBJ_CONSTRUCT(&free_list, opal_free_list_t);
    return opal_free_list_init(&free_list, sizeof(struct tw_mtl_direct_request), TW_CACHE_LINE,
                               OBJ_CLASS(tw_mtl_direct_request_t), 0, 0, 0, -1,
                               TW_MTL_REQUESTS_PER_CHUNK, NULL, 0, NULL, NULL, NULL);
}

void tw_mtl_direct_requests_cleanup(void)
{
    for (; tw_mtl_direct_spares; tw_mtl_direct_spares = tw_mtl_direct_spares->next_spare)
        opal_free_list_return(&free_list, &tw_mtl_direct_spares->ompi.super);
    OBJ_DESTRUCT(&free_list);
}
