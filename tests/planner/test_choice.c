/* How NCCL's variables, the call and the user steer the choice. */
#include "tests/planner/comm.h"

static void test_variables(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *keys;
        RondoCollective collective;
        gint64 bytes;
        const char *want;
    } cases[] = {
        { "", RONDO_ALLREDUCE, GIB, "nvls simple 16" },
        { "NCCL_NVLS_ENABLE=0", RONDO_ALLREDUCE, GIB, "ring simple 24" },
        { "NCCL_NVLS_NCHANNELS=8", RONDO_ALLREDUCE, GIB, "nvls simple 8" },
        { "NCCL_ALGO=^NVLS", RONDO_ALLREDUCE, GIB, "ring simple 24" },
        { "NCCL_ALGO=Tree", RONDO_ALLREDUCE, GIB, "tree simple 24" },
        { "NCCL_ALGO=tree,ring;allgather:^ring", RONDO_ALLGATHER, KIB, "nvls simple 16" },
        { "NCCL_ALGO=tree,ring;allgather:^ring", RONDO_ALLREDUCE, GIB, "ring simple 24" },
        { "NCCL_ALGO=Tree", RONDO_ALLTOALL, GIB, "direct - 32" },
        { "NCCL_PROTO=LL", RONDO_ALLREDUCE, GIB, "ring ll 24" },
        { "NCCL_PROTO=Simple", RONDO_BROADCAST, KIB, "ring simple 1" },
        { "NCCL_PROTO=^Simple", RONDO_ALLREDUCE, GIB, "ring ll128 24" },
        { "NCCL_MAX_NCHANNELS=5", RONDO_BROADCAST, GIB, "ring simple 5" },
        { "NCCL_MIN_NCHANNELS=40", RONDO_BROADCAST, GIB, "ring simple 40" },
        { "NCCL_MAX_NCHANNELS=2 NCCL_MIN_NCHANNELS=6", RONDO_BROADCAST, GIB, "ring simple 6" },
        { "NCCL_MAX_CTAS=4", RONDO_ALLREDUCE, GIB, "nvls simple 4" },
        { "NCCL_MIN_CTAS=28", RONDO_BROADCAST, GIB, "ring simple 28" },
        { "NCCL_MAX_P2P_NCHANNELS=3", RONDO_SENDRECV, GIB, "direct - 4" },
        { "", RONDO_ALLREDUCE, 64 * KIB, "ring ll 2" },
        { "NCCL_NTHREADS=128", RONDO_ALLREDUCE, 64 * KIB, "ring ll 8" },
        { "NCCL_PROTO=LL128", RONDO_BROADCAST, 20 * KIB, "ring ll128 4" },
        { "NCCL_PROTO=LL128 NCCL_LL128_NTHREADS=320", RONDO_BROADCAST, 20 * KIB, "ring ll128 8" },
        { "NCCL_PAT_ENABLE=1 NCCL_ALGO=PAT", RONDO_ALLGATHER, MIB, "pat simple 24" },
        { "fabric.nodes=2 fabric.sharp=true", RONDO_ALLREDUCE, GIB, "nvls-tree simple 16" },
        { "fabric.nodes=4 fabric.sharp=true NCCL_COLLNET_ENABLE=1", RONDO_ALLREDUCE, 64 * MIB,
          "nvls simple 16" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = comm_on("dgx-h100", "%s", cases[i].keys);
        RondoRequest request = comm_choose(comm, cases[i].collective, cases[i].bytes);
        g_autofree char *got = g_strdup_printf(
            "%s %s %d.", rondo_algo_names[request.algo],
            request.proto == RONDO_PROTO_AUTO ? "-" : rondo_proto_names[request.proto],
            request.channels);
        g_autofree char *want = g_strconcat(cases[i].want, ".", NULL);
        assert_contains(got, want, "%s", cases[i].keys);
    }
}

static void test_thread_thresholds(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_on("dgx-h100", "NCCL_PROTO=LL");
    g_autoptr(GError) error = NULL;
    rondo_nccl_env_set(&comm->machine->nccl, "NCCL_THREAD_THRESHOLDS", "8 8 64 16 8 64", &error);
    assert_no_error(error, "six numbers");
    assert_int_equal(comm_choose(comm, RONDO_ALLREDUCE, 64 * KIB).channels, 64 * KIB / 512 / 16);
}

static void test_ll128_needs_safe_paths_unless_listed(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) usual = comm_on("pcie4x8", "fabric.nodes=1");
    g_autoptr(Comm) listed = comm_on("pcie4x8", "NCCL_PROTO=^LL");
    assert_false(rondo_planner_allows(usual->planner, RONDO_ALLREDUCE, RONDO_RING, RONDO_LL128));
    assert_true(rondo_planner_allows(listed->planner, RONDO_ALLREDUCE, RONDO_RING, RONDO_LL128));
}

