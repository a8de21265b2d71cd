/* SPDX-License-Identifier: BSD-3-Clause */
/* setup DEVICE: takes every set-up step of a job and undoes it, or prints why a step failed. */

#include "base/clock.h"
#include "proto/transport.h"
#include "test/harness/settings.h"

#include <errno.h>
#include <infiniband/verbs.h>

static struct tw_error error;
static bool has_arrived;

static void on_message(void *argument, uint8_t id, void *data, size_t length)
{
    (void)argument, (void)id, (void)data, (void)length;
    has_arrived = true;
}

static void on_failure(void *argument, struct tw_endpoint *endpoint, ucs_status_t status)
{
    (void)argument, (void)endpoint, (void)status;
}

static int send_to_self(struct tw_transport *transport)
{
    const uint64_t deadline = tw_now() + 20 * TW_SECOND;
    struct tw_endpoint endpoint;
    char address[128];

    tw_transport_get_address(transport, address);
    if (tw_endpoint_open(&endpoint, transport, address, &error))
        return -1;
    while (tw_am_short(&endpoint, 1, 0, "", 0) == UCS_ERR_NO_RESOURCE && tw_now() < deadline)
        tw_transport_progress(transport);
    while (!has_arrived && tw_now() < deadline)
        tw_transport_progress(transport);
    tw_endpoint_close(&endpoint);
    return has_arrived ? 0 : tw_fail(&error, EIO, "the message was lost");
}

static int use_transport(struct tw_device *device)
{
    const struct tw_callbacks callbacks = {.active_message = on_message,
                                           .endpoint_failed = on_failure};
    struct tw_settings settings;

    tw_settings_init(&settings);
    settings.initiators = 2; /* one to fail, and one to be undone */

    struct tw_transport *transport = tw_transport_open(device, &settings, &callbacks, &error);

    if (!transport)
        return -1;

    const int result = send_to_self(transport);

    tw_transport_close(transport);
    return result;
}

static int use_memory(struct tw_device *device)
{
    static char buffer[64 << 10];
    const unsigned access =
        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    struct tw_mr *mr = device->ops->register_memory(device, buffer, sizeof(buffer), access, &error);

    if (!mr)
        return -1;
    device->ops->deregister_memory(device, mr);
    return 0;
}

int main(int argc, char **argv)
{
    struct tw_device *device =
        tw_device_open(&(struct tw_device_settings){.name = argv[argc - 1]}, &error);
    const bool failed = !device || use_transport(device) || use_memory(device);

    if (failed)
        printf("cause: %s\n", error.text);
    else
        printf("sent on %s\n", device->name);
    if (device)
        device->ops->close(device);
    return failed ? 3 : 0; /* a sanitizer's report gives 1 */
}
