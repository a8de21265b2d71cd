/* SPDX-License-Identifier: BSD-3-Clause */
/* What the emulator prints: refusals, the faults of --strict, and the counters. */
#include "emu/device.h"

#include <stdarg.h>
#include <sysexits.h>
#include <unistd.h>

static void print_line(const char *subject, const char *format, va_list arguments)
{
    char text[1024];

    vsnprintf(text, sizeof(text), format, arguments);
    dprintf(STDERR_FILENO, "tagwire emulate: %s%s%s\n", subject, *subject ? ": " : "", text);
}

void tw_emu_print(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void tw_emu_explain(const char *format, ...)
{
    va_list arguments;

    tw_emu.counters.refused++;
    va_start(arguments, format);
    if (tw_emu.settings.verbose)
        print_line(tw_emu.command_name, format, arguments);
    va_end(arguments);
}

int tw_emu_refuse_for(const struct tw_error *error)
{
    return tw_emu_refuse(error->code, "%s", error->text);
}

int tw_emu_refuse_call(const char *call, int code, const char *reason)
{
    tw_emu_lock();
    tw_emu.command_name = call;

    const int status = tw_emu_device_start() ?: tw_emu_refuse(code, "%s", reason);

    tw_emu_unlock();
    return status;
}

void tw_emu_fault(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line("strict", format, arguments);
    va_end(arguments);
    _exit(EX_SOFTWARE);
}

/* A thread may lose its core between the record and the register, or in the middle of a copy. */
#define PATIENCE_TIME  (2 * TW_SECOND)
#define PATIENCE_LOOKS 200

bool tw_emu_patience_ends(struct tw_emu_patience *patience, bool is_wrong)
{
    if (!is_wrong) {
        patience->looks = 0;
        return false;
    }
    if (patience->looks++ == 0)
        patience->since = tw_now();
    return patience->looks > PATIENCE_LOOKS && tw_now() - patience->since > PATIENCE_TIME;
}

static void device_print_counters(void)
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

__attribute__((destructor)) static void device_report(void)
{
    if (!tw_emu.settings.stats || getpid() != tw_emu.pid)
        return;
    tw_emu_lock();
    device_print_counters();
    tw_emu_unlock();
}
