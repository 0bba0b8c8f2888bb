/* What `rondo run --compare` prints and writes. Nothing here depends on the machine's speed. */
#include <string.h>

#include "tests/exec_run/job.h"

#define QUICKLY "-n 2 --compare"

static double row_number(const Run *run, int row, const char *key)
{
    g_autofree char *path = g_strdup_printf("rows/%d/%s", row, key);
    return json_number(run, path);
}

static const char *row_text(const Run *run, int row, const char *key)
{
    g_autofree char *path = g_strdup_printf("rows/%d/%s", row, key);
    return json_text(run, path);
}

static void check_row(const Run *measured, int row)
{
    g_auto(Run) predicted =
        run("predict %s --topo m.topo.ini --calibration m.calibration.ini --size %.0f --algo %s "
            "--proto %s --channels %.0f --format json",
            row_text(measured, row, "collective"), row_number(measured, row, "size_bytes"),
            row_text(measured, row, "algo"), row_text(measured, row, "proto"),
            row_number(measured, row, "channels"));
    assert_status(predicted, 0);
    if (json_length(&predicted, "warnings") > 0)
        fail_msg("%s", json_text(&predicted, "warnings/0"));
    double predicted_us = row_number(measured, row, "predicted_us");
    assert_close(row_number(&predicted, 0, "time_us"), predicted_us, 0, "row %d", row);
    assert_close(1 + row_number(measured, row, "difference_pct") / 100,
                 row_number(measured, row, "time_us") / predicted_us, 1e-4, "row %d", row);
}

static void test_the_files_give_the_same_figures(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *flags;
        int links;
    } cases[] = {
        { "allreduce --ranks 3 --launch thread --algo auto,tree", 0 },
        { "alltoall --ranks 2 --launch single --transport tcp --algo auto,pairwise", 2 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Run) measured =
            run("run %s --size 24,1M " QUICKLY " --out m --format json", cases[i].flags);
        assert_all_right(&measured, 4);
        for (int row = 0; row < 4; row++)
            check_row(&measured, row);
        assert_int_equal(json_length(&measured, "probes/links"), cases[i].links);
        assert_int_equal(YAJL_IS_NULL(json_at(&measured, "probes/shm_gbs")), cases[i].links > 0);
        assert_int_equal(YAJL_IS_NULL(json_at(&measured, "probes/network_gbs")),
                         cases[i].links == 0);
    }
}

static void test_the_table_is_still_nccl_tests(void **state G_GNUC_UNUSED)
{
    g_auto(Run) measured = run("run allreduce --ranks 2 --size 64K,0,8 " QUICKLY " --plot p.svg");
    assert_status(measured, 0);
    g_autoptr(GPtrArray) rows = table_rows(measured.out);
    assert_int_equal(rows->len, 3);
    assert_contains(measured.out, "measured  predicted  difference", "the comparison");
    g_autofree char *picture = file_text(temp_path("p.svg"));
    assert_contains(picture, "measured / predicted", "the plot");

    g_auto(Run) read =
        run("store import %s --db runs.db --format json", temp_file("run.log", measured.out));
    assert_status(read, 0);
    assert_int_equal(json_length(&read, "runs"), 1);
    assert_int_equal(json_length(&read, "runs/0/rows"), 2); /* it drops size 0 */
}

static void test_a_schedule_is_predicted_and_a_switch_is_not(void **state G_GNUC_UNUSED)
{
    g_auto(Run) csv = run("run allreduce --algo nvls --schedule " RONDO_SOURCE_DIR
                          "/tests/fuzz/seeds/msccl/allreduce.xml --size 4K --format csv " QUICKLY);
    assert_status(csv, 0);
    assert_contains(csv.err, "nvls is not predicted", "the warning");
    assert_true(g_regex_match_simple(",predicted_us,difference_pct\n.*,nvls,.*,,\n"
                                     ".*,pair,.*,[0-9.]+,-?[0-9.e-]+\n$",
                                     csv.out, 0, 0));
}

static void test_crowded_ranks_get_a_warning(void **state G_GNUC_UNUSED)
{
    need("taskset and core 0", "taskset -c 0 true");
    g_auto(Run) crowded = shell("taskset -c 0 $RONDO run broadcast --ranks 2 --size 8 " QUICKLY);
    assert_status(crowded, 0);
    assert_contains(crowded.err, "ranks outnumber cores", "the warning");
}

static void test_a_bad_out_is_refused_before_any_work(void **state G_GNUC_UNUSED)
{
    g_auto(Run) alone = run("run allreduce --ranks 2 --out m");
    assert_status(alone, 2);
    assert_contains(alone.err, "--out: add --compare", "without --compare");
    g_auto(Run) nowhere = run("run allreduce --ranks 2 --compare --out missing/m");
    assert_status(nowhere, 2);
    assert_contains(nowhere.err, "missing/m.topo.ini", "without a folder");
    assert_string_equal(nowhere.out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_files_give_the_same_figures),
        cmocka_unit_test(test_the_table_is_still_nccl_tests),
        cmocka_unit_test(test_a_schedule_is_predicted_and_a_switch_is_not),
        cmocka_unit_test(test_crowded_ranks_get_a_warning),
        cmocka_unit_test(test_a_bad_out_is_refused_before_any_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
