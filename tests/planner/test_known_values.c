/* Figures from NCCL 2.28.9's own routines, on the presets. These need no reference data. */
#include "tests/planner/comm.h"

#define H100 "node.preset=dgx-h100 "
#define A100 "node.preset=dgx-a100 "
#define B200 "node.preset=dgx-b200 "
#define LONE_H100 "node.gpu=h100-sxm node.gpus=1 nic.count=1 nic.gbps=400 nic.attach=switch "

static void test_search_results(void **state G_GNUC_UNUSED)
{
    /* Ring, tree and NVLS as channels x intra/inter; then the communicator's channels. */
    static const char *const cases[][2] = {
        { A100, "12x20/20 12x20/20 - 24" },
        { A100 "fabric.nodes=2", "8x24/24 8x30/24 - 16" },
        { H100, "12x30/30 12x30/30 8x40/60 24" },
        { H100 "job.gpus_per_node=4", "12x30/30 12x30/30 4x60/60 24" },
        { H100 "fabric.nodes=2", "8x48/48 8x48/48 8x40/48 16" },
        { H100 "fabric.nodes=2 NCCL_IB_HCA==mlx5_0,mlx5_2,mlx5_4,mlx5_6",
          "8x24/24 8x45/24 4x48/48 16" },
        { H100 "fabric.nodes=2 nic.count=1", "2x24/24 2x48/24 1x48/48 4" },
        { LONE_H100 "fabric.nodes=2", "2x24/24 2x48/24 - 4" },
        { B200, "16x45/45 16x40/40 8x80/90 32" },
        { B200 "fabric.nodes=2", "8x48/48 8x96/48 8x48/48 16" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = comm_new("%s", cases[i][0]);
        g_autoptr(GString) got = g_string_new(NULL);
        for (int kind = RONDO_GRAPH_RING; kind <= RONDO_GRAPH_NVLS; kind++) {
            const RondoShape *shape = &comm->planner->shapes[kind];
            if (shape->channels == 0)
                g_string_append(got, "- ");
            else
                g_string_append_printf(got, "%dx%g/%g ", shape->channels, shape->intra_gbs,
                                       shape->inter_gbs);
        }
        g_string_append_printf(got, "%d", comm->plan->channels);
        assert_string_equal(got->str, cases[i][1]);
    }
}

static void assert_cost(const Comm *comm, RondoCollective collective, RondoAlgo algo,
                        RondoProto proto, double latency_us, double gbs)
{
    RondoCost cost = comm->planner->costs[collective][algo][proto];
    assert_close(cost.latency_us, latency_us, 1e-3, "latency of %s %s on %s",
                 rondo_algo_names[algo], rondo_proto_names[proto], comm->keys);
    assert_close(cost.gbs, gbs, 2e-3, "bandwidth of %s %s on %s", rondo_algo_names[algo],
                 rondo_proto_names[proto], comm->keys);
}

static void test_allreduce_costs(void **state G_GNUC_UNUSED)
{
    /* Tree and then ring, each LL, LL128 and Simple; then NVLS or NVLS tree. */
    static const struct {
        const char *keys;
        double us[7], gbs[7];
    } cases[] = {
        { H100,
          { 15.2, 31.5, 64.4, 15, 40.6, 56, 25 },
          { 43.58, 128.8, 165.6, 80.57, 189.26, 205.71, 272 } },
        { H100 "fabric.nodes=2",
          { 25.2, 48.5, 92.4, 40, 75.2, 131.6, 66.8 },
          { 16.58, 124.78, 140.76, 20.8, 156.59, 204.8, 246.19 } },
        { H100 "fabric.nodes=4",
          { 35.2, 65.5, 120.4, 78.8, 144.4, 282.8, 108.6 },
          { 8.67, 98.6, 122.4, 10.53, 151.54, 198.19, 187.87 } },
        { H100 "fabric.nodes=16",
          { 55.2, 99.5, 176.4, 311.6, 559.6, 1190, 192.2 },
          { 8.67, 98.6, 122.4, 10.28, 147.96, 193.51, 183.43 } },
        { LONE_H100 "fabric.nodes=8",
          { 36.8, 65, 92.4, 76.6, 133, 204.4 },
          { 4.94, 17.6, 18.77, 11.66, 25.23, 27.43 } },
        { A100,
          { 15.2, 31.5, 64.4, 15, 40.6, 56 },
          { 29.05, 85.87, 110.4, 50.11, 126.17, 137.14 } },
        { A100 "fabric.nodes=4",
          { 35.2, 65.5, 120.4, 134.8, 150, 428.4 },
          { 9.5, 66.75, 71.2, 9.81, 82.58, 99.1 } },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = comm_new("%s", cases[i].keys);
        for (int c = 0; c < 6; c++)
            assert_cost(comm, RONDO_ALLREDUCE, (RondoAlgo)(c / 3), (RondoProto)(c % 3),
                        cases[i].us[c], cases[i].gbs[c]);
        assert_cost(comm, RONDO_ALLREDUCE, comm->plan->nodes == 1 ? RONDO_NVLS : RONDO_NVLS_TREE,
                    RONDO_SIMPLE, cases[i].us[6], cases[i].gbs[6]);
    }
}

static void test_other_costs(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) one = comm_new(H100);
    assert_cost(one, RONDO_ALLGATHER, RONDO_NVLS, RONDO_SIMPLE, 25, 208.25);
    assert_cost(one, RONDO_BROADCAST, RONDO_RING, RONDO_SIMPLE, 11.8, 360);
    g_autoptr(Comm) four = comm_new(H100 "fabric.nodes=4");
    assert_cost(four, RONDO_BROADCAST, RONDO_RING, RONDO_SIMPLE, 456.4, 384);
    g_autoptr(Comm) lone = comm_new(LONE_H100 "fabric.nodes=8");
    assert_cost(lone, RONDO_ALLGATHER, RONDO_PAT, RONDO_SIMPLE, 42.4, 36);
}

