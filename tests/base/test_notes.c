#include "base/notes.h"
#include "tests/support/support.h"

static void test_notes_are_unique_and_bounded(void **state G_GNUC_UNUSED)
{
    g_autoptr(RondoNotes) notes = rondo_notes_new();
    for (int i = 0; i < 1000; i++) {
        rondo_assume(notes, "assumption %d", i % 2);
        rondo_warn(notes, "warning %d", i);
    }
    g_autofree char *assumed = notes_text(notes->assumed);
    assert_string_equal(assumed, "assumption 0\nassumption 1\n");
    g_autofree char *warnings = notes_text(notes->warnings);
    assert_true(g_str_has_suffix(warnings, "warning 99\nand more that are not shown\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_notes_are_unique_and_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
