/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls that start MPI. */
#include "stub/contact.h"
#include "stub/idle.h"
#include "stub/launch.h"
#include "stub/mpi_calls.h"
#include "stub/mpich.h"
#include "stub/ompi.h"
#include "stub/verdict.h"

#include <linux/membarrier.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum start {
    START_WORLD,
    START_SESSION,
};

typedef int start_fn(void *, void *, void *, void *);

/*
 * The software NIC registers for this fence when it opens. By then MPI has started threads, and the
 * kernel takes milliseconds over it.
 */
static void register_fence_early(void)
{
    if (!tw_launch_has_no_device(environ))
        syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0);
}

static void prepare(enum start kind)
{
    register_fence_early();
    tw_launch_check_later_settings();
    tw_contact_require();
    if (!tw_ompi_is_loaded())
        return;
    if (kind == START_SESSION) {
        tw_verdict_set_cause("the program starts from an MPI-4 session, which needs pml ob1");
        tw_ompi_stand_aside();
    } else if (tw_ompi_tolerates_faults()) {
        tw_verdict_set_cause("Open MPI's fault tolerance is on, which needs pml ob1");
        tw_ompi_stand_aside();
    } else {
        tw_ompi_prefer_tagwire();
    }
}

static int start_mpi(start_fn *next, const char *name, enum start kind, void *a, void *b, void *c,
                     void *d)
{
    if (!next)
        return tw_next_refuse(name);
    if (getenv(TW_VIA) && tw_verdict_expect())
        prepare(kind);
    if (getenv(TW_VIA))
        tw_mpich_before_start();

    const int result = next(a, b, c, d);

    tw_mpich_after_start();
    if (result == 0 && kind == START_WORLD && getenv(TW_VIA)) {
        tw_ompi_protect_requests();
        tw_ompi_protect_finalize();
        tw_ompi_share_cores();
        tw_ompi_supply_revoke();
        tw_idle_watch();
    }

    /* MPICH opens a session's transports only for its first communicator; see mpi_groups.c. */
    if (result == 0 && (kind == START_WORLD || tw_ompi_is_loaded()))
        tw_verdict_give();
    return result;
}

/* None takes more than four arguments, and each ignores the registers that it does not take. */
#define STARTS_MPI(name, kind)                                                                     \
    TW_MPI_INTERPOSE(name, start_mpi, (void *a, void *b, void *c, void *d),                        \
                     (__func__, kind, a, b, c, d))

STARTS_MPI(Init, START_WORLD)
STARTS_MPI(Init_thread, START_WORLD)
STARTS_MPI(Session_init, START_SESSION)
