/* Encodings, gzip, standard input, and logs of great length. */
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/limits.h"
#include "tests/traces/logs.h"
#include "traces/draft.h"

/* Enough for lines and characters to straddle the reader's blocks. */
#define NOISE_LINES 30000

static void test_encodings_and_line_ends(void **state G_GNUC_UNUSED)
{
    static const char *const encodings[] = { "UTF-8", "UTF-16LE", "UTF-16BE" };
    static const char *const ends[] = { "\n", "\r\n", "\r" };
    for (int i = 0; i < 3 * 3 * 2; i++) {
        /* g_string_replace() takes quadratic time, so it gets only the short part. */
        g_autoptr(GString) log = g_string_new("\n" WHOLE_LOG);
        g_string_replace(log, "\n", ends[i % 3], 0);
        g_autoptr(GString) text = g_string_new(i / 9 ? "\ufeffJob starts" : "Job starts");
        for (int line = 1; line < NOISE_LINES; line++) {
            g_string_append(text, ends[i % 3]);
            g_string_append(text, line % 2 ? "\U0001F680 go" : "caf\u00e9");
        }
        g_string_append(text, log->str);
        gsize length = 0;
        g_autofree char *bytes =
            g_convert(text->str, -1, encodings[i / 3 % 3], "UTF-8", NULL, &length, NULL);
        const RondoRun *run = run_at(read_path(temp_bytes("wide.log", bytes, length), 1), 0);
        assert_text(rows_text(run), ROW_TIMES, encodings[i / 3 % 3]);
        assert_int_equal(run->line, NOISE_LINES + 1);
    }
}

static void test_stray_bytes_in_a_good_log(void **state G_GNUC_UNUSED)
{
    static const char bytes[] = "caf\xe9\n" FIRST_ROW "\0\0\0\a\033[1m" SECOND_ROW "\0\0";
    assert_string_equal(
        rows_text(run_at(read_path(temp_bytes("nul.log", bytes, sizeof bytes), 1), 0)), ROW_TIMES);
}

static void test_gzip(void **state G_GNUC_UNUSED)
{
    const char *path = temp_path("job.log.gz");
    gzFile file = gzopen(path, "wb");
    assert_true(gzputs(file, PARAMETERS FIRST_ROW) > 0 && gzflush(file, Z_FULL_FLUSH) == Z_OK);
    gsize first_part = (gsize)gzoffset(file), length = 0;
    assert_true(gzputs(file, SECOND_ROW) > 0 && gzclose(file) == Z_OK);
    assert_string_equal(rows_text(run_at(read_path(path, 1), 0)), ROW_TIMES);

    g_autofree char *bytes = NULL;
    assert_true(g_file_get_contents(path, &bytes, &length, NULL));
    const Read *read = read_path(temp_bytes("cut.gz", bytes, first_part), 1);
    assert_string_equal(rows_text(run_at(read, 0)), "1000000 100 125 0");
    assert_contains(facts_text(run_at(read, 0), "log.cut"), "breaks off", "cut");
    bytes[length - 6] ^= 1;
    read = try_path(temp_bytes("bad.gz", bytes, length), RONDO_UNNAMED_COLLECTIVE);
    assert_refused(read->error, "the gzipped data is damaged", "checksum");
}

static void test_standard_input(void **state G_GNUC_UNUSED)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], WHOLE_LOG, strlen(WHOLE_LOG)), strlen(WHOLE_LOG));
    assert_true(close(ends[1]) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    const RondoRun *run = run_at(read_path("-", 1), 0);
    assert_string_equal(rows_text(run), ROW_TIMES);
    assert_string_equal(run->file, "-");
    assert_string_equal(run->name, "stdin");
}

static void test_refusals(void **state G_GNUC_UNUSED)
{
    const RondoCollective none = RONDO_UNNAMED_COLLECTIVE;
    assert_refused(try_path(temp_path("absent"), none)->error, "absent: No such file", "absent");
    assert_refused(try_path(RONDO_SOURCE_DIR, none)->error, "directory", "a folder");
    assert_refused(try_text(" \n\n")->error, "job.out:1: the file is empty", "empty");
    assert_refused(try_text("Dear all,\n")->error, "job.out:1: found no output", "prose");
    assert_refused(try_text("\nPK\3\4")->error, "job.out:2: this is binary data", "zip");
    g_autofree char *line = g_strnfill(RONDO_MAX_LINE_BYTES, 'x');
    g_autofree char *longest = g_strconcat(FIRST_ROW, line, "\n" SECOND_ROW, NULL);
    assert_string_equal(rows_text(run_at(try_text(longest), 0)), ROW_TIMES);
    g_autofree char *too_long = g_strconcat(FIRST_ROW "x", line, NULL);
    assert_refused(try_text(too_long)->error, "job.out:2: the line is over the limit of 16 MiB",
                   "long");
}

static void test_an_endless_table_loses_no_row(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new("export NCCL_ALGO=Ring\n" PARAMETERS DEVICES HEADINGS);
    for (int cycle = 0; cycle < RONDO_HELD_ROWS + 1; cycle++)
        g_string_append(text, FIRST_ROW SECOND_ROW);
    const Read *read = read_path(temp_file("endless.log", text->str), 3);
    for (guint i = 0; i < 3; i++) {
        assert_int_equal(run_at(read, i)->rows->len, i < 2 ? RONDO_HELD_ROWS : 2);
        assert_string_equal(shape_text(run_at(read, i)), "allreduce 4x1 on 2");
        assert_string_equal(facts_text(run_at(read, i), "NCCL_ALGO"), "Ring");
    }
    assert_contains(read->warnings, "read as several runs", "stated");
}

static gboolean refuse_run(RondoRun *run, void *calls, GError **error)
{
    rondo_run_free(run);
    ++*(int *)calls;
    return rondo_fail(error, RONDO_ERROR_FAILED, "full");
}

static void test_the_caller_can_stop_it(void **state G_GNUC_UNUSED)
{
    static const char *const logs[] = {
        WHOLE_LOG WHOLE_LOG WHOLE_LOG, "run,size_bytes,time_us\na,8,1\nb,8,1\nc,8,1\n",
        "{\"nccl_version\":22809}{\"nccl_version\":22809}{\"nccl_version\":22809}"
    };
    for (gsize i = 0; i < G_N_ELEMENTS(logs); i++) {
        g_autoptr(RondoNotes) notes = rondo_notes_new();
        g_autoptr(GError) error = NULL;
        int calls = 0;
        assert_false(rondo_log_read(temp_file("three.log", logs[i]), RONDO_ALLREDUCE, refuse_run,
                                    &calls, notes, &error));
        assert_int_equal(calls, 1);
        assert_string_equal(error->message, "full");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_encodings_and_line_ends),
        cmocka_unit_test(test_stray_bytes_in_a_good_log),
        cmocka_unit_test(test_gzip),
        cmocka_unit_test(test_standard_input),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_an_endless_table_loses_no_row),
        cmocka_unit_test(test_the_caller_can_stop_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
