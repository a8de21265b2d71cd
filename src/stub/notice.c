/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells the user what became of a job, in one line however many ranks have the same news. */
#include "stub/notice.h"

#include "stub/launch.h"
#include "stub/launcher.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Only on the first host is a rank's number the same in the job and on the host. */
static bool speaks_for_job(char *const *env)
{
    const struct tw_place place = tw_launcher_find_place(env);

    return !place.rank || (!strcmp(place.rank, place.rank_on_host ?: "0") &&
                           tw_launcher_claim(tw_launcher_name(env, "notice", 0)));
}

/* One write, so that the lines of several ranks do not mix. */
static void write_line(const char *text)
{
    char line[1024];
    const int length = snprintf(line, sizeof(line), "tagwire: %.1000s\n", text);

    (void)!write(STDERR_FILENO, line, length);
}

void tw_notice_print(char *const *env, ...)
{
    char text[1000] = "";
    va_list parts;

    va_start(parts, env);
    for (const char *part; (part = va_arg(parts, const char *));)
        strncat(text, part, sizeof(text) - 1 - strlen(text));
    va_end(parts);
    if (speaks_for_job(env))
        write_line(text);
}

/* The probe has refused any value that is not a switch, so its start tells. */
static bool is_on(const char *value)
{
    value += strspn(value, " \t");
    return (value[0] && strchr("yYtT1", value[0])) || !strncasecmp(value, "on", 2);
}

void tw_notice_print_no_counters(char *const *env)
{
    char text[64];

    snprintf(text, sizeof(text), "device=none rank=%s", tw_launcher_find_place(env).rank ?: "none");
    if (is_on(tw_launch_get(env, "UCX_TAGWIRE_STATS") ?: ""))
        write_line(text);
}
