/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells the user what became of a job, in one line however many ranks have the same news. */
#include "stub/notice.h"

#include "stub/launch.h"
#include "stub/launcher.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only on the first host is a rank's number the same in the job and on the host. */
static bool speaks_for_job(char *const *env)
{
    const struct tw_place place = tw_launcher_find_place(env);

    return !place.rank || (!strcmp(place.rank, place.rank_on_host ?: "0") &&
                           tw_launcher_claim(tw_launcher_name(env, "notice", 0)));
}

/* One write, so that the lines of several ranks do not mix. */
void tw_notice_write_line(const char *text)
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
        tw_notice_write_line(text);
}

void tw_notice_print_no_counters(char *const *env)
{
    char text[64];

    snprintf(text, sizeof(text), "device=none rank=%s", tw_launcher_find_place(env).rank ?: "none");
    if (tw_launch_wants_stats(env))
        tw_notice_write_line(text);
}
