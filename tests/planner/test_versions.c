/* What nccl.version gates, and the constants that changed. */
#include "tests/planner/comm.h"

#define H100 "node.preset=dgx-h100"
#define B200 "node.preset=dgx-b200"
#define SHARP H100 " fabric.nodes=2 fabric.sharp=true NCCL_COLLNET_ENABLE=1"
#define LONE "node.gpu=h100-sxm node.gpus=1 nic.count=1 fabric.nodes=8"

enum { OLDEST = 18, NEWEST = 30 };

static Comm *at_version(const char *keys, int minor)
{
    return comm_new("%s nccl.version=2.%d", keys, minor);
}

static void test_algorithms_arrive(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *keys;
        RondoCollective collective;
        RondoAlgo algo;
        int since;
    } cases[] = {
        { H100, RONDO_ALLREDUCE, RONDO_NVLS, 18 },
        { H100, RONDO_ALLGATHER, RONDO_NVLS, 19 },
        { H100 " fabric.nodes=2", RONDO_ALLREDUCE, RONDO_NVLS_TREE, 18 },
        { SHARP, RONDO_ALLREDUCE, RONDO_COLLNET_CHAIN, 18 },
        { SHARP, RONDO_REDUCESCATTER, RONDO_COLLNET_DIRECT, 20 },
        { SHARP, RONDO_ALLGATHER, RONDO_NVLS, 27 },
        { LONE, RONDO_ALLGATHER, RONDO_PAT, 23 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (int minor = OLDEST; minor <= NEWEST; minor++) {
            g_autoptr(Comm) comm = at_version(cases[i].keys, minor);
            RondoCall call = comm_call(comm, cases[i].collective, MIB);
            assert_close(rondo_planner_offers(comm->planner, &call, cases[i].algo),
                         minor >= cases[i].since, 0, "%s on %s", rondo_algo_names[cases[i].algo],
                         comm->keys);
        }
    }
}

static void test_costs_change(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *keys;
        int minor;
        RondoAlgo algo;
        RondoProto proto;
        double us, gbs;
    } cases[] = {
        { H100, 18, RONDO_TREE, RONDO_SIMPLE, 14 * 4, 165.6 },
        { H100, 22, RONDO_TREE, RONDO_SIMPLE, 14 * 28, 165.6 },
        { H100, 23, RONDO_TREE, RONDO_SIMPLE, 8.4 + 14 * 4, 165.6 },
        { H100, 20, RONDO_RING, RONDO_LL, 15, 87.7 * 8 / 14 },
        { H100, 21, RONDO_RING, RONDO_LL, 15, 141.0 * 8 / 14 },
        { H100, 20, RONDO_NVLS, RONDO_SIMPLE, 23, 8 * 40 * 5.0 / 6 },
        { H100, 27, RONDO_NVLS, RONDO_SIMPLE, 25, 8 * 40 * 5.0 / 6 },
        { H100 " fabric.nodes=2", 22, RONDO_RING, RONDO_SIMPLE, 8.4 + 26 * 3.4 + 4 * 14, 204.8 },
        { H100 " fabric.nodes=4", 27, RONDO_NVLS_TREE, RONDO_SIMPLE, 25 + 4 * 14,
          8 * 24 * 5.0 / 6 },
        { B200 " fabric.nodes=2", 28, RONDO_RING, RONDO_LL128, 75.2, 8 * 34.6 * 16 / 30 },
        { B200 " fabric.nodes=2", 29, RONDO_RING, RONDO_LL128, 75.2, 8 * 40.0 * 16 / 30 },
        { B200 " fabric.nodes=4", 29, RONDO_NVLS_TREE, RONDO_SIMPLE, 108.6, 8 * 43.8 * 32 / 62 },
        { B200 " fabric.nodes=4", 30, RONDO_NVLS_TREE, RONDO_SIMPLE, 108.6, 8 * 48.0 * 32 / 62 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = at_version(cases[i].keys, cases[i].minor);
        RondoCost cost = comm->planner->costs[RONDO_ALLREDUCE][cases[i].algo][cases[i].proto];
        assert_close(cost.latency_us, cases[i].us, 1e-4, "latency in case %zu", i);
        assert_close(cost.gbs, cases[i].gbs, 1e-4, "bandwidth in case %zu", i);
    }
}

static void test_channel_counts_change(void **state G_GNUC_UNUSED)
{
    for (int minor = OLDEST; minor <= NEWEST; minor++) {
        g_autoptr(Comm) many = at_version(H100 " NCCL_MIN_NCHANNELS=64", minor);
        assert_int_equal(many->plan->channels, minor >= 25 ? 64 : 32);
        g_autoptr(Comm) few = at_version(H100 " NCCL_MAX_NCHANNELS=4", minor);
        assert_int_equal(few->plan->channels, minor >= 20 && minor <= 27 ? 16 : 4);
        g_autoptr(Comm) blackwell = at_version(B200, minor);
        assert_int_equal(blackwell->plan->nvls_channels, minor >= 27 ? 24 : 32);
        g_autoptr(Comm) odd = at_version(H100 " fabric.nodes=3", minor);
        assert_int_equal(odd->plan->swap_rings, minor >= 21);
    }
}

static void test_only_old_versions_fall_back_to_ring(void **state G_GNUC_UNUSED)
{
    for (int minor = OLDEST; minor <= NEWEST; minor++) {
        g_autoptr(Comm) comm = at_version(H100 " NCCL_ALGO=Tree", minor);
        RondoCall call = comm_call(comm, RONDO_ALLGATHER, MIB);
        RondoRequest request;
        g_autoptr(GError) error = NULL;
        assert_int_equal(rondo_planner_choose(comm->planner, &call, UNFORCED, &request, &error),
                         minor < 24);
        if (minor < 24)
            assert_int_equal(request.algo, RONDO_RING);
        else
            assert_refused(error, "ncclInvalidUsage", "2.%d", minor);
    }
}

static void test_every_version_picks_what_it_offers(void **state G_GNUC_UNUSED)
{
    static const char *const machines[] = { H100, B200 " fabric.nodes=3", SHARP, LONE,
                                            "node.preset=dgx-a100 fabric.nodes=2" };
    for (gsize i = 0; i < G_N_ELEMENTS(machines); i++) {
        for (int minor = OLDEST; minor <= NEWEST; minor++) {
            g_autoptr(Comm) comm = at_version(machines[i], minor);
            for (RondoCollective collective = 0; collective < RONDO_CUSTOM; collective++) {
                for (gint64 bytes = KIB; bytes <= 16 * GIB; bytes *= 8) {
                    RondoRequest request = comm_choose(comm, collective, bytes);
                    assert_true(rondo_planner_offers(comm->planner, &request.call, request.algo));
                    assert_in_range(request.channels, 1, request.most_channels);
                }
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_algorithms_arrive),
        cmocka_unit_test(test_costs_change),
        cmocka_unit_test(test_channel_counts_change),
        cmocka_unit_test(test_only_old_versions_fall_back_to_ring),
        cmocka_unit_test(test_every_version_picks_what_it_offers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
