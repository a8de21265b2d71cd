/* SPDX-License-Identifier: BSD-3-Clause */
/* The copies of keys in a port's inbox grant what their originals do, and no more. */

#include "softnic/dma.h"
#include "test/harness/node.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MANY 100

static struct node source, reader;
static struct tw_endpoint endpoint;
static unsigned cross_reads;

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    cross_reads++;
    return syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

static int set_up(TW_UNUSED void **state)
{
    node_open(&source, NULL, true);
    node_open(&reader, NULL, true);
    node_connect(&reader, &endpoint, source.address);
    return 0;
}

static int tear_down(TW_UNUSED void **state)
{
    node_close(&reader);
    node_close(&source);
    return 0;
}

static uint32_t register_readable(void *start, size_t length)
{
    struct tw_error error;
    const uint32_t key = sn_memory_register(node_nic(&source)->port.memory, 1, (uintptr_t)start,
                                            length, IBV_ACCESS_REMOTE_READ, &error);

    assert_works(!key, error);
    return key;
}

static enum sn_status check(const void *start, size_t length, uint32_t key, unsigned access)
{
    struct sn_peer *peer = node_nic(&reader)->port.links->peer;

    assert_true(sn_dma_is_direct(peer));
    return sn_dma_check(peer, &(struct sn_remote){(uintptr_t)start, length, key, 1}, access);
}

TEST(a_copy_of_a_key_spares_a_system_call_and_grants_no_more)
{
    static uint8_t bytes[1 << 15];
    const unsigned read = IBV_ACCESS_REMOTE_READ;

    const uint32_t key = register_readable(bytes, sizeof(bytes));

    cross_reads = 0;
    for (int i = 0; i < MANY; i++)
        assert_int_equal(check(bytes, sizeof(bytes), key, read), SN_OK);
    assert_in_range(cross_reads, 1, MANY / 2);

    assert_int_equal(check(bytes + 1, sizeof(bytes), key, read), SN_REMOTE_ACCESS);
    assert_int_equal(check(bytes, 1, key + 1, read), SN_REMOTE_ACCESS);
    assert_int_equal(check(bytes, 1, key, IBV_ACCESS_REMOTE_WRITE), SN_REMOTE_ACCESS);
    sn_memory_deregister(node_nic(&source)->port.memory, key);
    assert_int_equal(check(bytes, 1, key, read), SN_REMOTE_ACCESS);
}

TEST(keys_outnumber_their_copies)
{
    static uint8_t bytes[1 << 15];
    uint32_t keys[3 * SN_KEY_COPIES];

    for (size_t i = 0; i < TW_COUNT(keys); i++)
        keys[i] = register_readable(bytes, sizeof(bytes));
    for (size_t i = 0; i < TW_COUNT(keys); i += 3)
        sn_memory_deregister(node_nic(&source)->port.memory, keys[i]);
    for (size_t i = 0; i < TW_COUNT(keys); i++)
        assert_int_equal(check(bytes, 1, keys[i], IBV_ACCESS_REMOTE_READ),
                         i % 3 ? SN_OK : SN_REMOTE_ACCESS);
}

TEST(a_forked_child_leaves_the_copies_alone)
{
    static uint8_t bytes[1 << 15];
    int status = -1;

    const uint32_t key = register_readable(bytes, sizeof(bytes));
    const pid_t child = fork();

    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        sn_memory_deregister(node_nic(&source)->port.memory, key);
        _exit(0);
    }
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_copy_of_a_key_spares_a_system_call_and_grants_no_more),
        CASE(keys_outnumber_their_copies),
        CASE(a_forked_child_leaves_the_copies_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
