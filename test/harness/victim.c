/* SPDX-License-Identifier: BSD-3-Clause */
/* A child process with a node of its own, which stops or dies at a chosen point of a step. */

#include "test/harness/victim.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct victim_shared {
    atomic_bool ready;
    uint8_t address[TW_PORT_ADDRESS_MAX];
};

static int own_fate;
static void *tripwire_page;
static bool trips_on_cross_write;
static bool is_refused;

static void on_tripwire(TW_UNUSED int signal)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler): the fault is synchronous */
    if (mprotect(tripwire_page, getpagesize(), PROT_READ | PROT_WRITE) != 0)
        abort();
    raise(own_fate);
}

void victim_trip_on_page(void *address)
{
    tripwire_page = address;
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_handler = on_tripwire, .sa_flags = (int)SA_RESETHAND}, NULL);
    assert_int_equal(mprotect(address, getpagesize(), PROT_NONE), 0);
}

void victim_trip_on_cross_write(void)
{
    trips_on_cross_write = true;
}

bool victim_has_tripped(void)
{
    return !trips_on_cross_write;
}

void victim_refuse_cross_writes(void)
{
    is_refused = true;
}

/* Stands in for the C library's, for the software NIC linked into this program. */
ssize_t process_vm_writev(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                          const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    if (trips_on_cross_write) {
        trips_on_cross_write = false;
        raise(own_fate);
    }
    if (is_refused) {
        errno = EPERM;
        return -1;
    }
    return syscall(SYS_process_vm_writev, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

static void run_child(const struct victim *victim, const struct node *parent, victim_script *script)
{
    static struct node node;
    static struct tw_endpoint endpoint;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    own_fate = victim->fate.signal;
    node_open(&node, NULL, victim->fate.cross_memory);
    node_connect(&node, &endpoint, parent->address);
    memcpy(victim->shared->address, node.address, sizeof(node.address));
    atomic_store(&victim->shared->ready, true);
    script(&node, &endpoint);
    for (const uint64_t deadline = tw_now() + 3 * NODE_PATIENCE; tw_now() < deadline;)
        node_progress(&node);
    _exit(EXIT_FAILURE);
}

const void *victim_start(struct victim *victim, struct fate fate, const struct node *parent,
                         victim_script *script)
{
    prctl(PR_SET_PTRACER, getpid()); /* under Yama, lets the child reach this process */
    victim->fate = fate;
    victim->shared = mmap(NULL, sizeof(*victim->shared), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(victim->shared, MAP_FAILED);
    victim->pid = fork();
    assert_int_not_equal(victim->pid, -1);
    if (victim->pid == 0)
        run_child(victim, parent, script);
    repeat_until(atomic_load(&victim->shared->ready), usleep(100));
    return victim->shared->address;
}

/* It leaves a dead child a zombie, as a launcher may. */
bool victim_is_down(struct victim *victim)
{
    siginfo_t info = {0};

    assert_int_equal(waitid(P_PID, victim->pid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT), 0);
    if (info.si_pid != 0)
        assert_int_equal(info.si_status, victim->fate.signal);
    return info.si_pid != 0;
}

void victim_continue(const struct victim *victim)
{
    assert_int_equal(kill(victim->pid, SIGCONT), 0);
}

void victim_end(struct victim *victim)
{
    kill(victim->pid, SIGKILL);
    waitpid(victim->pid, NULL, 0);
    munmap(victim->shared, sizeof(*victim->shared));
}
