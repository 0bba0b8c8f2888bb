/* Users' own schedules: published files, and files that are malformed. */
#include <string.h>

#include "base/error.h"
#include "schedule/msccl.h"
#include "tests/schedule/proofs.h"

/* Checks each placement that @msccl claims. Returns: (transfer full): its first fault, or NULL. */
static GError *fault_of(const RondoMsccl *msccl, gint64 chunk_count)
{
    const RondoSchedule *schedule = msccl->schedule;
    g_autoptr(RondoPlan) plan = rondo_plan_new((const int[]){ 0, schedule->ranks }, 1);
    RondoCall call = call_of(schedule->collective, chunk_count * schedule->chunks_per_part);
    g_autoptr(RondoCutting) cutting = rondo_msccl_cut(msccl, plan, &call, msccl->proto);
    GError *fault = NULL;
    if (msccl->in_place)
        rondo_check(schedule, cutting, TRUE, &fault);
    if (msccl->out_of_place && fault == NULL)
        rondo_check(schedule, cutting, FALSE, &fault);
    return fault;
}

static void assert_verdict(const char *name, const GError *fault)
{
    const char *message = fault != NULL ? fault->message : NULL;
    if (strcmp(name, "taccl-allgather-16.xml") == 0) {
        assert_contains(message, "deadlock: rank 0, lane 0, step 0 (recv", "%s", name);
        assert_contains(message, "each end receives before it sends", "%s", name);
    } else if (strcmp(name, "allreduce-ll-old-8.xml") == 0) {
        assert_contains(message, "rank 0 instead of ranks 0-7", "%s", name);
        assert_contains(message, "only 1 of that output's 8 chunks is right", "%s", name);
    } else {
        assert_no_error(fault, "%s", name);
    }
}

static void test_published_files(void **state G_GNUC_UNUSED)
{
    const char *folder = shared_path("files/msccl-xml");
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    int files = 0;
    for (const char *name; (name = g_dir_read_name(dir)) != NULL; files++) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(GError) error = NULL;
        g_autoptr(RondoMsccl) msccl = rondo_msccl_load(path, &error);
        assert_no_error(error, "%s", name);
        for (gint64 count = 1; count < 400000; count = 600 * count + 7) {
            g_autoptr(GError) fault = fault_of(msccl, count);
            assert_verdict(name, fault);
        }
    }
    assert_true(files >= 11);
}

/* A sound allreduce on two ranks, with the first @from replaced by @to. */
static RondoMsccl *read_edited(const char *from, const char *to, GError **error)
{
    g_autofree char *seed = file_text(RONDO_SOURCE_DIR "/tests/fuzz/seeds/msccl/allreduce.xml");
    g_autoptr(GString) text = g_string_new(seed);
    assert_int_equal(g_string_replace(text, from, to, 1), 1);
    return rondo_msccl_read("a.xml", text->str, error);
}

static void test_header(void **state G_GNUC_UNUSED)
{
    g_autoptr(RondoMsccl) msccl =
        read_edited("proto=\"Simple\"", "proto=\"LL128\" minBytes=\"8\" maxBytes=\"99\"", NULL);
    assert_string_equal(msccl->name, "pair");
    assert_int_equal(msccl->proto, RONDO_LL128);
    assert_int_equal(msccl->least_bytes, 8);
    assert_int_equal(msccl->most_bytes, 99);
    assert_true(msccl->in_place && !msccl->out_of_place);
    assert_null(fault_of(msccl, 1000));
}

