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

#define EXPORT __attribute__((visibility("default")))

#define NEXT(soname, function) ((__typeof__(function) *)find_next(soname, #function))

static __typeof__(uct_query_components) *next_query_components;
static bool plugin_is_registered;

/* RTLD_NEXT cannot see a library that was opened with RTLD_LOCAL; its soname still finds it. */
static void *find_next(const char *soname, const char *name)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    void *function = dlsym(RTLD_NEXT, name);

    if (!function && library)
        function = dlsym(library, name);
    if (!function)
        fprintf(stderr, "tagwire: %s was called, but %s is not loaded\n", name, soname);
    return function;
}

static void load_plugin(void)
{
    next_query_components = NEXT("libuct.so.0", uct_query_components);
    plugin_is_registered =
        next_query_components && tw_loader_register_plugin(next_query_components);
}

/* Every user of UCT, UCP included, learns of the transports through this call. */
EXPORT ucs_status_t uct_query_components(uct_component_h **components_p, unsigned *num_components_p)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_plugin);
    if (!next_query_components || (!plugin_is_registered && tw_job_asks_for_tagwire()))
        return UCS_ERR_UNSUPPORTED;
    return next_query_components(components_p, num_components_p);
}

static bool is_alone_in_tls(void)
{
    return strcmp(getenv("UCX_TLS") ?: "", "tagwire") == 0;
}

/* What replaces UCX_TLS in this process, or NULL. */
static const char *multi_host_tls(void)
{
    return is_alone_in_tls() && tw_job_spans_hosts() ? getenv(TW_MULTI_HOST_TLS) : NULL;
}

/*
 * Adds the transports for other hosts. Doing it here, and not in UCX_TLS, means that a rank which
 * lost the stub has no transport and stops, and that a job on one host never polls a socket.
 */
EXPORT ucs_status_t ucp_config_read(const char *env_prefix, const char *filename,
                                    ucp_config_t **config_p)
{
    __typeof__(ucp_config_read) *next = NEXT("libucp.so.0", ucp_config_read);
    if (!next)
        return UCS_ERR_UNSUPPORTED;

    const char *tls = multi_host_tls();
    ucs_status_t status = next(env_prefix, filename, config_p);
    if (status != UCS_OK || !tls)
        return status;

    status = NEXT("libucp.so.0", ucp_config_modify)(*config_p, "TLS", tls);
    if (status != UCS_OK)
        NEXT("libucp.so.0", ucp_config_release)(*config_p);
    return status;
}

/*
 * UCP posts a receive to one transport only if no other can bring its message, and tells that by
 * the sender's bits of the tag. Where the program names none, as MPICH does, two transports could
 * match the same receive and one message would be lost. So then no receive is posted.
 */
EXPORT ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                                     const ucp_params_t *params, const ucp_config_t *config,
                                     ucp_context_h *context_p)
{
    __typeof__(ucp_init_version) *next = NEXT("libucp.so.0", ucp_init_version);
    const bool names_senders =
        (params->field_mask & UCP_PARAM_FIELD_TAG_SENDER_MASK) && params->tag_sender_mask != 0;
    ucp_config_t *own = NULL;

    if (!next)
        return UCS_ERR_UNSUPPORTED;
    if (names_senders || !tw_job_asks_for_tagwire() || (is_alone_in_tls() && !multi_host_tls()))
        return next(api_major_version, api_minor_version, params, config, context_p);

    ucs_status_t status = config ? UCS_OK : ucp_config_read(NULL, NULL, &own);
    if (status != UCS_OK)
        return status;
    status =
        NEXT("libucp.so.0", ucp_config_modify)(own ?: (ucp_config_t *)config, "TM_THRESH", "inf");
    if (status == UCS_OK)
        status = next(api_major_version, api_minor_version, params, own ?: config, context_p);
    if (own)
        NEXT("libucp.so.0", ucp_config_release)(own);
    return status;
}

/* ASan refuses to follow a preloaded library, which might replace malloc. This one does not. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
