/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The UCX functions that the preloaded stub stands in front of. It has no constructor: until a
 * program calls UCX, none of its code runs.
 */
#include "stub/job.h"
#include "stub/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

#define TW_EXPORT __attribute__((visibility("default")))

#define TW_NEXT(soname, function) ((__typeof__(function) *)tw_stub_find_next(soname, #function))

static __typeof__(uct_query_components) *tw_next_query_components;
static bool tw_plugin_is_registered;

/* RTLD_NEXT cannot see a library that was opened with RTLD_LOCAL; its soname still finds it. */
static void *tw_stub_find_next(const char *soname, const char *name)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    void *function = dlsym(RTLD_NEXT, name);

    if (!function && library)
        function = dlsym(library, name);
    if (!function)
        fprintf(stderr, "tagwire: %s was called, but %s is not loaded\n", name, soname);
    return function;
}

static void tw_stub_load(void)
{
    tw_next_query_components = TW_NEXT("libuct.so.0", uct_query_components);
    tw_plugin_is_registered =
        tw_next_query_components && tw_loader_register_plugin(tw_next_query_components);
}

/* Every user of UCT, UCP included, learns of the transports through this call. */
TW_EXPORT ucs_status_t uct_query_components(uct_component_h **components_p,
                                            unsigned *num_components_p)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, tw_stub_load);
    if (!tw_next_query_components || (!tw_plugin_is_registered && tw_job_asks_for_tagwire()))
        return UCS_ERR_UNSUPPORTED;
    return tw_next_query_components(components_p, num_components_p);
}

/*
 * Adds the transports for other hosts. Doing it here, and not in UCX_TLS, means that a rank which
 * lost the stub has no transport and stops, and that a job on one host never polls a socket.
 */
TW_EXPORT ucs_status_t ucp_config_read(const char *env_prefix, const char *filename,
                                       ucp_config_t **config_p)
{
    __typeof__(ucp_config_read) *next = TW_NEXT("libucp.so.0", ucp_config_read);
    if (!next)
        return UCS_ERR_UNSUPPORTED;

    const char *tls = getenv("UCX_TLS");
    const char *multi_host_tls = getenv(TW_MULTI_HOST_TLS);
    ucs_status_t status = next(env_prefix, filename, config_p);
    if (status != UCS_OK || !multi_host_tls || !tls || strcmp(tls, "tagwire") != 0 ||
        !tw_job_spans_hosts())
        return status;

    status = TW_NEXT("libucp.so.0", ucp_config_modify)(*config_p, "TLS", multi_host_tls);
    if (status != UCS_OK)
        TW_NEXT("libucp.so.0", ucp_config_release)(*config_p);
    return status;
}

static bool tw_stub_has_other_transports(void)
{
    const char *tls = getenv("UCX_TLS");

    return tls &&
           (strcmp(tls, "tagwire") != 0 || (getenv(TW_MULTI_HOST_TLS) && tw_job_spans_hosts()));
}

/*
 * UCP posts a receive to one transport only if no other can bring its message, and tells that by
 * the sender's bits of the tag. Where the program names none, as MPICH does, two transports could
 * match the same receive and one message would be lost. So then no receive is posted.
 */
TW_EXPORT ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                                        const ucp_params_t *params, const ucp_config_t *config,
                                        ucp_context_h *context_p)
{
    __typeof__(ucp_init_version) *next = TW_NEXT("libucp.so.0", ucp_init_version);
    const bool names_senders =
        (params->field_mask & UCP_PARAM_FIELD_TAG_SENDER_MASK) && params->tag_sender_mask != 0;
    ucp_config_t *own = NULL;

    if (!next)
        return UCS_ERR_UNSUPPORTED;
    if (names_senders || !tw_job_asks_for_tagwire() || !tw_stub_has_other_transports())
        return next(api_major_version, api_minor_version, params, config, context_p);

    ucs_status_t status = config ? UCS_OK : ucp_config_read(NULL, NULL, &own);
    if (status != UCS_OK)
        return status;
    status = TW_NEXT("libucp.so.0", ucp_config_modify)(own ?: (ucp_config_t *)config, "TM_THRESH",
                                                       "inf");
    if (status == UCS_OK)
        status = next(api_major_version, api_minor_version, params, own ?: config, context_p);
    if (own)
        TW_NEXT("libucp.so.0", ucp_config_release)(own);
    return status;
}

/* ASan refuses to start behind a preloaded library, which might replace malloc. This one does not.
 */
TW_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
