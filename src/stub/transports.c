/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses the transports of a UCP context. Tagwire takes the place of those whose work it does.
 * The others stay open, so GPU buffers and peers beyond its reach go the way that UCX would choose.
 */
#include "base/descriptors.h"
#include "stub/copies.h"
#include "stub/launch.h"
#include "stub/mpich.h"
#include "stub/neighbours.h"
#include "stub/next.h"
#include "stub/notice.h"
#include "stub/uct.h"
#include "stub/verdict.h"
#include "stub/workers.h"
#include "uct/neighbours.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

/*
 * Before 1.16, UCP withdraws the key of a posted receive just after asking a GPU's sender to write
 * there, and takes a GPU buffer that it could not post for posted.
 */
#define POSTING_FAILS_BESIDE_A_GPU (UCP_API_MINOR < 16)

/* From 1.16 UCP chooses its protocols in another way, in which MPICH gains nothing by pieces. */
#define PIECES_SUIT_MPICH (UCP_API_MINOR < 16)

/* UCP's cache and its thread take five, and no worker could open with only three more. */
#define DESCRIPTORS_FOR_UCP 8

/*
 * Lists of names, as UCX_TLS spells them. `self` is quicker than the rings, but with it open UCP
 * offloads no receive until a long message has come from that receive's sender.
 */
#define WITHIN_A_HOST "self,sm"
#if UCP_API_MINOR >= 15 && UCP_API_MINOR <= 18
/* These would still open UD, to connect other transports, and fail on a device that has none. */
#define BETWEEN_HOSTS "ib,ib:aux"
#else
#define BETWEEN_HOSTS "ib"
#endif
#define BETWEEN_HOSTS_BUT_UD "rc_verbs,rc_mlx5,dc_mlx5"

#define ONE_SIDED_FEATURES (UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64)

/* The arguments of ucp_init_version. */
struct init_call {
    unsigned major;
    unsigned minor;
    const ucp_params_t *params;
    ucp_config_t *config;
    ucp_context_h *context;
    bool is_from_mpi;
    bool keeps_shared_memory;
    bool keeps_ud;
};

static ucs_status_t init(const struct init_call *call)
{
    /* UCX aborts if it cannot start its thread. After an error, Open MPI goes on to another pml. */
    if (!tw_has_descriptors_free(DESCRIPTORS_FOR_UCP) && errno == EMFILE) {
        tw_notice_print(environ, "UCP cannot start: Too many open files", NULL);
        return UCS_ERR_IO_ERROR;
    }
    return TW_NEXT(ucp_init_version)(call->major, call->minor, call->params, call->config,
                                     call->context);
}

/* Opens the context without the transports of two lists. */
static ucs_status_t init_without(const struct init_call *call, const char *excluded,
                                 const char *replaced)
{
    char tls[strlen(excluded) + strlen(replaced) + sizeof("^,")];
    char *end = stpcpy(stpcpy(tls, "^"), excluded);

    /* UCX warns of a name that comes twice. */
    for (char *rest = strdupa(replaced), *name; (name = strsep(&rest, ","));) {
        if (!tw_launch_list_names(excluded, name))
            end = stpcpy(end == tls + 1 ? end : stpcpy(end, ","), name);
    }
    const ucs_status_t status = TW_NEXT(ucp_config_modify)(call->config, "TLS", tls);

    return status == UCS_OK ? init(call) : status;
}

static bool serves_gpus(ucp_context_h context)
{
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};

    return TW_NEXT(ucp_context_query)(context, &attr) == UCS_OK &&
           (attr.memory_types & ~UCS_BIT(UCS_MEMORY_TYPE_HOST));
}

/* A list of transports to use is the user's own choice, and gives NULL. */
static const char *excluded_by(const char *tls)
{
    const char *excluded = tls[0] == '^' ? tls + 1 : !strcmp(tls, "all") ? "" : NULL;

    return excluded && !tw_launch_list_names(excluded, TW_UCT_NAME) ? excluded : NULL;
}

