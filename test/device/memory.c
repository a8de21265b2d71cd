/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory registration on the first verbs port. */

#include "device/verbs.h"
#include "test/harness/unit.h"

#include <sys/mman.h>

#define SIZE       ((size_t)1 << 20)
#define READABLE   (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ)
#define ALL_RIGHTS (READABLE | IBV_ACCESS_REMOTE_WRITE)

static struct tw_device *device;

static int open_device(void **state TW_UNUSED)
{
    struct tw_error error;

    device = tw_verbs_driver.open("mlx5_0:1", &(struct tw_device_settings){0}, &error);
    if (!device)
        print_error("%s\n", error.text);
    return !device;
}

static int close_device(void **state TW_UNUSED)
{
    device->ops->close(device);
    return 0;
}

static char *map(void *at)
{
    void *memory = mmap(at, SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);

    assert_ptr_not_equal(memory, MAP_FAILED);
    return memory;
}

/* The key of a registration that is given back at once. */
static uint32_t key_for(void *address, size_t length, unsigned access)
{
    struct tw_mr *mr = must_register(device, address, length, access);
    const uint32_t key = mr->rkey;

    device->ops->deregister_memory(device, mr);
    return key;
}

static void a_buffer_is_pinned_once(void **state TW_UNUSED)
{
    char *memory = map(NULL);
    const unsigned rights[] = {IBV_ACCESS_LOCAL_WRITE, READABLE, ALL_RIGHTS};

    for (size_t i = 0; i < TW_COUNT(rights); i++) {
        const uint32_t whole = key_for(memory, SIZE, rights[i]);

        assert_int_equal(key_for(memory + 100, 5000, rights[i]), whole);
    }
    munmap(memory, SIZE);
}

static void new_pages_at_an_old_address_get_a_new_key(void **state TW_UNUSED)
{
    char *memory = map(NULL);
    const uint32_t first = key_for(memory, SIZE, ALL_RIGHTS);

    munmap(memory, SIZE);
    map(memory);

    const uint32_t second = key_for(memory, SIZE, ALL_RIGHTS);

    assert_int_not_equal(second, first);
    madvise(memory, SIZE, MADV_DONTNEED);
    assert_int_not_equal(key_for(memory, SIZE, ALL_RIGHTS), second);
    munmap(memory, SIZE);
}

static void lesser_rights_never_share_a_key(void **state TW_UNUSED)
{
    char *memory = map(NULL);
    struct tw_mr *writable = must_register(device, memory, SIZE, ALL_RIGHTS);

    assert_int_not_equal(key_for(memory, SIZE, IBV_ACCESS_REMOTE_READ), writable->rkey);
    assert_int_not_equal(key_for(memory, SIZE, READABLE), writable->rkey);
    assert_int_not_equal(key_for(memory, SIZE, IBV_ACCESS_LOCAL_WRITE), writable->rkey);
    device->ops->deregister_memory(device, writable);
    munmap(memory, SIZE);
}

static void overlapping_ranges_merge(void **state TW_UNUSED)
{
    char *memory = map(NULL);
    struct tw_mr *front = must_register(device, memory, SIZE / 2, ALL_RIGHTS);
    const uint32_t merged = key_for(memory + SIZE / 4, SIZE / 2, ALL_RIGHTS);

    assert_int_not_equal(merged, front->rkey);
    assert_int_equal(key_for(memory, 100, ALL_RIGHTS), merged);
    device->ops->deregister_memory(device, front);
    munmap(memory, SIZE);
}

static void an_empty_range_is_accepted(void **state TW_UNUSED)
{
    device->ops->deregister_memory(device, must_register(device, NULL, 0, ALL_RIGHTS));
}

static void an_unmapped_range_is_refused_until_it_is_mapped(void **state TW_UNUSED)
{
    char *memory = map(NULL);
    struct tw_error error;

    munmap(memory, SIZE);
    assert_null(device->ops->register_memory(device, memory, SIZE, ALL_RIGHTS, &error));
    assert_int_equal(error.code, EFAULT);
    map(memory);
    key_for(memory, SIZE, ALL_RIGHTS);
    munmap(memory, SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_is_pinned_once),
        cmocka_unit_test(new_pages_at_an_old_address_get_a_new_key),
        cmocka_unit_test(lesser_rights_never_share_a_key),
        cmocka_unit_test(overlapping_ranges_merge),
        cmocka_unit_test(an_empty_range_is_accepted),
        cmocka_unit_test(an_unmapped_range_is_refused_until_it_is_mapped),
    };

    return cmocka_run_group_tests(tests, open_device, close_device);
}
