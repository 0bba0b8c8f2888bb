/* Paths and transports as NCCL plans them. The figures are NCCL's: for each NVLink 20 GB/s up to
 * Ampere and 20.6 on Hopper; 12, 24 and 48 for PCIe 3, 4 and 5 on 16 lanes. */
#include "tests/topo_models/job.h"

static void test_paths_from_rank_0(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *preset, *keys, *to, *type;
        double gbs;
    } cases[] = {
        { "dgx-h100", "", "gpu7", "NVL", 370.8 },
        { "dgx-h100", "nccl.version=2.19", "gpu7", "NVL", 360 },
        { "dgx-b200", "", "gpu7", "NVL", 721.8 },
        { "a100x4", "", "gpu3", "NVL", 80 },
        { "dgx1-v100", "", "gpu1", "NVL", 20 },
        { "dgx1-v100", "", "gpu4", "NVL", 40 },
        { "dgx1-v100", "", "gpu7", "NVB", 40 },
        { "dgx1-v100", "NCCL_NVB_DISABLE=1", "gpu7", "SYS", 6 },
        { "pcie4x8", "", "gpu3", "PIX", 24 },
        { "pcie4x8", "", "gpu4", "SYS", 10 },
        { "pcie4x8", "node.cpu=amd", "gpu4", "SYS", 16 },
        { "pcie4x8", "node.pcie=3x8 NCCL_NET_DISABLE_INTRA=1", "gpu3", "PIX", 6 },
        { "pcie4x8", "NCCL_P2P_DISABLE=1", "gpu3", "PHB", 24 },
        { "dgx-h100", "", "nic0", "PIX", 48 },
        { "dgx-h100", "", "nic7", "PXN", 48 },
        { "dgx-h100", "NCCL_PXN_DISABLE=1", "nic1", "PHB", 48 },
        { "dgx-h100", "NCCL_PXN_DISABLE=1", "nic7", "SYS", 22 },
        { "dgx-h100", "NCCL_PXN_DISABLE=1 nccl.version=2.25", "nic7", "SYS", 10 },
        { "dgx-h100", "NCCL_NET_GDR_LEVEL=LOC", "nic0", "PHB", 48 },
        { "dgx-h100", "nic.gbps=100", "nic0", "PIX", 12.5 },
        { "a100x4", "", "nic0", "PHB", 24 },
        { "gh200x4", "", "nic0", "P2C", 25 },
        { "gh200x4", "", "nic1", "PXN", 25 },
        { "gh200x4", "nccl.version=2.26", "nic0", "PHB", 25 },
        { "gb200-nvl72", "", "gpu7", "NVL", 721.8 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strconcat("fabric.nodes=2 ", cases[i].keys, NULL);
        g_autoptr(Job) job = job_from(cases[i].preset, keys);
        const RondoPath *path = job_path(job, 0, cases[i].to);
        assert_contains(rondo_path_names[path->type], cases[i].type, "%s %s to %s", cases[i].preset,
                        keys, cases[i].to);
        assert_close(path->gbs, cases[i].gbs, 1e-9, "%s %s to %s", cases[i].preset, keys,
                     cases[i].to);
    }
}

static void test_what_nccl_calls_a_node(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *preset, *keys;
        int nodes, first_gpus;
    } cases[] = {
        { "dgx-h100", "fabric.nodes=3", 3, 8 },
        { "dgx-h100", "job.ranks=9", 2, 8 },
        { "dgx-h100", "fabric.nodes=3 job.split=mod8", 3, 1 },
        { "dgx-h100", "NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1", 8, 1 },
        { "pcie4x8", "", 1, 8 },
        { "pcie4x8", "NCCL_SHM_DISABLE=1", 2, 4 },
        { "pcie4x8", "nic.count=2 nic.gbps=200", 2,
          4 }, /* 24 GB/s of NIC beat 10 between sockets */
        { "pcie4x8", "nic.count=2 nic.gbps=200 NCCL_NET_DISABLE_INTRA=1", 1, 8 },
        { "pcie4x8", "nic.count=2 nic.gbps=80", 1, 8 }, /* as wide is not wider */
        { "gb200-nvl72", "", 1, 72 },
        { "gb200-nvl72", "fabric.nodes=20", 2, 72 },
        { "gb200-nvl72", "NCCL_MNNVL_ENABLE=0", 18, 4 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = job_from(cases[i].preset, cases[i].keys);
        assert_close(job->group->nodes, cases[i].nodes, 0, "nodes: %s %s", cases[i].preset,
                     cases[i].keys);
        assert_close(job->domain->gpus, cases[i].first_gpus, 0, "GPUs: %s %s", cases[i].preset,
                     cases[i].keys);
    }
}

static void test_gpus_that_share_nics_take_one_each(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_from("dgx-a100", "fabric.nodes=2");
    for (int gpu = 0; gpu < 8; gpu++) {
        assert_int_equal(rondo_domain_own_port(job->domain, gpu, 0), gpu);
        assert_int_equal(job->domain->port_gpu[gpu], gpu);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_paths_from_rank_0),
        cmocka_unit_test(test_what_nccl_calls_a_node),
        cmocka_unit_test(test_gpus_that_share_nics_take_one_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