static ucs_status_t init_for(const struct init_call *call, const char *tls, bool has_gpu,
                             bool is_host_local)
{
    const char *excluded = excluded_by(tls);

    TW_NEXT(ucp_config_modify)(call->config, "TLS", tls); /* an earlier try has changed it */
    if (has_gpu && POSTING_FAILS_BESIDE_A_GPU)
        TW_NEXT(ucp_config_modify)(call->config, "TM_THRESH", "inf");
    if (!excluded)
        return init(call);

    if (call->keeps_ud && !has_gpu)
        return init_without(call, excluded,
                            call->keeps_shared_memory ? BETWEEN_HOSTS_BUT_UD
                                                      : WITHIN_A_HOST "," BETWEEN_HOSTS_BUT_UD);
    /* Between hosts, only UCX's own RDMA transports reach a GPU's memory. */
    if (call->keeps_shared_memory)
        return has_gpu ? init(call) : init_without(call, excluded, BETWEEN_HOSTS);
    return init_without(call, excluded,
                        is_host_local || has_gpu ? WITHIN_A_HOST : WITHIN_A_HOST "," BETWEEN_HOSTS);
}

static ucs_status_t init_with_tagwire(const struct init_call *call, const char *tls,
                                      bool is_host_local)
{
    /* Only an open context tells whether there is a GPU. */
    const ucs_status_t status = init_for(call, tls, false, is_host_local);

    if (status != UCS_OK || (is_host_local && !POSTING_FAILS_BESIDE_A_GPU) ||
        !serves_gpus(*call->context))
        return status;
    TW_NEXT(ucp_cleanup)(*call->context);
    return init_for(call, tls, true, is_host_local);
}

/* On UCX's shared memory, such a program need not make a call for an operation to land. */
static bool is_one_sided(const ucp_params_t *params)
{
    return (params->features & ONE_SIDED_FEATURES) && !(params->features & UCP_FEATURE_TAG);
}

static ucs_status_t choose_and_init(const struct init_call *call, const char *tls,
                                    struct tw_capabilities device)
{
    const char *excluded = excluded_by(tls);

    /* On UCX's shared memory, OpenSHMEM loads from and stores to its peers' heaps. */
    if (excluded && is_one_sided(call->params) && tw_next_find("shmem_init")) {
        tw_verdict_give_without_mpi("OpenSHMEM is quicker on UCX's own transports");
        return init_without(call, excluded, TW_UCT_NAME);
    }
    if (excluded && is_one_sided(call->params) && device.one_sided_needs_calls) {
        tw_verdict_set_cause_without_mpi(
            "the program is one-sided, and on this device both ends would have to make calls");
        return init_without(call, excluded, TW_UCT_NAME);
    }
    return init_with_tagwire(call, tls, device.is_host_local);
}

/*
 * UCP posts a receive to a transport only if no other can bring its message, and tells that by the
 * bits of the tag that name the sender. Open MPI says which those are; MPICH does not.
 */
static bool leaves_senders_unnamed(const ucp_params_t *params)
{
    return (params->features & UCP_FEATURE_TAG) &&
           !((params->field_mask & UCP_PARAM_FIELD_TAG_SENDER_MASK) && params->tag_sender_mask);
}

/*
 * An MPICH with its own shared memory cancels an MPI_ANY_SOURCE receive in UCP when a rank sends to
 * itself, and needs the answer at once. UCP gives that only for a receive that it has not posted.
 */
static void keep_any_source_in_ucp(ucp_params_t *params)
{
    params->field_mask |= UCP_PARAM_FIELD_TAG_SENDER_MASK;
    params->tag_sender_mask = TW_MPICH_SOURCE_BIT;
}

/*
 * Under `auto`, another host may step down from its NIC. tcp then reaches it, unless
 * UCX_NET_DEVICES names only RDMA ports. In that case UD stays open to reach it. UCP rates UD below
 * Tagwire, and so takes it for no other host.
 */
