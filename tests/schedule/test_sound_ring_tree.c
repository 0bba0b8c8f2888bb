/* Rings and trees are sound on 1 to 33 ranks. */
#include "tests/schedule/proofs.h"

static void test_ring(void **state G_GNUC_UNUSED)
{
    assert_sound_at_each_rank_count(RONDO_RING, 6);
}

static void test_tree(void **state G_GNUC_UNUSED)
{
    assert_sound_at_each_rank_count(RONDO_TREE, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ring),
        cmocka_unit_test(test_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
