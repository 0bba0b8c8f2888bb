#include <unistd.h>

#include "base/files.h"
#include "tests/support/support.h"

static void test_outputs_that_would_do_harm(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_ptr_array_add(inputs, (char *)temp_file("in/topo.ini", "x"));
    assert_int_equal(symlink("in/topo.ini", temp_path("alias")), 0);
    static const struct {
        const char *name, *cause;
    } cases[] = {
        { "in/../in/topo.ini", "this is an input" },
        { "alias", "this is an input" },
        { "absent/out.svg", "there is no folder" },
        { "in", "not an ordinary file" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(rondo_file_check_output(temp_path(cases[i].name), inputs, &error));
        assert_refused(error, cases[i].cause, "%s", cases[i].name);
    }
    assert_true(rondo_file_check_output(temp_path("in/out.svg"), inputs, NULL));
}

static void test_write_goes_through_a_link(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) contents = g_bytes_new_static("new", 3);
    const char *target = temp_file("target", "older and longer");
    assert_int_equal(symlink(target, temp_path("link")), 0);
    assert_true(rondo_file_write(temp_path("link"), contents, NULL));
    g_autofree char *text = file_text(target);
    assert_string_equal(text, "new");

    g_autoptr(GError) error = NULL;
    assert_false(rondo_file_write(temp_path("absent/out"), contents, &error));
    assert_refused(error, "absent/out was not written", "no folder");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_outputs_that_would_do_harm),
        cmocka_unit_test(test_write_goes_through_a_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
