/* NVLS and CollNet are sound on 2 to 33 ranks; one rank has no switch. */
#include "tests/schedule/proofs.h"

static void test_nvls_in_one_domain(void **state G_GNUC_UNUSED)
{
    for (int ranks = 2; ranks <= 33; ranks++) {
        g_autoptr(Comm) comm = comm_on("gb200-nvl72", "job.ranks=%d " SMALL_BUFFERS, ranks);
        assert_int_equal(assert_algo_sound(comm, RONDO_NVLS), ranks <= 32 ? 3 : 1);
    }
}

static void test_across_nodes(void **state G_GNUC_UNUSED)
{
    for (int ranks = 9; ranks <= 33; ranks++) {
        g_autoptr(Comm) comm =
            comm_on("dgx-h100", "job.ranks=%d fabric.sharp=true " SMALL_BUFFERS, ranks);
        /* A node with one GPU has no NVLS. Only allreduce takes uneven nodes. */
        gboolean nvls = ranks % 8 != 1;
        int collectives = ranks % 8 == 0 ? 3 : 1;
        assert_int_equal(assert_algo_sound(comm, RONDO_NVLS), nvls * collectives);
        assert_int_equal(assert_algo_sound(comm, RONDO_NVLS_TREE), nvls);
        assert_int_equal(assert_algo_sound(comm, RONDO_COLLNET_DIRECT), collectives);
        assert_int_equal(assert_algo_sound(comm, RONDO_COLLNET_CHAIN), 1);
    }
}

static void test_collnet_on_few_ranks(void **state G_GNUC_UNUSED)
{
    for (int ranks = 2; ranks <= 8; ranks++) {
        g_autoptr(Comm) comm =
            comm_on("dgx-h100",
                    "fabric.nodes=%d job.gpus_per_node=1 fabric.sharp=true " SMALL_BUFFERS, ranks);
        assert_int_equal(assert_algo_sound(comm, RONDO_COLLNET_DIRECT), 3);
        assert_int_equal(assert_algo_sound(comm, RONDO_COLLNET_CHAIN), 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nvls_in_one_domain),
        cmocka_unit_test(test_across_nodes),
        cmocka_unit_test(test_collnet_on_few_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
