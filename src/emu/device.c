/* SPDX-License-Identifier: BSD-3-Clause */
/* The emulated device of this process: its start, its device file, and what it reports. */
#include "emu/device.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sysexits.h>
#include <unistd.h>

struct tw_emu_device tw_emu;

/* What a child of fork has inherited and may not use, kept where a leak checker sees it. */
static struct tw_emu_legacy {
    struct tw_emu_device device;
    struct sn_port port;
    struct tw_emu_legacy *older;
} *volatile tw_emu_legacy;

static const struct tw_emu_family *const tw_emu_families[] = {
    &tw_emu_mlx5,
    &tw_emu_mlx4,
    &tw_emu_hns,
};

static void tw_emu_print_line(const char *subject, const char *format, va_list arguments)
{
    char text[1024];

    vsnprintf(text, sizeof(text), format, arguments);
    dprintf(STDERR_FILENO, "tagwire emulate: %s%s%s\n", subject, *subject ? ": " : "", text);
}

void tw_emu_print(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tw_emu_print_line("", format, arguments);
    va_end(arguments);
}

void tw_emu_explain(const char *format, ...)
{
    va_list arguments;

    tw_emu.counters.refused++;
    va_start(arguments, format);
    if (tw_emu.settings.verbose)
        tw_emu_print_line(tw_emu.command_name, format, arguments);
    va_end(arguments);
}

void tw_emu_fault(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tw_emu_print_line("strict", format, arguments);
    va_end(arguments);
    _exit(EX_SOFTWARE);
}

/* A thread may lose its core between the record and the register, or in the middle of a copy. */
#define TW_EMU_PATIENCE_TIME  (2 * TW_SECOND)
#define TW_EMU_PATIENCE_LOOKS 200

bool tw_emu_patience_ends(struct tw_emu_patience *patience, bool is_wrong)
{
    if (!is_wrong) {
        patience->looks = 0;
        return false;
    }
    if (patience->looks++ == 0)
        patience->since = tw_now();
    return patience->looks > TW_EMU_PATIENCE_LOOKS &&
           tw_now() - patience->since > TW_EMU_PATIENCE_TIME;
}

static void tw_emu_device_forget(void)
{
    struct tw_emu_legacy *legacy = tw_emu.port ? malloc(sizeof(*legacy)) : NULL;

    if (legacy) {
        *legacy = (struct tw_emu_legacy){tw_emu, *tw_emu.port, tw_emu_legacy};
        tw_emu_legacy = legacy;
    }
    tw_emu = (struct tw_emu_device){0};
    tw_emu_thread_forget();
}

__attribute__((constructor)) static void tw_emu_device_prepare(void)
{
    pthread_atfork(tw_emu_lock, tw_emu_unlock, tw_emu_device_forget);
}

static const struct tw_emu_family *tw_emu_family_find(const char *name)
{
    for (size_t i = 0; name && i < TW_COUNT(tw_emu_families); i++) {
        if (strcmp(tw_emu_families[i]->name, name) == 0)
            return tw_emu_families[i];
    }
    return NULL;
}

static int tw_emu_device_start(struct tw_error *error)
{
    const struct tw_emu_family *family = tw_emu_family_find(getenv(TW_EMU_FAMILY_VARIABLE));
    const struct sn_port_attr attr = {.memory = &tw_emu.memory, .emulated = true};

    if (!family)
        return tw_fail(error, ENODEV, TW_EMU_FAMILY_VARIABLE " must be one of %s",
                       tw_emu_words_join(tw_emu_family_names));
    if (tw_emu_settings_load(&tw_emu.settings, error) ||
        (!tw_emu.memory.regions && sn_memory_init(&tw_emu.memory, error)))
        return -1;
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

static void tw_emu_context_release(struct tw_emu_object *object)
{
    struct tw_emu_context *context = (struct tw_emu_context *)object;

    /* Those that are left raise no more events: the NIC does not run in between. */
    if (context->async)
        context->async->object.holders--;
    tw_emu.counters.leaked += tw_emu_objects_destroy(context);
    if (tw_emu.family->release_context)
        tw_emu.family->release_context(context);
}

static int tw_emu_context_create_file(struct tw_emu_context *context)
{
    const int fd = memfd_create("tagwire-uverbs", MFD_CLOEXEC);

    if (fd >= 0 && ftruncate(fd, TW_EMU_FILE_SIZE)) {
        const int status = errno;

        close(fd);
        return status;
    }
    context->object.release = tw_emu_context_release;
    return tw_emu_file_adopt(&context->object, fd);
}

static int tw_emu_context_open(int *fd)
{
    struct tw_error error;

    if (!tw_emu.family && tw_emu_device_start(&error)) {
        tw_emu_print("%s", error.text);
        return error.code;
    }

    struct tw_emu_context *context =
        tw_emu_object_create(NULL, TW_EMU_CONTEXT, tw_emu.family->context_size);

    if (!context)
        return ENOMEM;

    const int status = tw_emu_context_create_file(context);

    *fd = context->object.fd;
    return tw_emu_object_commit(&context->object, status);
}

int tw_emu_device_open(int *fd)
{
    tw_emu_lock();

    const int status = tw_emu_context_open(fd);

    tw_emu_unlock();
    return status;
}

static void tw_emu_device_print_counters(void)
{
    char text[900] = "";
    FILE *line = fmemopen(text, sizeof(text) - 1, "w");
    unsigned contexts = 0;

    for (void *open = tw_emu_object_first(TW_EMU_CONTEXT); open; open = tw_emu_object_next(open))
        contexts++;
    if (line) {
        if (tw_emu.family->print_counters)
            tw_emu.family->print_counters(line);
        fclose(line);
    }
    tw_emu_print("device=%s_0%s commands=%" PRIu64 " refused=%" PRIu64 " events=%" PRIu64
                 " doorbells=%" PRIu64 " leaked=%" PRIu64 " left_open=%u",
                 tw_emu.family->name, text, tw_emu.counters.commands, tw_emu.counters.refused,
                 tw_emu.counters.events, tw_emu.counters.doorbells, tw_emu.counters.leaked,
                 contexts);
}

__attribute__((destructor)) static void tw_emu_device_report(void)
{
    if (!tw_emu.settings.stats || getpid() != tw_emu.pid)
        return;
    tw_emu_lock();
    tw_emu_device_print_counters();
    tw_emu_unlock();
}
