/* What one release stored, every later one opens whole. */
#include <glib/gstdio.h>

#include "tests/traces/stored.h"
#include "traces/store_schema.h"

static const char *store_of_version(int version)
{
    g_autofree char *source =
        g_strdup_printf(RONDO_SOURCE_DIR "/tests/traces/stores/version-%d.sql", version);
    g_autofree char *sql = file_text(source);
    g_remove(temp_path("old.db"));
    execute_sql(temp_path("old.db"), sql);
    return temp_path("old.db");
}

/* Returns: (transfer full): the first run of version-1.sql. */
static RondoRun *rich_run(void)
{
    static const RondoMeasured rows[] = { { 16LL << 30, 91234.5, 91000.25, 0 },
                                          { 8, 12.5, 11.75, 7 },
                                          { 8, 13, 0, -1 } };
    RondoRun *run = rondo_run_new();
    run->id = g_strdup("f00d00000001");
    run->name = g_strdup("rack's.log#2");
    run->file = g_strdup("logs/rack's.log");
    run->line = 57;
    run->source = g_strdup("nccl");
    run->collective = RONDO_REDUCE;
    run->type = RONDO_BFLOAT16;
    run->op = RONDO_MAX;
    run->root = 3;
    run->grouped = 4;
    run->ranks = 8;
    run->groups = run->nodes = 2;
    g_ptr_array_add(run->hosts, g_strdup("zürich-2"));
    g_ptr_array_add(run->hosts, g_strdup("basel-1"));
    g_array_append_vals(run->rows, rows, G_N_ELEMENTS(rows));
    rondo_run_add_fact(run, "nccl.version", "2.27.5", 60, "NCCL version 2.27.5+cuda12.9");
    rondo_run_add_fact(run, "log.transport", "SHM", 71,
                       "Channel 00 : 0[0] -> 1[1] via SHM/direct/direct");
    rondo_run_add_fact(run, "log.transport", "NET/IB", 72,
                       "Channel 00/0 : 7[7] -> 8[0] [send] via NET/IB/0");
    rondo_run_add_fact(run, "job.launch", "process", 0, NULL);
    return run;
}

static void test_version_1_opens_whole(void **state G_GNUC_UNUSED)
{
    g_autoptr(RondoRun) want = rich_run();
    for (RondoStoreMode mode = RONDO_STORE_READ; mode <= RONDO_STORE_CREATE; mode++) {
        const char *path = store_of_version(1);
        g_autoptr(GBytes) before = file_bytes(path);
        g_autoptr(RondoStore) store = rondo_store_open(path, mode, NULL);
        assert_non_null(store);
        g_autoptr(GPtrArray) ids = rondo_store_ids(store, "", NULL);
        assert_int_equal(ids->len, 2);
        g_autofree char *imported = NULL;
        g_autoptr(RondoRun) full = rondo_store_load(store, ids->pdata[0], &imported, NULL);
        assert_same_run(full, want);
        assert_string_equal(imported, "2026-01-02T03:04:05Z");
        g_autoptr(RondoRun) bare = rondo_store_load(store, ids->pdata[1], NULL, NULL);
        assert_true(bare->collective == RONDO_UNNAMED_COLLECTIVE);
        assert_int_equal(bare->ranks + bare->nodes + bare->hosts->len + bare->facts->len, 0);
        assert_int_equal(bare->rows->len, 1);
        if (mode == RONDO_STORE_READ)
            assert_file_is(path, before);
    }
}

/* This fails if a released step is edited, or a new one comes without its store. */
static void test_every_version_migrates_to_the_tables_of_a_new_store(void **state G_GNUC_UNUSED)
{
    static const char sql[] = "SELECT sql FROM sqlite_master ORDER BY name; PRAGMA user_version; "
                              "PRAGMA application_id";
    g_autofree char *want = query_sql(store_of("new.db", 0, 0), sql);
    for (int version = 1; version <= rondo_store_latest(rondo_store_steps); version++) {
        const char *path = store_of_version(version);
        assert_int_equal(add_runs(path, 0, 1, 1, NULL), 1);
        g_autofree char *got = query_sql(path, sql);
        assert_string_equal(got, want);
    }
}

static int migrate(const char *path, const char *const *steps, int *version)
{
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    int code = rondo_store_migrate(db, steps, version);
    sqlite3_close(db);
    return code;
}

static void test_each_step_is_taken_once_and_whole(void **state G_GNUC_UNUSED)
{
    static const char sql[] =
        "PRAGMA user_version; SELECT DISTINCT note FROM runs; SELECT count(*) FROM times";
    const char *steps[] = { rondo_store_steps[0], "ALTER TABLE runs ADD note DEFAULT 'two'",
                            "DELETE FROM times; UPDATE nothing SET a = 1", NULL };
    const char *path = store_of_version(1);
    int version = 0;
    assert_int_equal(migrate(path, steps, &version), SQLITE_ERROR);
    g_autofree char *halted = query_sql(path, sql);
    assert_string_equal(halted, "2\ntwo\n4\n");

    steps[2] = "UPDATE runs SET note = note || ', three'";
    for (int again = 0; again < 2; again++) {
        assert_int_equal(migrate(path, steps, &version), SQLITE_OK);
        assert_int_equal(version, 3);
        g_autofree char *done = query_sql(path, sql);
        assert_string_equal(done, "3\ntwo, three\n4\n");
    }
}

static void test_an_import_stops_when_a_newer_rondo_migrates(void **state G_GNUC_UNUSED)
{
    const char *path = store_of("overtaken.db", 1, 1);
    g_autoptr(RondoStore) store = rondo_store_open(path, RONDO_STORE_CREATE, NULL);
    execute_sql(path, "PRAGMA user_version = 1000");
    g_autoptr(GBytes) before = file_bytes(path);
    g_autoptr(RondoRun) run = numbered_run(1, 1);
    g_autoptr(GError) error = NULL;
    gboolean is_new = FALSE;
    assert_false(rondo_store_add(store, run, &is_new, &error));
    assert_refused(error, "newer Rondo", "the second run");
    assert_file_is(path, before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_version_1_opens_whole),
        cmocka_unit_test(test_every_version_migrates_to_the_tables_of_a_new_store),
        cmocka_unit_test(test_each_step_is_taken_once_and_whole),
        cmocka_unit_test(test_an_import_stops_when_a_newer_rondo_migrates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
