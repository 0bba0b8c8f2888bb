/* The links that a connection's bytes cross, and what [slow] does to them. */
#include "tests/topo_models/job.h"
#include "topo_models/route.h"

static gboolean find(const Job *job, int from, int to, RondoRoute *route, GError **error)
{
    return rondo_route_find(job->group, (RondoEnd){ RONDO_END_GPU, from, -1 },
                            (RondoEnd){ RONDO_END_GPU, to, -1 }, 0, route, error);
}

/* Returns: (transfer full): the transport, and for a network how each end reaches its NIC. */
static char *summary(const RondoRoute *route)
{
    static const char *const names[] = { "self", "p2p", "shm" };
    if (route->transport != RONDO_VIA_NET)
        return g_strdup(names[route->transport]);
    return g_strdup_printf("%s%s %d -> %s %d", route->pxn ? "pxn " : "",
                           route->gdr[0] ? "gdr" : "host", route->proxy_rank[0],
                           route->gdr[1] ? "gdr" : "host", route->proxy_rank[1]);
}

static void test_transports(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *preset, *keys;
        int from, to;
        const char *want;
    } cases[] = {
        { "dgx-h100", "", 3, 3, "self" },
        { "dgx-h100", "", 0, 7, "p2p" },
        { "dgx-h100", "NCCL_P2P_DISABLE=1 NCCL_NET_DISABLE_INTRA=1", 0, 7, "shm" },
        { "pcie4x8", "", 0, 3, "p2p" },
        { "pcie4x8", "", 0, 4, "shm" },
        { "pcie4x8", "NCCL_P2P_LEVEL=SYS", 0, 4, "p2p" },
        { "pcie4x8", "NCCL_P2P_LEVEL=NVL", 0, 3, "shm" },
        { "pcie4x8", "node.gpu=rtx4090", 0, 3, "shm" },
        { "pcie4x8", "node.cpu=amd", 0, 4, "shm" },
        { "pcie4x8", "node.cpu=amd job.gpus=0,4", 0, 1, "p2p" },
        { "pcie4x8", "node.cpu=amd nccl.version=2.22", 0, 4, "p2p" },
        { "pcie4x8", "nic.count=2 nic.gbps=200", 3, 4, "gdr 3 -> gdr 4" },
        { "pcie4x8", "", 7, 8, "host 7 -> gdr 8" },
        { "pcie4x8", "node.gpu=t4", 0, 8,
          "host 0 -> gdr 8" }, /* before Ampere, reads need NVLink */
        { "pcie4x8", "node.gpu=t4 NCCL_NET_GDR_READ=1", 0, 8, "gdr 0 -> gdr 8" },
        { "dgx-h100", "", 2, 10, "gdr 2 -> gdr 10" },
        { "dgx-h100", "", 2, 13, "pxn gdr 5 -> gdr 13" },
        { "dgx-h100", "NCCL_PXN_DISABLE=1", 2, 13, "gdr 2 -> gdr 13" },
        { "dgx-h100", "NCCL_P2P_PXN_LEVEL=0", 2, 13, "gdr 2 -> gdr 13" },
        { "dgx-h100", "NCCL_NET_GDR_LEVEL=0", 2, 10, "host 2 -> host 10" },
        { "dgx-h100", "nic.kind=tcp", 2, 10, "host 2 -> host 10" },
        { "a100x4", "", 0, 4, "host 0 -> host 4" },
        { "a100x4", "NCCL_NET_GDR_LEVEL=PHB", 0, 4, "gdr 0 -> gdr 4" },
        { "gh200x4", "", 0, 4, "gdr 0 -> gdr 4" },
        { "gh200x4", "NCCL_NET_GDR_C2C=0", 0, 4, "host 0 -> host 4" },
        { "gb200-nvl72", "", 0, 7, "p2p" },
    };
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(RondoLink));
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strconcat("fabric.nodes=2 ", cases[i].keys, NULL);
        g_autoptr(Job) job = job_from(cases[i].preset, keys);
        RondoRoute route = { .links = links };
        assert_true(find(job, cases[i].from, cases[i].to, &route, NULL));
        g_autofree char *got = summary(&route);
        if (!g_str_equal(got, cases[i].want))
            fail_msg("%s %s: got %s, want %s", cases[i].preset, keys, got, cases[i].want);
    }
}