static void test_malformed_files_name_the_place(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][4] = {
        { "send=\"1\"", "send=\"2\"", "a.xml:3:", "send" },
        { "recv=\"1\"", "recv=\"0\"", "a.xml:3:", "itself" },
        { "send=\"1\"", "send=\"-1\"", "a.xml:4:", "needs a send peer" },
        { "chan=\"0\"", "chan=\"64\"", "a.xml:3:", "chan" },
        { "srcoff=\"1\"", "srcoff=\"2\"", "a.xml:4:", "past the end of rank 0's input" },
        { "srcoff=\"1\"", "srcoff=\"-1\"", "a.xml:4:", "srcoff" },
        { "cnt=\"1\"", "cnt=\"2\"", "a.xml:4:", "chunk 2 is past the end" },
        { "cnt=\"1\"", "cnt=\"2147483647\"", "a.xml:4:", "cnt" },
        { "s_chunks=\"1\"", "s_chunks=\"0\"", "a.xml:11:", "rank 1's scratch" },
        { "srcbuf=\"i\"", "srcbuf=\"x\"", "a.xml:4:", "i, o or s" },
        { "type=\"s\"", "type=\"ship\"", "a.xml:4:", "step type" },
        { "hasdep=\"1\"", "depid=\"1\" deps=\"2\"", "a.xml:16:", "cycle of dependencies" },
        { "hasdep=\"1\"", "depid=\"0\" deps=\"0\"", "a.xml:11:", "cycle of dependencies" },
        { "depid=\"0\"", "depid=\"2\"", "a.xml:16:", "depid" },
        { "deps=\"0\"", "deps=\"2\"", "a.xml:16:", "deps" },
        { "s=\"2\" type", "s=\"1\" type", "a.xml:6:", "already on line 5" },
        { "gpu id=\"1\"", "gpu id=\"7\"", "a.xml:9:", "id" },
        { "ngpus=\"2\"", "ngpus=\"3\"", "a.xml:1:", "there are 2 <gpu>" },
        { "ngpus=\"2\"", "ngpus=\"99999999999999999999\"", "a.xml:1:", "ngpus" },
        { "nchunksperloop=\"2\"", "nchunksperloop=\"0\"", "a.xml:1:", "nchunksperloop" },
        { "2\" coll=\"allreduce", "3\" coll=\"allgather", "a.xml:1:", "do not divide" },
        { "coll=\"allreduce\"", "coll=\"shuffle\"", "a.xml:1:", "collective" },
        { "inplace=\"1\"", "inplace=\"0\" outofplace=\"0\"", "a.xml:1:", "neither" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(read_edited(cases[i][0], cases[i][1], &error));
        assert_refused(error, cases[i][2], "%s", cases[i][1]);
        assert_refused(error, cases[i][3], "%s", cases[i][1]);
    }
}

static void test_every_truncation_is_refused(void **state G_GNUC_UNUSED)
{
    g_autofree char *text = file_text(RONDO_SOURCE_DIR "/tests/fuzz/seeds/msccl/allreduce.xml");
    for (gsize length = strlen(g_strchomp(text)); length-- > 0;) {
        text[length] = '\0';
        g_autoptr(GError) error = NULL;
        assert_null(rondo_msccl_read("a.xml", text, &error));
        assert_refused(error, "a.xml:", "%zu bytes", length);
    }
}

static void test_well_formed_faults(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        { "depid=\"0\" deps=\"0\"", "", "no wait orders the two" },
        { "type=\"re\"", "type=\"cpy\"", "rank 0 instead of ranks 0-1" },
        { "inplace=\"1\"", "inplace=\"0\"", "overwrites the input" },
        { "chan=\"0\"", "chan=\"1\"", "deadlock" },
        { "srcoff=\"1\" cnt=\"1\"", "srcoff=\"0\" cnt=\"2\"", "mismatch" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RondoMsccl) msccl = read_edited(cases[i][0], cases[i][1], NULL);
        g_autoptr(GError) fault = fault_of(msccl, 4);
        assert_contains(fault ? fault->message : NULL, cases[i][2], "%s", cases[i][1]);
    }
}

/* Rank 0 sends its input while another lane copies that to the output. */
static void test_a_copy_onto_itself_is_no_race(void **state G_GNUC_UNUSED)
{
    g_autoptr(RondoMsccl) msccl =
        rondo_msccl_load(RONDO_SOURCE_DIR "/tests/fuzz/seeds/msccl/allgather.xml", NULL);
    assert_true(msccl->in_place && msccl->out_of_place);
    g_autoptr(GError) fault = fault_of(msccl, 1000);
    assert_no_error(fault, "allgather.xml");
}

static void test_a_few_lines_cannot_ask_for_endless_work(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new(
        "<algo coll='allreduce' ngpus='1' nchunksperloop='1048576'><gpu id='0'><tb id='0'>");
    for (int s = 0; s < 100; s++)
        g_string_append_printf(text,
                               "\n<step s='%d' type='cpy' srcbuf='i' srcoff='0' dstbuf='o' "
                               "dstoff='0' cnt='1048576'/>",
                               s);
    g_string_append(text, "</tb></gpu></algo>");
    g_autoptr(GError) error = NULL;
    assert_null(rondo_msccl_read("a.xml", text->str, &error));
    assert_refused(error, "a.xml:6: the steps up to here move more than", "100 long copies");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_published_files),
        cmocka_unit_test(test_header),
        cmocka_unit_test(test_malformed_files_name_the_place),
        cmocka_unit_test(test_every_truncation_is_refused),
        cmocka_unit_test(test_well_formed_faults),
        cmocka_unit_test(test_a_copy_onto_itself_is_no_race),
        cmocka_unit_test(test_a_few_lines_cannot_ask_for_endless_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
