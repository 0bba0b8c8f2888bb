/* The other algorithms that need no switch are sound on 1 to 33 ranks. */
#include "tests/schedule/proofs.h"

static void test_pat(void **state G_GNUC_UNUSED)
{
    assert_sound_at_each_rank_count(RONDO_PAT, 2);
}

static void test_direct(void **state G_GNUC_UNUSED)
{
    assert_sound_at_each_rank_count(RONDO_DIRECT, 5);
}

static void test_pairwise(void **state G_GNUC_UNUSED)
{
    assert_sound_at_each_rank_count(RONDO_PAIRWISE, 4);
}

static void test_hierarchical(void **state G_GNUC_UNUSED)
{
    assert_sound_at_each_rank_count(RONDO_HIERARCHICAL, 1);
}

static void test_central(void **state G_GNUC_UNUSED)
{
    assert_sound_at_each_rank_count(RONDO_CENTRAL, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pat),      cmocka_unit_test(test_direct),
        cmocka_unit_test(test_pairwise), cmocka_unit_test(test_hierarchical),
        cmocka_unit_test(test_central),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