static void test_narrowest_link(void **state G_GNUC_UNUSED)
{
    /* Line rates from the data sheets: 25 GB/s for an NVLink, 63.015 for PCIe 5 on 16 lanes. */
    static const struct {
        const char *preset, *keys;
        int from, to;
        const char *name;
        double gbs;
    } cases[] = {
        { "dgx-h100", "", 0, 1, "node0/gpu0/nvlink", 450 },
        { "a100x4", "", 5, 6, "node1/gpu1/nvlink", 100 },
        { "pcie4x8", "", 1, 2, "node0/gpu1/pcie", 31.508 },
        { "dgx-h100", "", 2, 10, "node0/nic2", 50 },
        { "dgx-h100", "nic.gbps=800", 2, 10, "node0/gpu2/pcie", 63.015 },
        { "aws-p5", "", 1, 9, "node0/nic4", 50 },
        { "dgx-h100", "slow.node1/nic2=0.5", 2, 10, "node1/nic2", 25 },
        { "dgx-h100", "slow.node1/nic2=0.5", 10, 2, "node1/nic2", 25 },
        { "dgx-h100", "slow.node1/nic2/send=0.5", 10, 2, "node1/nic2", 25 },
        { "dgx-h100", "slow.node1/nic2/send=0.5", 2, 10, "node0/nic2", 50 },
        { "dgx-h100", "slow.node1/nic2/receive=0.5", 2, 10, "node1/nic2", 25 },
        { "dgx-h100", "slow.node1/nic2/receive=0.5", 10, 2, "node1/nic2", 50 },
        { "dgx-h100", "slow.node1/nic2=0.5 slow.node1/nic2/send=0.2", 10, 2, "node1/nic2", 10 },
        { "dgx-h100", "slow.node1/nic2=0.5", 3, 11, "node0/nic3", 50 },
        { "dgx-h100", "slow.node1/gpu1/nvlink=0.1", 8, 9, "node1/gpu1/nvlink", 45 },
        { "dgx-h100", "slow.node1/gpu1/nvlink=0.1", 0, 1, "node0/gpu0/nvlink", 450 },
        { "dgx-h100", "slow.node0/gpu2/pcie=0.25", 2, 10, "node0/gpu2/pcie", 15.754 },
        { "gb200-nvl72", "slow.node1/gpu3/nvlink=0.5", 0, 7, "node1/gpu3/nvlink", 450 },
    };
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(RondoLink));
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strconcat("fabric.nodes=2 ", cases[i].keys, NULL);
        g_autoptr(Job) job = job_from(cases[i].preset, keys);
        assert_true(find(job, cases[i].from, cases[i].to, &(RondoRoute){ .links = links }, NULL));
        const RondoLink *narrowest = &g_array_index(links, RondoLink, 0);
        for (guint j = 1; j < links->len; j++)
            if (g_array_index(links, RondoLink, j).line_gbs < narrowest->line_gbs)
                narrowest = &g_array_index(links, RondoLink, j);
        g_autofree char *name = rondo_link_name(job->machine, narrowest);
        assert_contains(name, cases[i].name, "%s %s", cases[i].preset, keys);
        assert_close(narrowest->line_gbs, cases[i].gbs, 1e-4, "%s %s", cases[i].preset, keys);
    }
}

static void test_textbook_hop(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_from("textbook", "");
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(RondoLink));
    RondoRoute route = { .links = links };
    assert_true(find(job, 0, 1, &route, NULL));
    assert_close(rondo_way_latency_us(&route.way, job->machine), 1, 1e-12, "latency");
    assert_int_equal(links->len, 2);
    for (guint i = 0; i < links->len; i++)
        assert_close(g_array_index(links, RondoLink, i).usable_gbs, 50, 1e-12, "link %u", i);
}

static void test_a_link_that_is_down(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_from("dgx-h100", "fabric.nodes=2 slow.node1/nic2=0");
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(RondoLink));
    g_autoptr(GError) error = NULL;
    RondoRoute route = { .links = links };
    assert_true(find(job, 3, 11, &route, NULL));
    assert_false(find(job, 2, 10, &route, &error));
    assert_refused(error, "slow.node1/nic2 is down, which cuts off rank 10", "down");
}

static void test_either_name_of_a_cable_slows_it(void **state G_GNUC_UNUSED)
{
    const char *path = temp_file(
        "cable.xml", "<system><cpu><pci class='0x03'><gpu sm='80'/></pci><nic>"
                     "<net name='mlx5_0' dev='0' guid='0xa' port='1'/>"
                     "<net name='mlx5_1' dev='1' guid='0xa' port='1'/></nic></cpu></system>");
    g_autoptr(Job) job = job_from(path, "fabric.nodes=2 slow.node0/nic1=0");
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(RondoLink));
    g_autoptr(GError) error = NULL;
    assert_false(find(job, 0, 1, &(RondoRoute){ .links = links }, &error));
    assert_refused(error, "slow.node0/nic1 is down", "one cable");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_transports),
        cmocka_unit_test(test_narrowest_link),
        cmocka_unit_test(test_textbook_hop),
        cmocka_unit_test(test_a_link_that_is_down),
        cmocka_unit_test(test_either_name_of_a_cable_slows_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
