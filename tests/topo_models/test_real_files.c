/* Files from real machines, held against what the reference data's index says of them. */
#include <string.h>

#include "tests/topo_models/job.h"

/* Returns: the keys that a file lacks, "" if it lacks none, or NULL if it cannot load. */
static const char *missing_keys(const char *file)
{
    static const struct {
        const char *part, *keys;
    } needs[] = {
        { "rccl-", NULL },
        { "skel-aws-g5", "node.gpu=a10" },
        { "skel-aws-p4d", "node.gpu=a100-sxm" },
        { "skel-azure-ndv2", "node.gpu=v100-sxm" },
        { "skel-azure-ndv4", "node.gpu=a100-sxm" },
        { "smi-topo/dgx1", "node.gpu=v100-sxm" },
        { "smi-topo/azure-nc96", "node.gpu=a100-pcie" },
        { "skel-", "node.gpu=h100-sxm" },
        { "smi-topo/", "node.gpu=h100-sxm" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(needs); i++)
        if (strstr(file, needs[i].part) != NULL)
            return needs[i].keys;
    return "";
}

static const char *path_of(const char *file)
{
    char name[128];
    g_snprintf(name, sizeof name, "files/%s", file);
    return shared_path(name);
}

/* Calls @check with each topology file that loads, and the index's row for it. */
static void each_file(const char *folder, int least, void (*check)(const Job *, const Tsv *, int))
{
    g_autoptr(Tsv) index = tsv_load(path_of("index.tsv"));
    int checked = 0;
    for (int row = 0; row < index->rows; row++) {
        const char *file = tsv_text(index, row, "file");
        if (!g_str_has_prefix(file, folder) || missing_keys(file) == NULL)
            continue;
        if (*missing_keys(file) != '\0') {
            g_autoptr(GError) error = NULL;
            assert_null(job_try(path_of(file), "", &error));
            assert_refused(error, "set node.gpu", "%s", file);
            assert_refused(error, file, "%s", file);
        }
        g_autoptr(Job) job = job_from(path_of(file), missing_keys(file));
        if (*tsv_text(index, row, "gpus") != '\0')
            assert_close(job->machine->ranks, tsv_int(index, row, "gpus"), 0, "GPUs of %s", file);
        if (*tsv_text(index, row, "nics") != '\0')
            assert_close(job->machine->nics, tsv_int(index, row, "nics"), 0, "NICs of %s", file);
        check(job, index, row);
        checked++;
    }
    assert_in_range(checked, least, G_MAXINT);
}

/* Returns: (transfer full): the groups of each match of @pattern in @text, as string vectors. */
static GPtrArray *matches(const char *pattern, const char *text)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(all, g_match_info_fetch_all(match));
    return all;
}

static int number(const char *text)
{
    return (int)g_ascii_strtoll(text, NULL, 10);
}

static int count_gpus_with(const Job *job, int to_switch, int to_gpus)
{
    const RondoNode *node = job->machine->node;
    int count = 0;
    for (int gpu = 0; gpu < node->gpus; gpu++) {
        int direct = 0;
        for (int peer = 0; peer < node->gpus; peer++)
            direct += node->nvlinks[gpu][peer];
        count += job_gpu(job, gpu)->switch_nvlinks == to_switch && direct == to_gpus;
    }
    return count;
}

static int count_ports_at(const RondoNode *node, double gbps)
{
    int count = 0;
    for (int i = 0; i < rondo_node_size(node); i++)
        count += rondo_node_at(node, i)->kind == RONDO_DEVICE_PORT &&
                 rondo_node_at(node, i)->gbps == gbps;
    return count;
}

static void check_xml(const Job *job, const Tsv *index, int row)
{
    const char *file = tsv_text(index, row, "file");
    const char *expect = tsv_text(index, row, "expect");
    const RondoNode *node = job->machine->node;
    assert_close(rondo_node_count(node, RONDO_DEVICE_CPU), number(expect), 0, "CPUs of %s", file);

    g_autoptr(GPtrArray) speeds = matches("(\\d+) x (\\d+) Gb/s", expect);
    for (guint i = 0; i < speeds->len; i++) {
        char **speed = speeds->pdata[i];
        assert_close(count_ports_at(node, number(speed[2])), number(speed[1]), 0, "%s: %s", file,
                     speed[0]);
    }
    if (strstr(expect, "no <gpu>") != NULL)
        return;
    assert_close(job_gpu(job, 0)->sm, number(strstr(expect, " sm") + 3), 0, "sm of %s", file);
    if (strstr(expect, "no NVLink") || strstr(tsv_text(index, row, "quirk"), "own busid")) {
        assert_close(count_gpus_with(job, 0, 0), node->gpus, 0, "%s: no NVLink", file);
        return;
    }
    g_autoptr(GPtrArray) links = matches("(\\d+) GPUs with (\\d+) nvlinks \\S+ to (\\w+)", expect);
    assert_true(links->len > 0);
    for (guint i = 0; i < links->len; i++) {
        char **link = links->pdata[i];
        int to_switch = strcmp(link[3], "NVSwitch") == 0 ? number(link[2]) : 0;
        assert_close(count_gpus_with(job, to_switch, number(link[2]) - to_switch), number(link[1]),
                     0, "%s: %s", file, link[0]);
    }
}

