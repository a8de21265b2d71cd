/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives each worker of a context that matches tags a front, and prints its counters at the end. */
#include "stub/workers.h"

#include "front/front.h"
#include "stub/launch.h"
#include "stub/launcher.h"
#include "stub/leftovers.h"
#include "stub/mpich.h"
#include "stub/next.h"
#include "stub/notice.h"
#include "stub/ompi.h"
#include "stub/pacing.h"
#include "stub/spin_lock.h"
#include "stub/uct.h"
#include "stub/verdict.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OLDEST_UCX_MINOR 13

struct context {
    struct context *next;
    ucp_context_h handle;
    struct tw_front_settings settings;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts;
static pid_t counting_process;
static atomic_uint fronts_opened, fronts_closed;

/* The value may come from ucx.conf, several variables or the program. Only printing shows it. */
char *tw_read_ucp_setting(const ucp_config_t *config, const char *name)
{
    char *text, *value = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return NULL;
    TW_NEXT(ucp_config_print)(config, stream, NULL, UCS_CONFIG_PRINT_CONFIG);
    fclose(stream);
    for (char *rest = text, *line; !value && (line = strsep(&rest, "\n"));) {
        if (!strcmp(strsep(&line, "="), name) && line)
            value = strdup(line);
    }
    free(text);
    return value;
}

/* Reads "96" or "4K". UCX or `tagwire run` has refused what is no quantity, except for "inf". */
static size_t parse_quantity(const char *text, size_t otherwise)
{
    static const char units[] = "KMG";
    char *end;
    const size_t number = strtoull(text ?: "", &end, 10);

    if (!text || end == text)
        return otherwise;
    end += strspn(end, " \t");

    const char *unit = *end ? strchr(units, toupper(*end)) : NULL;

    return unit ? number << 10 * (unit - units + 1) : number;
}

static void find_ucp(ucp_context_h context)
{
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE};
    unsigned major, minor, release;

    TW_NEXT(ucp_get_version)(&major, &minor, &release);
    if (major != 1 || minor < OLDEST_UCX_MINOR ||
        TW_NEXT(ucp_context_query)(context, &attr) != UCS_OK)
        return;
#define FIND(name) tw_ucp.name = TW_NEXT(ucp_##name);
    TW_UCP_FUNCTIONS(FIND)
    atomic_thread_fence(memory_order_release);
    tw_ucp.request_size = attr.request_size;
    atomic_thread_fence(memory_order_release);
    tw_ucp.mark_offset = -(ptrdiff_t)(attr.request_size + sizeof(uintptr_t));
}

