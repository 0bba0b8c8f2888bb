#include "base/ini.h"
#include "tests/support/support.h"

static gboolean record(const char *section, const char *key, const char *value, const char *where,
                       void *data, GError **error G_GNUC_UNUSED)
{
    g_string_append_printf(data, "%s [%s] %s=%s|", where, section, key, value);
    return TRUE;
}

static char *entries_of(const char *text, GError **error)
{
    GString *entries = g_string_new(NULL);
    return g_string_free(entries, !rondo_ini_parse("f", text, record, entries, error));
}

static void test_entries(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text, *want;
    } cases[] = {
        { "a=1", "f:1 [] a=1|" },
        { "# c\n\n[ s ] # c\na = 1 # c\n", "f:4 [s] a=1|" },
        { "[s]\na = 1\n   b = 2\n\f\tc: 3", "f:2 [s] a=1|f:3 [s] b=2|f:4 [s] c=3|" },
        { "; c\na = 1 ; c", "f:2 [] a=1|" },
        { "a = run#2.xml\nb = 1# c", "f:1 [] a=run#2.xml|f:2 [] b=1|" },
        { "a = ring ; allgather:tree", "f:1 [] a=ring ; allgather:tree|" },
        { "a = \"x y\"\nb = '^z'", "f:1 [] a=x y|f:2 [] b=^z|" },
        { "a ==mlx5_0:1", "f:1 [] a==mlx5_0:1|" },
        { "a =", "f:1 [] a=|" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *entries = entries_of(cases[i].text, &error);
        assert_no_error(error, "%s", cases[i].text);
        assert_string_equal(entries, cases[i].want);
    }
}

static void test_long_lines_stay_whole(void **state G_GNUC_UNUSED)
{
    g_autofree char *value = g_strnfill(5000, 'x');
    g_autofree char *text = g_strdup_printf("# %s\na = %s\nb: %s\n", value, value, value);
    g_autofree char *want = g_strdup_printf("f:2 [] a=%s|f:3 [] b=%s|", value, value);
    g_autofree char *entries = entries_of(text, NULL);
    assert_contains(entries, want, "long lines");
}

static void test_bad_lines(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text, *cause;
    } cases[] = {
        { "a=1\n[node", "f:2: expected" },
        { "a=1\n\ngpus 8\nb=2", "f:3: expected" },
        { "[node] gpus = 4", "f:1: expected" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(entries_of(cases[i].text, &error));
        assert_refused(error, cases[i].cause, "%s", cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_entries),
        cmocka_unit_test(test_long_lines_stay_whole),
        cmocka_unit_test(test_bad_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