static void test_xml_files(void **state G_GNUC_UNUSED)
{
    each_file("topo-xml/", 20, check_xml);
}

/* nvidia-smi shows a GPU's links to the NVSwitch as links to every other GPU. */
static int count_pairs_with(const Job *job, int links)
{
    const RondoNode *node = job->machine->node;
    int count = 0;
    for (int a = 0; a < node->gpus; a++)
        for (int b = 0; b < a; b++)
            count += node->nvlinks[a][b] + job_gpu(job, a)->switch_nvlinks == links;
    return count;
}

static void check_smi(const Job *job, const Tsv *index, int row)
{
    const char *file = tsv_text(index, row, "file");
    const char *expect = tsv_text(index, row, "expect");
    g_autoptr(GPtrArray) pairs = matches("(\\d+) (NV(\\d+)|SYS())", expect);
    assert_true(pairs->len > 0);
    for (guint i = 0; i < pairs->len; i++) {
        char **pair = pairs->pdata[i];
        assert_close(count_pairs_with(job, number(pair[3])), number(pair[1]), 0, "%s: %s", file,
                     pair[0]);
    }
    g_autoptr(GPtrArray) nearest = matches("GPU(\\d+)=(\\w+):(\\S+?);?(?= |$)", expect);
    assert_int_equal(nearest->len, job->machine->nics > 0 ? job->machine->ranks : 0);
    const RondoDomain *domain = job->domain;
    for (guint i = 0; i < nearest->len; i++) {
        char **want = nearest->pdata[i];
        int gpu = domain->gpu_of[number(want[1])];
        int ports[RONDO_MAX_NEAREST_PORTS];
        int count = rondo_domain_nearest_ports(domain, gpu, ports);
        g_autoptr(GString) names = g_string_new(NULL);
        for (int j = 0; j < count; j++) {
            int end = rondo_domain_port(domain, ports[j]);
            const RondoDevice *port = rondo_domain_device(domain, end);
            assert_string_equal(rondo_path_names[rondo_domain_path(domain, gpu, end)->type],
                                want[2]);
            if (g_str_has_prefix(want[3], "NIC"))
                g_string_append_printf(names, "+NIC%d", port->number);
            else
                g_string_append_printf(names, "+%s", port->name);
        }
        assert_string_equal(names->str + 1, want[3]);
    }
}

static void test_smi_files(void **state G_GNUC_UNUSED)
{
    each_file("smi-topo/", 4, check_smi);
}

static void test_interconnects(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *file, *interconnect;
    } cases[] = {
        { "topo-xml/dump-dgx1-v100.xml", "nvlink-cubemesh" },
        { "topo-xml/dump-4xa100-slingshot.xml", "nvlink-mesh" },
        { "topo-xml/dump-2xa100-bridge.xml", "nvlink-bridge" },
        { "topo-xml/dump-8x3090-pcie-ib.xml", "pcie4" },
        { "topo-xml/skel-azure-ndv5.xml", "nvswitch" },
        { "smi-topo/gke-8gpu-spaces.txt", "nvswitch" },
        { "smi-topo/azure-nc96v4-pairs.txt", "nvlink-bridge" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = job_from(path_of(cases[i].file), missing_keys(cases[i].file));
        assert_contains(job_setting(job, "node.interconnect"), cases[i].interconnect, "%s",
                        cases[i].file);
    }
}

static void test_nvlink_to_itself_is_dropped(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_from(path_of("topo-xml/azure-ncv4-a100-pcie.xml"), "");
    assert_contains(job->warnings, ".xml:5: dropped an NVLink from GPU 0 to itself", "NCv4");
}

static void test_amd_is_refused_by_name(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    assert_null(job_try(path_of("topo-xml/rccl-8xmi250-xgmi.xml"), "", &error));
    assert_refused(error, ".xml:11: this is an AMD GPU", "MI250");
}

static void test_mixed_nics_are_described_as_such(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_from(path_of("topo-xml/dump-b200-vm-flat.xml"), "fabric.nodes=2");
    g_autofree char *text = rondo_machine_describe(job->machine);
    assert_string_equal(text, "2 nodes x 8 b200 (nvswitch), 13 x 100-400G infiniband");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_xml_files),
        cmocka_unit_test(test_smi_files),
        cmocka_unit_test(test_interconnects),
        cmocka_unit_test(test_nvlink_to_itself_is_dropped),
        cmocka_unit_test(test_amd_is_refused_by_name),
        cmocka_unit_test(test_mixed_nics_are_described_as_such),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
