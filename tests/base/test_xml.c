#include "base/xml.h"
#include "tests/support/support.h"

static void test_tree(void **state G_GNUC_UNUSED)
{
    g_autoptr(RondoXmlDocument) document = rondo_xml_parse(
        "f", "\n<?xml version='1.0' encoding='UTF-16'?>\n<A>text<!-- c -->\n<b N=' 7 '/><c/></A>",
        NULL);
    assert_non_null(document);
    const RondoXml *b = document->root->child;
    int value = 0;
    assert_true(rondo_xml_is(document->root, "a") && rondo_xml_is(b->next, "c"));
    assert_int_equal(b->line, 4);
    assert_true(rondo_xml_int(b, "n", 0, 9, &value, NULL) &&
                rondo_xml_int(b, "m", 0, 9, &value, NULL));
    assert_int_equal(value, 7);
    g_autoptr(GError) error = NULL;
    assert_false(rondo_xml_int(b, "n", 0, 6, &value, &error));
    assert_refused(error, "f:4: n of <b>: \"7\"", "out of range");
}

static void test_refusals(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text, *cause;
    } cases[] = {
        { "<a>\n<b/>", "f:2: the XML ends too early" },
        { "<a>\n<b n=\"1", "f:2: the XML ends too early" },
        { "<a>\n</b>", "f:2: mismatched tag" },
        { "<a/>\n<a/>", "f:2: junk after" },
        { "<a n='1' n='2'/>", "f:1: duplicate attribute" },
        { "<!DOCTYPE a [<!ENTITY e 'x'>]><a n='&e;'/>", "f:1: a DOCTYPE" },
        { "<!DOCTYPE a SYSTEM 'other.dtd'><a/>", "f:1: a DOCTYPE" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(rondo_xml_parse("f", cases[i].text, &error));
        assert_refused(error, cases[i].cause, "%s", cases[i].text);
    }
}

static void test_nesting_limit(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new("<a/>");
    for (int depth = 1; depth < 64; depth++)
        g_string_append(g_string_prepend(text, "<a>\n"), "</a>");
    g_autoptr(RondoXmlDocument) deepest = rondo_xml_parse("f", text->str, NULL);
    assert_non_null(deepest);
    g_autoptr(GError) error = NULL;
    g_string_append(g_string_prepend(text, "<a>\n"), "</a>");
    assert_null(rondo_xml_parse("f", text->str, &error));
    assert_refused(error, "f:65: elements are nested more than 64 deep", "65 levels");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tree),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_nesting_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
