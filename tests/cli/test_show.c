/* rondo topo and rondo schedule, and users' schedules in rondo predict. */
#include <string.h>

#include "tests/cli/run.h"

static void test_topo_show(void **state G_GNUC_UNUSED)
{
    g_auto(Run) r = run("topo show --topo dgx-a100 --nodes 4 --format json");
    assert_int_equal(json_number(&r, "nodes"), 4);
    assert_int_equal(json_number(&r, "gpus_per_node"), 8);
    assert_int_equal(json_number(&r, "nics_per_node"), 8);
    assert_int_equal(json_number(&r, "channels"), 16);
    assert_int_equal(json_number(&r, "graphs/0/bw_inter"), 24);
    assert_int_equal(json_length(&r, "orders/0/ring"), 8);
    assert_int_equal(json_number(&r, "trees/2/first/children/1"), 3);
    assert_true(YAJL_IS_NULL(json_at(&r, "trees/3/second/parent")));
}

static void test_every_listed_preset_and_gpu_is_a_machine(void **state G_GNUC_UNUSED)
{
    g_auto(Run) list = run("topo list --format json");
    assert_int_equal(json_length(&list, "presets"), 12);
    for (int i = 0; i < 12 + json_length(&list, "gpus"); i++) {
        g_autofree char *path =
            g_strdup_printf("%s/%d/name", i < 12 ? "presets" : "gpus", i < 12 ? i : i - 12);
        g_auto(Run) r = run("topo show %s%s --nodes 2",
                            i < 12 ? "--topo " : "--set node.gpu=", json_text(&list, path));
        assert_status(r, 0);
        assert_string_equal(r.err, "");
    }
}

static void test_three_ranks_show_the_textbook_ring(void **state G_GNUC_UNUSED)
{
    g_auto(Run) text = run("schedule show allreduce --ranks 3 --algo ring");
    assert_contains(text.out, "2 + 2 transfers", "the summary");
    g_auto(Run) step = run("schedule show allreduce --ranks 3 --algo ring --step 2 --format json");
    assert_int_equal(json_length(&step, "steps"), 3);
    assert_string_equal(json_text(&step, "steps/1/primitive"), "recvReduceCopySend");
    assert_int_equal(json_number(&step, "steps/1/chunk"), 1);
    assert_int_equal(json_number(&step, "steps/1/to/0"), 2);
}

static void test_check_covers_what_fits(void **state G_GNUC_UNUSED)
{
    g_auto(Run) r = run("schedule check broadcast --ranks 5 -r -1 --size 4,1001 --format json");
    assert_status(r, 0);
    assert_int_equal(json_length(&r, "rows"), 3);
    assert_int_equal(json_number(&r, "rows/0/cases"), 5 * 2 * 2);
}

static const char *write_exchange(const char *name, const char *first, const char *second)
{
    g_autoptr(GString) xml = g_string_new(NULL);
    g_string_printf(
        xml, "<algo name=\"%s\" coll='allgather' ngpus='2' nchunksperloop='2' inplace='1'>\n",
        name);
    for (int rank = 0; rank < 2; rank++) {
        g_string_append_printf(xml, "<gpu id='%d'><tb id='0' send='%d' recv='%d' chan='0'>\n", rank,
                               1 - rank, 1 - rank);
        for (int s = 0; s < 2; s++)
            g_string_append_printf(
                xml,
                "<step s='%d' type='%s' srcbuf='o' srcoff='%d' dstbuf='o' dstoff='%d' cnt='1'/>\n",
                s, s == 0 ? first : second, rank, 1 - rank);
        g_string_append(xml, "</tb></gpu>\n");
    }
    return temp_file("exchange.xml", g_string_append(xml, "</algo>\n")->str);
}

static void test_a_users_schedule_is_proved_before_it_is_timed(void **state G_GNUC_UNUSED)
{
    write_exchange("mine", "s", "r");
    g_auto(Run) r = run("predict allgather --topo textbook --schedule exchange.xml --algo ring "
                        "--size 100K --format json");
    assert_string_equal(json_text(&r, "rows/1/algo"), "mine");
    assert_close(json_number(&r, "rows/1/time_us"), 1 + 51200 / 50e3, 1e-6,
                 "one hop of half the size");
    g_auto(Run) other = run("predict allreduce --schedule exchange.xml");
    assert_status(other, 2);
    g_auto(Run) more = run("predict allgather --schedule exchange.xml --nodes 2");
    assert_status(more, 2);

    write_exchange("mine", "r", "s");
    g_auto(Run) stuck = run("predict --schedule exchange.xml");
    assert_status(stuck, 1);
    assert_contains(stuck.err, "deadlock", "predict");
}

static void test_a_name_stays_text(void **state G_GNUC_UNUSED)
{
    write_exchange("=1+1,'`touch owned`'@x&quot;&lt;b>_2", "s", "r");
    g_auto(Run) r = run(
        "predict --schedule exchange.xml --algo ring --size 1K,1M --format csv --plot names.svg");
    assert_status(r, 0);
    assert_contains(r.out, ",\"'=1+1,'`touch owned`'@x\"\"<b>_2\",", "CSV");
    g_autofree char *svg = file_text(temp_path("names.svg"));
    assert_contains(svg, "=1+1,'`touch owned`'@x\"&lt;b>_2", "SVG");
    assert_false(g_file_test(temp_path("owned"), G_FILE_TEST_EXISTS));
}

static void test_real_schedules(void **state G_GNUC_UNUSED)
{
    const char *folder = shared_path("files/msccl-xml");
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    int sound = 0;
    for (const char *file = g_dir_read_name(files); file != NULL; file = g_dir_read_name(files)) {
        int status = strcmp(file, "taccl-allgather-16.xml") == 0 ||
                     strcmp(file, "allreduce-ll-old-8.xml") == 0;
        g_auto(Run) check = run("schedule check '%s/%s'", folder, file);
        assert_status(check, status);
        g_auto(Run) events =
            run("predict --schedule '%s/%s' --size 1000,8M --engine events --format json", folder,
                file);
        assert_status(events, status);
        if (status != 0)
            continue;
        g_auto(Run) model = run(
            "predict --schedule '%s/%s' --size 1000,8M --engine model --format json", folder, file);
        assert_close(json_number(&model, "rows/1/single_call_us"),
                     json_number(&events, "rows/1/single_call_us"), 0.25, "%s", file);
        sound++;
    }
    assert_int_equal(sound, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_topo_show),
        cmocka_unit_test(test_every_listed_preset_and_gpu_is_a_machine),
        cmocka_unit_test(test_three_ranks_show_the_textbook_ring),
        cmocka_unit_test(test_check_covers_what_fits),
        cmocka_unit_test(test_a_users_schedule_is_proved_before_it_is_timed),
        cmocka_unit_test(test_a_name_stays_text),
        cmocka_unit_test(test_real_schedules)
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
