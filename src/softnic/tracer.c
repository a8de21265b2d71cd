/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the job's launcher among this process's ancestors, and names it to Yama. */

#include "softnic/tracer.h"

#include "base/compiler.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MOST_WRAPPERS 32

/*
 * The programs that start a job's ranks on one host. Only a name tells them from a wrapper script,
 * which would admit too few, and from a login shell, which would admit too many.
 */
static const char *const launchers[] = {
    "mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.openmpi", "orterun",
    "orted",  "prterun", "prted",          "hydra_pmi_proxy", "slurmstepd",
};

static bool is_launcher(const char *name)
{
    for (size_t i = 0; i < TW_COUNT(launchers); i++)
        if (strcmp(name, launchers[i]) == 0)
            return true;
    return false;
}

/* PID itself if it is a launcher; otherwise its parent, or 0 if that is hidden. */
static pid_t climb(pid_t pid)
{
    char text[128];

    snprintf(text, sizeof(text), "/proc/%d/stat", pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
    fclose(file);

    /* "PID (NAME) S PARENT ...", where the name may hold brackets too. */
    const char *name = strchr(text, '(');
    char *end = strrchr(text, ')');
    if (!name || !end || strlen(end) < strlen(") S 1"))
        return 0;
    *end = '\0';
    return is_launcher(name + 1) ? pid : (pid_t)strtol(end + strlen(") S "), NULL, 10);
}

void sn_tracer_admit(pid_t root)
{
    prctl(PR_SET_PTRACER, (unsigned long)root, 0UL, 0UL, 0UL); /* fails without Yama: no matter */
}

void sn_tracer_admit_job(void)
{
    pid_t pid = getppid();

    for (int wrappers = 0; pid > 0 && wrappers <= MOST_WRAPPERS; wrappers++) {
        const pid_t next = climb(pid);

        if (next == pid) {
            sn_tracer_admit(pid);
            return;
        }
        pid = next;
    }
}
