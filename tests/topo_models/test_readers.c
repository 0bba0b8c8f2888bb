/* What the readers of NCCL XML and nvidia-smi output make of small nodes. */
#include "tests/topo_models/job.h"

static const char dump[] =
    "<system version='1'><cpu numaid='0' arch='x86_64' vendor='AuthenticAMD'>\n"
    "<pci busid='1' class='0x060400' link_speed='16.0 GT/s PCIe' link_width='16'>\n"
    " <pci busid='2' class='0x030200' link_speed='16 GT/s' link_width='8'>\n"
    "  <gpu dev='0' sm='80' rank='1' gdr='1'><nvlink target='9' count='4' "
    "tclass='0x030200'/></gpu>\n"
    " </pci>\n"
    " <pci busid='3' class='0x030200' link_speed='' link_width='0'><gpu dev='1' sm='80' rank='0' "
    "gdr='1'/></pci>\n"
    " <pci busid='4' class='0x020700' link_speed='16.0 GT/s PCIe' link_width='16'><nic>\n"
    "  <net name='mlx5_0' dev='0' speed='200000' port='1' guid='0xa' gdr='1'/>\n"
    "  <net name='mlx5_1' dev='1' speed='-1' port='1' guid='0xa' gdr='1'/>\n"
    "  <net name='mlx5_2' speed='200000'/>\n"
    " </nic></pci>\n"
    "</pci><nic><net name='eth0' dev='2' speed='25000'/></nic></cpu></system>\n";

static void test_dump(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_from(temp_file("dump.xml", dump), "fabric.nodes=2");
    g_autofree char *ports = job_port_names(job);
    assert_string_equal(ports, "mlx5_0 mlx5_1");
    assert_true(rondo_domain_same_port(job->domain, 0, 1));
    assert_string_equal(job_setting(job, "node.cpu"), "amd");
    assert_int_equal(job_gpu(job, 0)->line, 6);
    assert_int_equal(job_path(job, 0, "gpu1")->type, RONDO_PATH_PIX);
    assert_close(job_path(job, 0, "nic0")->gbs, 12, 1e-9, "a hidden speed is planned as 8 GT/s");
    assert_close(job_gpu(job, 0)->gts, 16, 0, "and runs at the GPU's own");
    assert_close(job_path(job, 1, "nic0")->gbs, 12, 1e-9, "16 GT/s on 8 lanes");
    assert_close(job_path(job, 1, "nic1")->gbs, 1.25, 1e-9, "an unknown speed is 10 Gb/s");
}

static void test_keys_change_a_dump(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *keys, *to;
        RondoPathType type;
        double gbs;
    } cases[] = {
        { "node.interconnect=nvlink-bridge", "gpu1", RONDO_PATH_NVL, 240 },
        { "node.pcie=5x16", "gpu1", RONDO_PATH_PIX, 48 },
        { "nic.gbps=40", "nic1", RONDO_PATH_PIX, 5 },
        { "nic.count=4 nic.gbps=80", "nic3", RONDO_PATH_PIX, 10 },
        { "nic.attach=cpu", "nic0", RONDO_PATH_PHB, 12 },
        { "NCCL_IB_DISABLE=1", "nic2", RONDO_PATH_PHB, 3.125 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strconcat("NCCL_NET_DISABLE_INTRA=1 ", cases[i].keys, NULL);
        g_autoptr(Job) job = job_from(temp_file("dump.xml", dump), keys);
        assert_close(job_path(job, 0, cases[i].to)->type, cases[i].type, 0, "type: %s", keys);
        assert_close(job_path(job, 0, cases[i].to)->gbs, cases[i].gbs, 1e-9, "GB/s: %s", keys);
    }
}

static void test_pasted_matrices(void **state G_GNUC_UNUSED)
{
    static const char *const starts[] = {
        "\t", "\t\033[4m", "\t[4m", "    \ufffd[4m", "^[[4m", "$ nvidia-smi topo -m\n\n ",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(starts); i++) {
        g_autofree char *text =
            g_strconcat(starts[i],
                        "GPU0\tGPU1\tNIC0\tCPU Affinity[0m\nGPU0\t X \tSYS\tPIX\t0-7\nGPU1\tSYS\t "
                        "X \tSYS\t8-15\n"
                        "NIC0\tPIX\tSYS\t X \n\nNIC Legend:\n\n  NIC0: rocep1s0\n",
                        NULL);
        g_autoptr(Job) job = job_from(temp_file("smi.txt", text), "node.gpu=l40s");
        assert_int_equal(job_path(job, 0, "gpu1")->type, RONDO_PATH_SYS);
        assert_int_equal(job_path(job, 0, "nic0")->type, RONDO_PATH_PIX);
        assert_int_equal(job->machine->nic_kind, RONDO_ROCE);
    }
}

static void test_mesh_is_told_from_switch(void **state G_GNUC_UNUSED)
{
    /* An A100 has 12 links: three peers at 4 each are a mesh, and at 12 each need a switch. */
    static const struct {
        const char *link, *interconnect;
    } cases[] = { { "NV4", "nvlink-mesh" }, { "NV12", "nvswitch" } };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(
            "GPU0 GPU1 GPU2 GPU3\nGPU0 X * * *\nGPU1 * X * *\nGPU2 * * X *\nGPU3 * * * X\n");
        g_string_replace(text, "*", cases[i].link, 0);
        g_autoptr(Job) job = job_from(temp_file("smi.txt", text->str), "node.gpu=a100-sxm");
        assert_string_equal(job_setting(job, "node.interconnect"), cases[i].interconnect);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dump),
        cmocka_unit_test(test_keys_change_a_dump),
        cmocka_unit_test(test_pasted_matrices),
        cmocka_unit_test(test_mesh_is_told_from_switch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