static bool needs_ud(const struct init_call *call, struct tw_capabilities device)
{
    if (!device.has_ucx_datagrams || !call->is_from_mpi || tw_device_is_named())
        return false;

    char *devices = tw_read_ucp_setting(call->config, "UCX_NET_DEVICES");
    const bool names_ports = devices && strchr(devices, ':');

    free(devices);
    return names_ports;
}

/*
 * By default UCP asks its own shared memory for an allocation, and that is closed. It would then
 * take a long one from huge pages, which no peer can map.
 */
static void prefer_own_allocations(ucp_config_t *config)
{
    static const char own[] = "md:" TW_UCT_NAME ",", shared[] = "md:sysv,";
    char *order = tw_read_ucp_setting(config, "UCX_ALLOC_PRIO");

    if (order && !strncmp(order, shared, strlen(shared))) {
        char longer[sizeof(own) + strlen(order)];

        stpcpy(stpcpy(longer, own), order);
        TW_NEXT(ucp_config_modify)(config, "ALLOC_PRIO", longer);
    }
    free(order);
}

static ucs_status_t init_with_plugin(struct init_call call)
{
    ucp_params_t params = *call.params;
    struct tw_rules rules = {.flushes_puts = call.is_from_mpi};
    struct tw_capabilities device;
    ucs_status_t status = tw_stub_plugin()->try_device(&device);

    if (status != UCS_OK)
        return status;

    char *tls = tw_read_ucp_setting(call.config, "UCX_TLS");

    if (!tls)
        return UCS_ERR_NO_MEMORY;
    if (device.is_host_local && !call.is_from_mpi && (params.features & ONE_SIDED_FEATURES))
        prefer_own_allocations(call.config);
    call.params = &params;
    call.keeps_shared_memory = tw_neighbours_use_shared_memory(tls);
    call.keeps_ud = needs_ud(&call, device);
    if (call.keeps_shared_memory)
        tw_neighbours_arrange(&params, &rules, call.is_from_mpi);
    if (leaves_senders_unnamed(&params)) {
        tw_stub_guard_lists();
        if (tw_mpich_has_shared_memory)
            keep_any_source_in_ucp(&params);
    }
    /* MPICH packs so slowly that overlapping the two ends is worth a rendezvous. */
    rules.packs_in_pieces = PIECES_SUIT_MPICH && call.is_from_mpi && tw_mpich_has_own_handles();
    tw_stub_plugin()->set_rules(rules);
    status = choose_and_init(&call, tls, device);
    tw_stub_plugin()->set_rules((struct tw_rules){0});
    /* The program may use its configuration again. */
    TW_NEXT(ucp_config_modify)(call.config, "TLS", tls);
    free(tls);
    if (status == UCS_OK) /* the counters need the sender mask that UCP got */
        tw_workers_add_context(*call.context, &params, call.config);
    return status;
}

TW_EXPORT ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                                        const ucp_params_t *params, const ucp_config_t *config,
                                        ucp_context_h *context_p)
{
    struct init_call call = {api_major_version,
                             api_minor_version,
                             params,
                             (ucp_config_t *)config,
                             context_p,
                             .is_from_mpi = tw_lives_in_mpi(__builtin_return_address(0))};
    __typeof__(ucp_init_version) *other = TW_OTHER_COPY(ucp_init_version);
    ucs_status_t status;

    if (other) {
        status = other(api_major_version, api_minor_version, params, config, context_p);
        tw_copies_separate(); /* for the modules that it has just loaded */
        return status;
    }
    /* Tagwire was built for another UCX, and stands aside. */
    if (!tw_stub_plugin() && !tw_launch_has_no_device(environ))
        return init(&call);
    if (!config && (status = TW_NEXT(ucp_config_read)(NULL, NULL, &call.config)) != UCS_OK)
        return status;
    if (tw_stub_plugin())
        status = init_with_plugin(call);
    else if ((status = init(&call)) == UCS_OK)
        tw_workers_add_context(*context_p, params, call.config);
    if (!config)
        TW_NEXT(ucp_config_release)(call.config);
    return status;
}
