/* SPDX-License-Identifier: BSD-3-Clause */
/* The queue of unexpected messages against a plain list, while its depth swings. */

#include "tm/unexpected.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define STEPS     200000
#define SWING     5000 /* steps */
#define MAX_DEPTH 1500

struct mix {
    unsigned tags, masks;
};

static struct tw_unexpected queue;
static struct tw_unexpected_entry list[MAX_DEPTH];
static size_t depth;

static void search(uint64_t key, uint64_t mask, bool removes)
{
    struct tw_unexpected_entry *entry = tw_unexpected_find(&queue, key, mask);
    size_t i = 0;

    while (i < depth && (list[i].tag & mask) != key)
        i++;
    assert_int_equal(entry != NULL, i < depth);
    if (!entry)
        return;
    assert_memory_equal(entry, &list[i], sizeof(*entry));
    if (removes) {
        assert_ptr_equal(tw_unexpected_remove(&queue, entry), list[i].message);
        memmove(&list[i], &list[i + 1], (--depth - i) * sizeof(*list));
    }
}

static void it_matches_as_a_list_does(void **state)
{
    const struct mix *mix = *state;
    unsigned seed = 1;

    for (size_t step = 1; step <= STEPS; step++) {
        const int appends_in_ten = (const int[]){6, 4, 1}[step / SWING % 3];
        const uint64_t mask = ~(uint64_t)(rand_r(&seed) % mix->masks);
        const uint64_t tag = rand_r(&seed) % mix->tags;

        if (depth < MAX_DEPTH && rand_r(&seed) % 10 < appends_in_ten) {
            assert_true(tw_unexpected_reserve(&queue));
            tw_unexpected_append(&queue, tag, (void *)step, ~step);
            list[depth++] = (struct tw_unexpected_entry){tag, (void *)step, ~step};
        } else if (depth && rand_r(&seed) % 4) {
            search(list[rand_r(&seed) % depth].tag & mask, mask, true);
        } else {
            search(tag & mask, mask, false);
        }
        assert_int_equal(queue.count, depth);
    }
    /* The holes do not pile up. */
    assert_in_range(queue.capacity, queue.max_count, 4 * queue.max_count);
    while (depth)
        search(0, 0, true);
    tw_unexpected_destroy(&queue);
    queue = (struct tw_unexpected){0};
}

int main(void)
{
    static struct mix few_tags = {5, 2}, many_tags = {100000, 4};
    static struct mix more_masks_than_views = {300, 2 * TW_UNEXPECTED_VIEWS};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(it_matches_as_a_list_does, &few_tags),
        cmocka_unit_test_prestate(it_matches_as_a_list_does, &many_tags),
        cmocka_unit_test_prestate(it_matches_as_a_list_does, &more_masks_than_views),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