/* Each winner, after the log2 of the size from which it wins. */
static void assert_winners(const Comm *comm, RondoCollective collective, const char *want)
{
    g_autoptr(GString) got = g_string_new(NULL);
    RondoRequest last = { 0 };
    for (int power = 10; power <= 34; power++) {
        RondoRequest request = comm_choose(comm, collective, 1LL << power);
        if (power > 10 && request.algo == last.algo && request.proto == last.proto)
            continue;
        if (power > 10)
            g_string_append_printf(got, " %d:", power);
        g_string_append_printf(got, "%s/%s", rondo_algo_names[request.algo],
                               rondo_proto_names[request.proto]);
        last = request;
    }
    assert_string_equal(got->str, want);
}

static void test_winners(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        { H100, "ring/ll 21:nvls/simple", "ring/ll 23:ring/ll128 25:ring/simple" },
        { H100 "fabric.nodes=2", "tree/ll 18:tree/ll128 21:nvls-tree/simple",
          "ring/ll 20:ring/ll128 26:ring/simple" },
        { H100 "fabric.nodes=4", "tree/ll 18:tree/ll128 23:nvls-tree/simple 30:ring/simple",
          "ring/ll 20:ring/ll128 27:ring/simple" },
        { H100 "fabric.nodes=16", "tree/ll 18:tree/ll128 24:nvls-tree/simple 33:ring/simple",
          "ring/ll 22:ring/ll128 29:ring/simple" },
        { LONE_H100 "fabric.nodes=8", "tree/ll 17:tree/ll128 21:ring/ll128 26:ring/simple",
          "ring/ll 16:pat/simple 22:ring/ll128 25:ring/simple" },
        { A100, "ring/ll 22:ring/ll128 25:ring/simple", "ring/ll 22:ring/ll128 24:ring/simple" },
        { A100 "fabric.nodes=4", "tree/ll 18:tree/ll128 25:ring/ll128 28:ring/simple",
          "ring/ll 18:ring/ll128 28:ring/simple" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = comm_new("%s", cases[i][0]);
        assert_winners(comm, RONDO_ALLREDUCE, cases[i][1]);
        assert_winners(comm, RONDO_ALLGATHER, cases[i][2]);
    }
}

static void test_send_channels(void **state G_GNUC_UNUSED)
{
    static const struct {
        int nodes, channels, per_peer, step_kib;
    } cases[] = { { 1, 32, 32, 512 }, { 2, 16, 2, 128 }, { 4, 16, 2, 128 }, { 5, 16, 1, 128 } };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = comm_new(H100 "fabric.nodes=%d", cases[i].nodes);
        assert_int_equal(comm->plan->p2p_channels, cases[i].channels);
        assert_int_equal(comm->plan->p2p_channels_per_peer, cases[i].per_peer);
        assert_int_equal(comm->plan->p2p_chunk_bytes, cases[i].step_kib * KIB);
    }
}

static void test_crossed_rings_stay_on_their_rails(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_new(H100 "fabric.nodes=4");
    const RondoPlan *plan = comm->plan;
    for (int channel = 0; channel < plan->channels; channel++) {
        for (int node = 0; node < 4; node++) {
            int next = (node + 1) % 4;
            const gint16 *here =
                plan->layouts[node]->ring.port[rondo_plan_ring_order(plan, channel, node)];
            const gint16 *there =
                plan->layouts[next]->ring.port[rondo_plan_ring_order(plan, channel, next)];
            assert_int_equal(here[1], here[0] ^ 1);
            assert_int_equal(here[1], there[0]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_search_results),
        cmocka_unit_test(test_allreduce_costs),
        cmocka_unit_test(test_other_costs),
        cmocka_unit_test(test_winners),
        cmocka_unit_test(test_send_channels),
        cmocka_unit_test(test_crossed_rings_stay_on_their_rails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
