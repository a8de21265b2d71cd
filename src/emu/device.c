/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulated device of this process: its start, and its device file. */
#include "emu/device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct tw_emu_device tw_emu;

/* What a child of fork has inherited and may not use, kept where a leak checker sees it. */
static struct inheritance {
    struct tw_emu_device device;
    struct sn_port port;
    struct inheritance *older;
} *volatile inherited;

static const struct tw_emu_family *const families[] = {
    &tw_emu_mlx5,
    &tw_emu_mlx4,
    &tw_emu_hns,
};

static void device_forget(void)
{
    struct inheritance *kept = tw_emu.port ? malloc(sizeof(*kept)) : NULL;

    if (kept) {
        *kept = (struct inheritance){tw_emu, *tw_emu.port, inherited};
        inherited = kept;
    }
    tw_emu = (struct tw_emu_device){0};
    tw_emu_thread_forget();
}

__attribute__((constructor)) static void device_prepare(void)
{
    pthread_atfork(tw_emu_lock, tw_emu_unlock, device_forget);
}

static const struct tw_emu_family *family_find(const char *name)
{
    for (size_t i = 0; name && i < TW_COUNT(families); i++) {
        if (strcmp(families[i]->name, name) == 0)
            return families[i];
    }
    return NULL;
}

static int device_start(struct tw_error *error)
{
    const struct tw_emu_family *family = family_find(getenv(TW_EMU_FAMILY_VARIABLE));
    struct sn_port_attr attr = {.memory = &tw_emu.memory};

    if (!family)
        return tw_fail(error, ENODEV, TW_EMU_FAMILY_VARIABLE " must be one of %s",
                       tw_emu_words_join(tw_emu_family_names));
    if (tw_emu_settings_load(&tw_emu.settings, error) || tw_emu_record_open(error) ||
        (!tw_emu.memory.regions && sn_memory_init(&tw_emu.memory, error)))
        return -1;
    if (tw_emu.settings.memlock)
        tw_emu_drop_lock_privilege();
    attr.host = tw_emu.settings.host;
    if (!tw_emu.port)
        tw_emu.port = family->open_port(&attr, error);
    if (!tw_emu.port)
        return -1;
    errno = tw_emu_thread_start();
    if (errno)
        return tw_fail_errno(error, "cannot start the NIC's thread");
    tw_emu.pid = getpid();
    tw_emu.lid = sn_node_lid(tw_emu.port->node);
    tw_emu.family = family;
    return 0;
}

static void context_release(struct tw_emu_object *object)
{
    struct tw_emu_context *context = (struct tw_emu_context *)object;

    /* The remaining objects raise no more events, since the NIC takes no step before they go. */
    if (context->async)
        context->async->object.holders--;
    tw_emu.counters.leaked += tw_emu_objects_destroy(context);
    if (tw_emu.family->release_context)
        tw_emu.family->release_context(context);
}

static int context_create_file(struct tw_emu_context *context)
{
    const int fd = memfd_create("tagwire-uverbs", MFD_CLOEXEC);

    if (fd >= 0 && ftruncate(fd, TW_EMU_FILE_SIZE)) {
        const int status = errno;

        close(fd);
        return status;
    }
    context->object.release = context_release;
    return tw_emu_file_adopt(&context->object, fd);
}

int tw_emu_device_start(void)
{
    struct tw_error error;

    if (tw_emu.family || device_start(&error) == 0)
        return 0;
    tw_emu_print("%s", error.text);
    return error.code;
}

static int context_open(int *fd)
{
    const int refusal = tw_emu_device_start();

    if (refusal)
        return refusal;

    struct tw_emu_context *context =
        tw_emu_object_create(NULL, TW_EMU_CONTEXT, tw_emu.family->context_size);

    if (!context)
        return ENOMEM;

    const int status = context_create_file(context);

    *fd = context->object.fd;
    return tw_emu_object_commit(&context->object, status);
}

int tw_emu_device_open(int *fd)
{
    tw_emu_lock();

    const int status = context_open(fd);

    tw_emu_unlock();
    return status;
}