static void test_nvls_by_type_and_operator(void **state G_GNUC_UNUSED)
{
    enum { SUM = 1 << RONDO_SUM, COMPARES = SUM | 1 << RONDO_MIN | 1 << RONDO_MAX };
    static const int operators[RONDO_F8E5M2 + 1] = {
        [RONDO_INT32] = COMPARES,  [RONDO_UINT32] = COMPARES, [RONDO_INT64] = COMPARES,
        [RONDO_UINT64] = COMPARES, [RONDO_HALF] = COMPARES,   [RONDO_BFLOAT16] = COMPARES,
        [RONDO_FLOAT] = SUM,       [RONDO_DOUBLE] = SUM
    };
    g_autoptr(Comm) comm = comm_new("node.preset=dgx-h100");
    for (RondoType type = 0; type <= RONDO_F8E5M2; type++) {
        for (RondoOp op = 0; op <= RONDO_MULSUM; op++) {
            RondoCall call = { RONDO_ALLREDUCE, type, op, .grouped = 1, .count = GIB };
            assert_int_equal(comm_pick(comm, call).algo,
                             operators[type] >> op & 1 ? RONDO_NVLS : RONDO_RING);
            call.collective = RONDO_ALLGATHER;
            assert_true(rondo_planner_offers(comm->planner, &call, RONDO_NVLS));
        }
    }
}

static void test_pat_does_not_average(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_new("node.gpu=h100-sxm node.gpus=1 nic.count=1 fabric.nodes=8");
    RondoCall call = comm_call(comm, RONDO_REDUCESCATTER, MIB);
    assert_int_equal(comm_pick(comm, call).algo, RONDO_PAT);
    call.op = RONDO_AVG;
    assert_int_equal(comm_pick(comm, call).algo, RONDO_RING);
}

static void test_long_rings_avoid_8_bit_floats(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_on("dgx-h100", "fabric.nodes=4");
    RondoCall call = { RONDO_ALLREDUCE, RONDO_INT8, RONDO_SUM, .grouped = 1, .count = 8 * GIB };
    assert_int_equal(comm_pick(comm, call).algo, RONDO_RING);
    call.type = RONDO_F8E4M3;
    assert_int_equal(comm_pick(comm, call).algo, RONDO_TREE);
}

static void test_a_group_is_costed_as_its_sum(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_new("node.preset=dgx-a100");
    RondoCall call = comm_call(comm, RONDO_ALLREDUCE, 2 * MIB);
    assert_int_equal(comm_pick(comm, call).proto, RONDO_LL);
    call.grouped = 16;
    assert_int_equal(comm_pick(comm, call).proto, RONDO_SIMPLE);
}

static void test_forcing_overrides_variables(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_on("dgx-h100", "NCCL_ALGO=Ring NCCL_PROTO=LL NCCL_MAX_NCHANNELS=2");
    RondoRequest request = comm_force(comm, comm_call(comm, RONDO_ALLREDUCE, KIB),
                                      (RondoForced){ RONDO_TREE, RONDO_LL128, 7 });
    assert_int_equal(request.algo, RONDO_TREE);
    assert_int_equal(request.proto, RONDO_LL128);
    assert_int_equal(request.channels, 7);
}

static void test_impossible_demands_are_refused(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *topology;
        RondoCollective collective;
        RondoAlgo algo;
        RondoProto proto;
        const char *message;
    } cases[] = {
        { "dgx-h100", RONDO_BROADCAST, RONDO_TREE, RONDO_PROTO_AUTO, "it has ring" },
        { "dgx-a100", RONDO_ALLREDUCE, RONDO_NVLS, RONDO_PROTO_AUTO, "H100 generation" },
        { "dgx-h100", RONDO_ALLREDUCE, RONDO_NVLS_TREE, RONDO_PROTO_AUTO, "several nodes" },
        { "dgx-h100", RONDO_ALLREDUCE, RONDO_COLLNET_CHAIN, RONDO_PROTO_AUTO, "fabric.sharp" },
        { "dgx-h100", RONDO_ALLREDUCE, RONDO_NVLS, RONDO_LL, "use simple" },
        { "dgx-h100", RONDO_ALLTOALL, RONDO_ALGO_AUTO, RONDO_LL128, "use simple" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = comm_new("node.preset=%s", cases[i].topology);
        RondoCall call = comm_call(comm, cases[i].collective, MIB);
        RondoRequest request;
        g_autoptr(GError) error = NULL;
        rondo_planner_choose(comm->planner, &call,
                             (RondoForced){ cases[i].algo, cases[i].proto, 0 }, &request, &error);
        assert_refused(error, cases[i].message, "case %zu", i);
    }
}

static void test_idle_variables_get_a_warning(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        { "fabric.nodes=2 fabric.sharp=true", "only with NCCL_COLLNET_ENABLE=1" },
        { "fabric.nodes=2 NCCL_COLLNET_ENABLE=1", "without fabric.sharp" },
        { "NCCL_NVLS_ENABLE=1", "without an NVSwitch" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = comm_on("dgx-a100", "%s", cases[i][0]);
        assert_contains(comm->warnings, cases[i][1], "%s", cases[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_variables),
        cmocka_unit_test(test_thread_thresholds),
        cmocka_unit_test(test_ll128_needs_safe_paths_unless_listed),
        cmocka_unit_test(test_nvls_by_type_and_operator),
        cmocka_unit_test(test_pat_does_not_average),
        cmocka_unit_test(test_long_rings_avoid_8_bit_floats),
        cmocka_unit_test(test_a_group_is_costed_as_its_sum),
        cmocka_unit_test(test_forcing_overrides_variables),
        cmocka_unit_test(test_impossible_demands_are_refused),
        cmocka_unit_test(test_idle_variables_get_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
