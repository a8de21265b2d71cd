/* SPDX-License-Identifier: BSD-3-Clause */
/* What an allocation takes from its host, and gives back. */

#include "softnic/allocation.h"
#include "test/harness/node.h"

#include <stdlib.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LENGTH = 1 << 16,
    ID_LIMIT = 4096,
};

static struct sn_memory memory;
static int ids_of_others, ids_taken;

int shmget(key_t key, size_t size, int shmflg)
{
    ids_taken++;
    return (int)syscall(SYS_shmget, key, size, shmflg);
}

int shmctl(int shmid, int cmd, struct shmid_ds *buf)
{
    const int result = (int)syscall(SYS_shmctl, shmid, cmd, buf);

    if (cmd == IPC_INFO)
        ((struct shminfo *)buf)->shmmni = ID_LIMIT;
    if (cmd == SHM_INFO)
        ((struct shm_info *)buf)->used_ids = ids_of_others + ids_taken;
    return result;
}

static uint32_t allocate(void)
{
    struct tw_error error;
    void *address;
    const uint32_t key = sn_allocation_create(&memory, 1, LENGTH, 0, &address, &error);

    assert_works(key == 0, error);
    memset(address, 1, LENGTH);
    return key;
}

/* Returns how many ids it took to make more allocations than can be listed. */
static int count_ids(int of_others)
{
    uint32_t keys[SN_EXPORTS + 8];

    ids_of_others = of_others;
    ids_taken = 0;
    for (size_t i = 0; i < TW_COUNT(keys); i++)
        keys[i] = allocate();
    for (size_t i = 0; i < TW_COUNT(keys); i++)
        sn_allocation_destroy(&memory, keys[i]);
    return ids_taken;
}

TEST(only_one_that_peers_can_find_takes_an_id)
{
    assert_int_equal(count_ids(0), SN_EXPORTS);
}

TEST(half_of_the_ids_are_left_to_others)
{
    assert_int_equal(count_ids(ID_LIMIT / 2 - 3), 3);
}

TEST(its_pages_go_even_while_a_peer_has_it_mapped)
{
    if (getenv("QEMU_LD_PREFIX")) {
        print_message("QEMU ignores MADV_REMOVE\n");
        skip();
    }
    ids_of_others = 0;

    const uint32_t key = allocate();
    const int id = sn_exports_find(&memory.exposure->exports, key)->shared_id;
    const volatile uint8_t *peers_view = shmat(id, NULL, 0);

    assert_int_equal(peers_view[LENGTH - 1], 1);
    sn_allocation_destroy(&memory, key);
    assert_int_equal(peers_view[LENGTH - 1], 0);
    shmdt((const void *)peers_view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_one_that_peers_can_find_takes_an_id),
        cmocka_unit_test(half_of_the_ids_are_left_to_others),
        cmocka_unit_test(its_pages_go_even_while_a_peer_has_it_mapped),
    };
    struct tw_error error;

    return sn_memory_init(&memory, &error) || cmocka_run_group_tests(tests, NULL, NULL);
}