#define PARAM(params, flag, field)                                                                 \
    ((params)->field_mask & UCP_PARAM_FIELD_##flag ? (params)->field : 0)

static struct tw_front_settings read_settings(const ucp_params_t *params,
                                              const ucp_config_t *config)
{
    const char *depth = tw_launch_get_setting(environ, "FRONT_DEPTH");
    struct tw_front_settings settings = {
        .depth = tw_min(parse_quantity(depth, TW_FRONT_DEFAULT_DEPTH), UINT_MAX),
        .counts = tw_launch_wants_stats(environ),
        .sender_mask = PARAM(params, TAG_SENDER_MASK, tag_sender_mask),
        .deferring_bits = tw_mpich_has_shared_memory ? TW_MPICH_SOURCE_BIT : 0,
        .request_size = PARAM(params, REQUEST_SIZE, request_size),
        .request_init = PARAM(params, REQUEST_INIT, request_init),
        .request_cleanup = PARAM(params, REQUEST_CLEANUP, request_cleanup),
    };

    if (settings.counts) {
        char *threshold = tw_read_ucp_setting(config, "UCX_TM_THRESH");

        settings.offload_threshold = parse_quantity(threshold, SIZE_MAX);
        free(threshold);
    }
    return settings;
}

void tw_workers_add_context(ucp_context_h handle, const ucp_params_t *params,
                            const ucp_config_t *config)
{
    struct context *context;

    if (!(params->features & UCP_FEATURE_TAG))
        return;
    pthread_mutex_lock(&lock);
    if (!tw_ucp.request_size)
        find_ucp(handle);
    if (tw_ucp.request_size && (context = malloc(sizeof(*context)))) {
        *context = (struct context){contexts, handle, read_settings(params, config)};
        contexts = context;
        counting_process = getpid();
    }
    pthread_mutex_unlock(&lock);
}

/* The link that names the context, or the one that ends the list. */
static struct context **link_of(ucp_context_h handle)
{
    struct context **link = &contexts;

    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

TW_EXPORT void ucp_cleanup(ucp_context_h context_p)
{
    pthread_mutex_lock(&lock);

    struct context **link = link_of(context_p), *context = *link;

    if (context)
        *link = context->next;
    pthread_mutex_unlock(&lock);
    free(context);
    TW_NEXT(ucp_cleanup)(context_p);
}

bool tw_lives_in_mpi(const void *code)
{
    Dl_info info;

    return dladdr(code, &info) && info.dli_fname &&
           (strstr(basename(info.dli_fname), "libmpi") || strstr(info.dli_fname, "mca_pml_ucx"));
}

static void discard(void *worker, uct_tag_t tag)
{
    ucs_status_ptr_t request =
        tw_ucp.tag_recv_nbx(worker, NULL, 0, tag, UINT64_MAX, &(ucp_request_param_t){0});

    if (UCS_PTR_IS_PTR(request))
        tw_ucp.request_free(request);
}

TW_EXPORT ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                                         ucp_worker_h *worker_p)
{
    tw_verdict_take_newest_iface();

    const ucs_status_t status = TW_NEXT(ucp_worker_create)(context, params, worker_p);

    pthread_mutex_lock(&lock);

    const struct context *found = *link_of(context);

    pthread_mutex_unlock(&lock);
    if (status != UCS_OK || !found)
        return status;

    struct tw_front_settings settings = found->settings;

    settings.plugin = tw_stub_plugin();
    settings.iface = tw_verdict_take_newest_iface();

    const bool carries_mpi = settings.iface && tw_lives_in_mpi(__builtin_return_address(0));
    /* Unlike tw_mpich_has_own_handles, this holds for MPICH's library with the standard ABI too. */
    const bool carries_mpich = carries_mpi && !tw_ompi_is_loaded();

    /* Another program may have posted a receive that takes any tag at all. */
    if (carries_mpi)
        settings.plugin->set_discard(settings.iface, discard, *worker_p);
    if (carries_mpich) {
        tw_mpich_take_over_yields(__builtin_return_address(0));
        settings.note_poll = tw_mpich_keep_poll;
    }
    tw_pacing_note_worker(carries_mpi ? settings.plugin->activity_of(settings.iface).paced_up_to
                                      : 0);
    if (!tw_front_open(*worker_p, &settings))
        return status;
    fronts_opened++;
    if (tw_front_find(*worker_p)->gate & TW_GATE_SHARED)
        tw_spin_locks_make_yield();
    return status;
}

bool tw_workers_have_front(void)
{
    return fronts_opened > fronts_closed;
}

bool tw_workers_had_front(void)
{
    return fronts_opened > 0;
}

/* A job that wanted a device and runs without one has printed its "device=none" already. */
static void print_counters(const struct tw_front *front)
{
    static const char start[] = "device=none";
    char line[sizeof(start) + TW_COUNTERS_TEXT_MAX];
    char *text = stpcpy(line, start);
    struct tw_front_counters counters = front->counters;

    if (!front->settings.counts)
        return;
    counters.unexpected_max = front->index.max_count;
    tw_front_counters_format(&counters, tw_launcher_find_place(environ).rank ?: "none", "ucx",
                             tw_ompi_is_loaded() ? "openmpi" : "other", text);
    if (front->settings.iface)
        front->settings.plugin->print_counters(front->settings.iface, text);
    else if (tw_launch_has_no_device(environ))
        tw_notice_write_line(line);
}

TW_EXPORT void ucp_worker_destroy(ucp_worker_h worker)
{
    struct tw_front *front = tw_front_find(worker);

    /* Whoever asks for the counters gets UCX's warnings too. */
    if (front && !front->settings.counts && tw_lives_in_mpi(__builtin_return_address(0)))
        tw_leftovers_hush();
    if (front) {
        print_counters(front);
        tw_front_detach(front);
        fronts_closed++;
    }
    TW_NEXT(ucp_worker_destroy)(worker);
    if (front)
        tw_front_close(front);
}

/* A child that was forked has a copy of its parent's counters. */
__attribute__((destructor)) static void print_open_workers(void)
{
    if (counting_process == getpid())
        tw_front_visit(print_counters);
}
