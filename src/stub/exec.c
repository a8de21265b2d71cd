/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The calls that start a program. A rank that is about to lose the stub cannot say so afterwards,
 * so the launcher or wrapper that starts it does. Much of this runs between fork and exec.
 */
#include "stub/launch.h"
#include "stub/launcher.h"
#include "stub/next.h"
#include "stub/notice.h"
#include "stub/ompi.h"
#include "stub/program.h"

#include <spawn.h>
#include <string.h>
#include <unistd.h>

struct start {
    const char *name;
    char *const *argv;
    bool searches;

    /* The rest is for posix_spawn and posix_spawnp. */
    bool spawns;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static struct {
    __typeof__(execve) *execve;
    __typeof__(execvpe) *execvpe;
    __typeof__(posix_spawn) *spawn;
    __typeof__(posix_spawnp) *spawnp;
} next;

/*
 * dlsym is not safe after a fork, so this is a constructor. Another library's constructor may start
 * a program before it has run, so each start calls it too.
 */
__attribute__((constructor)) static void find_next(void)
{
    if (next.spawnp)
        return;
    next.execve = TW_NEXT(execve);
    next.execvpe = TW_NEXT(execvpe);
    next.spawn = TW_NEXT(posix_spawn);
    next.spawnp = TW_NEXT(posix_spawnp);
}

static int call_next(const struct start *start, char *const *env)
{
    if (start->spawns)
        return (start->searches ? next.spawnp : next.spawn)(
            start->child, start->name, start->actions, start->attributes, start->argv, env);
    return (start->searches ? next.execvpe : next.execve)(start->name, start->argv, env);
}

/*
 * UCX's own shared memory fails between privileged processes. So they start without the variables
 * that steer Open MPI to pml ucx.
 */
static int call_next_without_steering(const struct start *start, char *const *env)
{
    size_t count = 0;

    while (env[count])
        count++;

    char *plain[count + 1];

    for (count = 0; *env; env++) {
        if (!tw_ompi_is_steering(*env))
            plain[count++] = *env;
    }
    plain[count] = NULL;
    return call_next(start, plain);
}

/*
 * Tells the rank's program from a wrapper's helpers, such as mkdir. A launcher makes each rank
 * the leader of a process group; a wrapper's child counts if its command names an MPI program.
 */
static bool starts_rank(const struct start *start, const char *path)
{
    if ((!start->spawns && getpgrp() == getpid()) || tw_program_uses_mpi(path))
        return true;
    for (char *const *word = start->argv; word && *word; word++) {
        if (tw_program_uses_mpi(*word))
            return true;
    }
    return false;
}

/* The `tagwire` command preloads the stub again, and Open MPI loads the MTL without the stub. */
static bool needs_stub(const char *path, char *const *env)
{
    return strcmp(basename(path), "tagwire") != 0 &&
           !(tw_launch_is_via_mtl(env) && tw_launch_get(env, "OMPI_COMM_WORLD_RANK"));
}

static int start_program(const struct start *start, char *const *env)
{
    const bool keeps_stub = strstr(tw_launch_get(env, "LD_PRELOAD") ?: "", TW_STUB_NAME) != NULL;
    const bool is_rank = tw_launcher_started(env);
    char path[PATH_MAX];

    find_next();
    if (!tw_launch_get(env, TW_VIA) || (keeps_stub && !is_rank) ||
        !tw_program_find(start->name, start->searches, path) || !needs_stub(path, env))
        return call_next(start, env);

    if (is_rank && tw_program_is_privileged(path) && starts_rank(start, path)) {
        tw_notice_without(env, path, " is setuid or setgid, or has capabilities, ",
                          "so LD_PRELOAD is ignored");
        return call_next_without_steering(start, env);
    }
    if (!keeps_stub && (is_rank ? starts_rank(start, path) : tw_program_is_hydra(path)))
        tw_notice_without(env, "LD_PRELOAD was replaced before ", path, "; add to it instead");
    return call_next(start, env);
}

TW_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return start_program(&(struct start){.name = path, .argv = argv}, envp);
}

TW_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return start_program(&(struct start){.name = file, .argv = argv, .searches = true}, envp);
}

TW_EXPORT int execv(const char *path, char *const argv[])
{
    return start_program(&(struct start){.name = path, .argv = argv}, environ);
}

TW_EXPORT int execvp(const char *file, char *const argv[])
{
    return start_program(&(struct start){.name = file, .argv = argv, .searches = true}, environ);
}

TW_EXPORT int posix_spawn(pid_t *pid, const char *path,
                          const posix_spawn_file_actions_t *file_actions,
                          const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return start_program(&(struct start){path, argv, false, true, pid, file_actions, attrp}, envp);
}

TW_EXPORT int posix_spawnp(pid_t *pid, const char *file,
                           const posix_spawn_file_actions_t *file_actions,
                           const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return start_program(&(struct start){file, argv, true, true, pid, file_actions, attrp}, envp);
}
