/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * As a module, sends itself a message through the UCX that it was linked with. With -DHOST, opens
 * such modules as Python does, and runs each as it comes. A leading + opens one globally.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <ucp/api/ucp.h>

#ifdef HOST
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const int is_global = argv[i][0] == '+';
        void *module = dlopen(argv[i] + is_global, RTLD_LAZY | (is_global ? RTLD_GLOBAL : 0));

        if (!module || ((int (*)(void))dlsym(module, "use_ucx"))())
            return 1;
    }
    return 0;
}
#else
/* This is bound as data, not as a call. */
static unsigned (*volatile progress)(ucp_worker_h) = ucp_worker_progress;

static Dl_info worker_maker;

/* The copy that made the worker calls this. */
static void note_caller(void *request)
{
    (void)request;
    dladdr(__builtin_return_address(0), &worker_maker);
}

int use_ucx(void)
{
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_INIT,
        .features = UCP_FEATURE_TAG,
        .request_init = note_caller,
    };
    const ucp_request_param_t plain = {0};
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    ucp_config_t *config;
    ucp_ep_h ep;
    size_t length;
    int sent = 42, got = 0;

    if (ucp_config_read(NULL, NULL, &config) || ucp_init(&params, config, &context) ||
        ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) ||
        ucp_worker_get_address(worker, &address, &length) ||
        ucp_ep_create(
            worker,
            &(ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address},
            &ep))
        return 1;

    void *receive = ucp_tag_recv_nbx(worker, &got, sizeof(got), 1, UINT64_MAX, &plain);
    void *send = ucp_tag_send_nbx(ep, &sent, sizeof(sent), 1, &plain);

    for (long i = 0; i < 10000000 && ucp_request_check_status(receive) == UCS_INPROGRESS; i++)
        progress(worker);
    ucp_request_free(receive);
    if (UCS_PTR_IS_PTR(send))
        ucp_request_free(send);
    ucp_worker_release_address(worker, address);
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    ucp_config_release(config);
    printf("got %d from %s\n", got, worker_maker.dli_fname);
    return 0;
}
#endif
