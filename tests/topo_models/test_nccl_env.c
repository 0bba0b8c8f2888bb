/* NCCL's variables, by the syntax and meaning that NCCL gives them. */
#include "tests/topo_models/job.h"

enum { TREE = 1 << RONDO_TREE, RING = 1 << RONDO_RING, ALL_ALGOS = 127 };
enum { LL = 1 << RONDO_LL, LL128 = 1 << RONDO_LL128, SIMPLE = 1 << RONDO_SIMPLE };

#define AT(member) offsetof(RondoNcclEnv, member)

static void test_values(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *keys;
        gsize offset;
        int want;
    } cases[] = {
        { "", AT(algos[RONDO_ALLREDUCE]), RONDO_UNSET },
        { "NCCL_ALGO=", AT(algos[RONDO_ALLREDUCE]), RONDO_UNSET },
        { "NCCL_ALGO=Ring", AT(algos[RONDO_BROADCAST]), RING },
        { "NCCL_ALGO=^nvls,NVLSTree", AT(algos[RONDO_ALLREDUCE]),
          ALL_ALGOS - (1 << RONDO_NVLS) - (1 << RONDO_NVLS_TREE) },
        { "NCCL_ALGO=tree,ring;allgather:^ring", AT(algos[RONDO_ALLREDUCE]), TREE | RING },
        { "NCCL_ALGO=tree,ring;allgather:^ring", AT(algos[RONDO_ALLGATHER]), ALL_ALGOS - RING },
        { "NCCL_ALGO=allreduce:tree", AT(algos[RONDO_ALLREDUCE]), TREE },
        { "NCCL_ALGO=allreduce:tree", AT(algos[RONDO_REDUCE]), RONDO_UNSET },
        { "NCCL_PROTO=^LL", AT(protos[RONDO_REDUCE]), LL128 | SIMPLE },
        { "nccl.nccl_proto=ll,SIMPLE", AT(protos[RONDO_REDUCE]), LL | SIMPLE },
        { "NCCL_P2P_LEVEL=nvl", AT(p2p_level), RONDO_PATH_NVL },
        { "NCCL_NET_GDR_LEVEL=3", AT(gdr_level), RONDO_PATH_PHB },
        { "NCCL_NET_GDR_LEVEL=5", AT(gdr_level), RONDO_PATH_SYS },
        { "NCCL_BUFFSIZE=0x800000", AT(buffer_bytes[RONDO_SIMPLE]), 8388608 },
        { "NCCL_MAX_NRINGS=4", AT(max_channels), 4 },
        { "NCCL_MAX_NRINGS=4 NCCL_MAX_NCHANNELS=2", AT(max_channels), 2 },
        { "NCCL_THREAD_THRESHOLDS=1,2,3,4,-2", AT(thread_thresholds[1][RONDO_LL]), 4 },
        { "NCCL_THREAD_THRESHOLDS=1,2,3,4,-2", AT(thread_thresholds[1][RONDO_LL128]), RONDO_UNSET },
        { "nccl.version=v2.27.5-1+cuda12.9", AT(version), 22705 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RondoMachine) machine = machine_from(cases[i].keys);
        assert_close(G_STRUCT_MEMBER(int, &machine->nccl, cases[i].offset), cases[i].want, 0, "%s",
                     cases[i].keys);
    }
}

static void test_bad_values(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *keys, *cause;
    } cases[] = {
        { "NCCL_ALGO=Rign", "--set: NCCL_ALGO: unknown name \"Rign\"" },
        { "NCCL_PROTO=Ring", "choose from LL, LL128, Simple" },
        { "NCCL_ALGO=allreduce:tree;ring", "only the first entry" },
        { "NCCL_ALGO=alltoall:ring", "\"alltoall\" is not broadcast" },
        { "NCCL_ALGO=allreduce:tree nccl.version=2.23", "need nccl.version 2.24" },
        { "NCCL_P2P_LEVEL=FAR", "unknown level" },
        { "NCCL_P2P_DISABLE=yes", "not a whole number" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(machine_try(NULL, cases[i].keys, NULL, &error));
        assert_refused(error, cases[i].cause, "%s", cases[i].keys);
    }
}

static void test_choice_of_nics(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *keys, *ports;
        RondoNicKind kind;
    } cases[] = {
        { "NCCL_IB_HCA=mlx5_1", "mlx5_1 mlx5_10 mlx5_11", RONDO_INFINIBAND },
        { "NCCL_IB_HCA==mlx5_1", "mlx5_1", RONDO_INFINIBAND },
        { "NCCL_IB_HCA==mlx5_0:1,mlx5_1:2,mlx5_2", "mlx5_0 mlx5_2", RONDO_INFINIBAND },
        { "nic.count=3 NCCL_IB_HCA=^mlx5_1", "mlx5_0 mlx5_2", RONDO_INFINIBAND },
        { "nic.count=3 NCCL_IB_HCA=^=mlx5,mlx5_0", "mlx5_1 mlx5_2", RONDO_INFINIBAND },
        { "nic.count=2 NCCL_IB_HCA=hfi1", "mlx5_0 mlx5_1", RONDO_SOCKETS },
        { "nic.count=2 NCCL_IB_DISABLE=1", "mlx5_0 mlx5_1", RONDO_SOCKETS },
        { "nic.count=2 NCCL_NET=Socket", "mlx5_0 mlx5_1", RONDO_SOCKETS },
        { "nic.count=2 nic.kind=tcp NCCL_SOCKET_IFNAME=eth1", "eth1", RONDO_SOCKETS },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strconcat("fabric.nodes=2 nic.count=12 ", cases[i].keys, NULL);
        g_autoptr(Job) job = job_from("dgx-h100", keys);
        g_autofree char *ports = job_port_names(job);
        assert_string_equal(ports, cases[i].ports);
        assert_close(job->machine->nic_kind, cases[i].kind, 0, "%s", cases[i].keys);
    }
}

static void test_the_environment_is_not_read(void **state G_GNUC_UNUSED)
{
    g_setenv("NCCL_ALGO", "Tree", TRUE);
    g_autoptr(RondoMachine) machine = machine_from("");
    assert_true(machine->nccl.algos[RONDO_ALLREDUCE] == RONDO_UNSET);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values),
        cmocka_unit_test(test_bad_values),
        cmocka_unit_test(test_choice_of_nics),
        cmocka_unit_test(test_the_environment_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
