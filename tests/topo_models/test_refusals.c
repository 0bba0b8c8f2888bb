/* Bad input is refused with its file, line and cause. */
#include "tests/topo_models/job.h"

#define SYSTEM(devices) "<system version='1'>\n<cpu numaid='0'>\n" devices "</cpu></system>"
#define GPU(busid, attributes, links)                                                              \
    "<pci busid='" busid "' class='0x030200'><gpu " attributes ">" links "</gpu></pci>\n"

typedef struct {
    const char *input, *cause;
} Case;

static void assert_file_refused(const char *text, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Job) job = job_try(temp_file("f", text), "", &error);
    assert_refused(error, cause, "%.200s", text);
    assert_null(job);
}

static void test_topology_files(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { "", "f:1: the file is empty" },
        { "# nothing\n[node]\n", "f:1: the file sets no key" },
        { "\177ELF\2\1", "f:1: this is binary" },
        { "[node]\ngpus = 8\n[fab", "f:3: expected" },
        { "[node]\ngpus =", "f:2: node.gpus: \"\" is not a whole number" },
        { "[node]\ngpu = h100-sx", "f:2: node.gpu: unknown value \"h100-sx\"" },
        { "[nic]\n\ngbsp = 400", "f:3: unknown key \"nic.gbsp\"; the nearest is nic.gbps" },
        { "[node]\nnodes = 2", "f:2: unknown key \"node.nodes\"; the nearest is fabric.nodes" },
        { "[job]\nNCCL_ALGO = Ring", "the nearest is NCCL_ALGO" },
        { "[slwo]\nnode3/nic2 = 0.5", "the nearest is slow.node0/nic0" },
        { "[node]\nfile = f", "f:2: " },
        { "[node]\nfile = ./f", "f includes itself" },
        { "[node]\nfile = absent.xml", "absent.xml: No such file" },
        { "[node]\ngpus = 8\ngpus = 4", "f:3: node.gpus was already set to 8" },
        { "[node]\npreset = dgx-h100\nfile = x.xml", "f:3: node.file contradicts node.preset" },
        { "[node]\ngpu = l40s\ninterconnect = nvswitch",
          "f:3: node.interconnect = nvswitch, but l40s has no NVLink" },
        { "[node]\ngpu = v100-sxm\ngpus = 16", "joins at most 8" },
        { "[job]\ngpus_per_node = 9", "f:2: job.gpus_per_node = 9, but a node has 8" },
        { "[job]\ngpus_per_node = 3\ngpus = 0,1", "f:3: job.gpus contradicts job.gpus_per_node" },
        { "[job]\ngpus = 0-3,2", "f:2: job.gpus lists GPU 2 twice" },
        { "[job]\ngpus = 8", "f:2: job.gpus: \"8\"" },
        { "[job]\nsplit = mod0", "f:2: job.split" },
        { "[job]\nsplit = mod3", "f:2: job.split = mod3 cuts 8 ranks into unequal groups" },
        { "node.gpus = 8\njob.ranks = 9\nfabric.nodes = 3",
          "f:2: 9 ranks at 8 a node take 2 nodes, not 3" },
        { "nic.count = 0\nfabric.nodes = 2", "f:2: 2 nodes need a network" },
        { "[slow]\nnode1/nic0 = 0.5", "f:2: slow.node1/nic0: the nodes are numbered 0 to 0" },
        { "[slow]\nnode0/nic8 = 0.5", "f:2: slow.node0/nic8: the job has no such device" },
        { "[slow]\nnode0/nic0/up = 0.5", "f:2: slow.node0/nic0/up is not a link" },
        { "[slow]\nnode0/gpu0 = 0.5", "f:2: slow.node0/gpu0 is not a link" },
        { "[late]\nrank8 = 1ms", "f:2: late.rank8 is not one of rank0 to rank7" },
        { "[nccl]\nversion = latest", "f:2: nccl.version" },
        { "[node]\npcie = 7x16", "f:2: node.pcie" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_file_refused(cases[i].input, cases[i].cause);
}

static void test_absurd_counts(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { "node.gpus = 65", "f:1: node.gpus" },
        { "node.gpus = 0", "f:1: node.gpus" },
        { "nic.count = -1", "f:1: nic.count" },
        { "nic.gbps = 0", "f:1: nic.gbps" },
        { "nic.gbps = 1e400", "f:1: nic.gbps" },
        { "fabric.latency_us = nan", "f:1: fabric.latency_us" },
        { "fabric.nodes = 99999999999999999999", "f:1: fabric.nodes" },
        { "fabric.nodes = 131073",
          "f:1: 131073 nodes hold 1048584 ranks, over the limit of 1048576" },
        { "fabric.nodes = 19\nfabric.nvlink_domain = 19", "f:2: an NVLink domain of 152 GPUs" },
        { "fabric.nodes = 144\nfabric.nvlink_domain = 144\nnode.gpus = 1\nnic.count = 64",
          "f:2: an NVLink domain with 9360 NICs and CPUs" },
        { "slow.node0/nic0 = 1.5", "f:1: slow.node0/nic0" },
        { "slow.node0/nic0 = 1e-300", "f:1: slow.node0/nic0" },
        { "slow.node99999999999999999999/nic0 = 0.5", "the nodes are numbered" },
        { "NCCL_BUFFSIZE = 1", "f:1: NCCL_BUFFSIZE" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_file_refused(cases[i].input, cases[i].cause);
}

static void test_xml_files(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { "<system>\n<cpu>\n<pci bus", "f:3: the XML ends too early" },
        { "<graphs version='1'/>", "f:1: expected an NCCL topology, <system>, not <graphs>" },
        { SYSTEM(""), "f:1: the topology has no GPU" },
        { SYSTEM(GPU("a", "sm='80'", "") GPU("A", "sm='80'", "")),
          "f:4: bus id A is already used on line 3" },
        { SYSTEM(GPU("a", "sm='80' rank='0'", "") GPU("b", "sm='80' rank='0'", "")),
          "f:4: rank 0 is already the GPU on line 3" },
        { SYSTEM(GPU("a", "sm='eighty'", "")), "f:3: sm of <gpu>" },
        { SYSTEM(GPU("a", "sm='80'", "<nvlink/>")), "f:3: <nvlink> lacks its count" },
        { SYSTEM(GPU("a", "sm='80'", "<nvlink count='4000000000'/>")), "f:3: count of <nvlink>" },
        { SYSTEM(GPU("a", "sm='80'", "<nvlink count='99'/><nvlink count='99'/>")),
          "f:3: a GPU has over 128 NVLinks" },
        { SYSTEM("<pci class='0x03'>\n<pci/></pci>"), "f:4: a <pci> lies inside a GPU" },
        { SYSTEM("<nic><net dev='0' speed='1e99'/></nic>"), "f:3: speed of <net>" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_file_refused(cases[i].input, cases[i].cause);
}

static void test_smi_files(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { "GPU0 GPU1\nGPU0 X NV2\n", "f:3: expected the row of GPU1; is the file truncated?" },
        { "GPU0 GPU1\nGPU0 X NV2\nGPU1 NV2", "f:3: the row ends before column GPU1" },
        { "GPU0 X NV2\nGPU1 NV2 X", "f:1: the matrix lacks its header row" },
        { "GPU0 GPU1\nGPU0 X NV2\nGPU1 SYS X", "f:3: SYS from GPU1 to GPU0 contradicts line 2" },
        { "GPU0 GPU1\nGPU0 X NV999\nGPU1 NV999 X", "f:2: \"NV999\" cannot be the link" },
        { "GPU0 NIC0\nGPU0 X NV2\nNIC0 NV2 X",
          "f:2: \"NV2\" cannot be the link from GPU0 to NIC0" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_file_refused(cases[i].input, cases[i].cause);
}

static void test_too_many_of_a_thing(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *head, *before, *after;
        int count;
        const char *tail, *cause;
    } cases[] = {
        { "<system><cpu>", "<pci class='0x03' busid='", "'/>\n", 65, "</cpu></system>",
          "f:65: the node is over the limit of 64 GPUs" },
        { "<system><cpu><nic>", "<net dev='", "'/>\n", 65, "</nic></cpu></system>",
          "f:65: the node is over the limit of 64 NICs" },
        { "<system><cpu>", "<pci busid='", "'/>\n", 2000, "</cpu></system>",
          "f:1024: the node is over the limit of 1024 devices" },
        { "<system><cpu>", "<pci busid='", "'>\n", 100000, "",
          "f:63: elements are nested more than 64 deep" },
        { "", "GPU", " ", 65, "", "f:1: the node is over the limit of 64 GPUs" },
        { "", "NCCL_X", " = 1\n", 2000, "", "over the limit of 1024 NCCL variables" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(cases[i].head);
        for (int n = 0; n < cases[i].count; n++)
            g_string_append_printf(text, "%s%d%s", cases[i].before, n, cases[i].after);
        assert_file_refused(g_string_append(text, cases[i].tail)->str, cases[i].cause);
    }
}

static void test_includes(void **state G_GNUC_UNUSED)
{
    temp_file("other.ini", "\n\nnode.file = f");
    assert_file_refused("node.file = other.ini", "other.ini:3: ");
    assert_file_refused("node.file = other.ini", "f includes itself");
    temp_file("one.xml", SYSTEM(GPU("a", "sm='80'", "")));
    assert_file_refused("node.file = one.xml\nnode.gpus = 8",
                        "f:2: node.gpus = 8 contradicts the 1 GPUs");
    for (int level = 1; level < 70; level++) {
        g_autofree char *name = g_strdup_printf("%d.ini", level);
        g_autofree char *text = g_strdup_printf("node.file = %d.ini", level + 1);
        temp_file(name, text);
    }
    assert_file_refused("node.file = 1.ini", "63.ini:1: files are included more than 64 deep");
}

static void test_command_line(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *topology, *keys, *cause;
    } cases[] = {
        { "dgx-h10", "", "the nearest preset is dgx-h100" },
        { NULL, "nic.count", "--set: expected KEY=VALUE" },
        { NULL, "nic.cuont=4", "--set: unknown key \"nic.cuont\"; the nearest is nic.count" },
        { "pcie4x8", "nic.count=0 NCCL_SHM_DISABLE=1", "need a network; set nic.count" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(job_try(cases[i].topology, cases[i].keys, &error));
        assert_refused(error, cases[i].cause, "%s", cases[i].keys);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_topology_files),      cmocka_unit_test(test_absurd_counts),
        cmocka_unit_test(test_xml_files),           cmocka_unit_test(test_smi_files),
        cmocka_unit_test(test_too_many_of_a_thing), cmocka_unit_test(test_includes),
        cmocka_unit_test(test_command_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
