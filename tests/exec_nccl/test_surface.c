/* What the library exports, its header declares and its page lists. */
#include <dlfcn.h>
#include <string.h>

#include "tests/exec_nccl/harness.h"

#ifndef NVIDIA_HEADER
#define NVIDIA_HEADER ""
#define NVIDIA_LIBRARY ""
#endif

#define OUR_HEADER RONDO_SOURCE_DIR "/exec/nccl/nccl.h"

/* Returns: (transfer full): the set of what the first group of @pattern matches in @text. */
static GHashTable *names_in(const char *text, const char *pattern)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_hash_table_add(names, g_match_info_fetch(match, 1));
    assert_true(g_hash_table_size(names) > 0);
    return names;
}

static GHashTable *names_in_file(const char *path, const char *pattern)
{
    g_autofree char *text = file_text(path);
    return names_in(text, pattern);
}

static GHashTable *symbols_of(const char *library, const char *pattern)
{
    g_auto(Outcome) nm = run_command("nm --dynamic --defined-only --format=posix '%s'", library);
    return names_in(nm.out, pattern);
}

static GHashTable *functions_of_nccl(void)
{
    return names_in_file(RONDO_SOURCE_DIR "/tests/exec_nccl/functions.txt", "^(nccl\\w+)$");
}

static GHashTable *functions_of_our_header(void)
{
    return names_in_file(OUR_HEADER, "^RONDO_NCCL_(?:API\\(|DECLARE\\([^,]+, )(nccl\\w+)");
}

static void assert_within(GHashTable *part, GHashTable *whole, const char *what)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, part);
    for (void *name = NULL; g_hash_table_iter_next(&iter, &name, NULL);)
        if (!g_hash_table_contains(whole, name))
            fail_msg("%s: only one side has %s", what, (char *)name);
}

static void assert_same(GHashTable *a, GHashTable *b, const char *what)
{
    assert_within(a, b, what);
    assert_within(b, a, what);
}

static void test_it_exports_nccls_functions_and_nothing_else(void **state G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) wanted = functions_of_nccl();
    g_autoptr(GHashTable) weak = symbols_of(RONDO_NCCL_LIBRARY, "^(\\S+) W");
    g_autoptr(GHashTable) profiled = symbols_of(RONDO_NCCL_LIBRARY, "^p(\\S+) T");
    g_autoptr(GHashTable) all = symbols_of(RONDO_NCCL_LIBRARY, "^(\\S+) ");
    assert_same(weak, wanted, "the exports");
    assert_same(profiled, wanted, "the exports with the prefix p");
    assert_int_equal(g_hash_table_size(all), 2 * g_hash_table_size(wanted));
}

static void test_every_declaration_has_a_static_check(void **state G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) declared = functions_of_our_header();
    g_autoptr(GHashTable) checked =
        names_in_file(RONDO_SOURCE_DIR "/tests/exec_nccl/programs/abi.c",
                      "^(?:TAKES\\(|RETURNS\\([^,]+, )(nccl\\w+)");
    assert_same(declared, checked, "nccl.h and abi.c");
}

static void test_it_agrees_with_nvidias_header_and_library(void **state G_GNUC_UNUSED)
{
    need_nvidia();
    g_autoptr(GHashTable) ours = functions_of_our_header();
    g_autoptr(GHashTable) theirs = names_in_file(NVIDIA_HEADER, " p(nccl\\w+)\\(");
    assert_within(theirs, ours, "the headers' functions");
    g_autoptr(GHashTable) our_macros = names_in_file(OUR_HEADER, "^#define (NCCL_\\w+)");
    g_autoptr(GHashTable) their_macros = names_in_file(NVIDIA_HEADER, "^#define (NCCL_\\w+)");
    assert_within(their_macros, our_macros, "the headers' macros");
    g_autoptr(GHashTable) listed = functions_of_nccl();
    g_autoptr(GHashTable) exported = symbols_of(NVIDIA_LIBRARY, "^p(nccl\\S+) T");
    assert_within(exported, listed, "the libraries");

    g_auto(Outcome) our_bytes = run_command("'%s/nccl_abi_ours'", RONDO_PROGRAMS);
    g_auto(Outcome) their_bytes = run_command("'%s/nccl_abi_nvidia'", RONDO_PROGRAMS);
    assert_contains(their_bytes.out, "efbefeca", "the magic number of the config");
    assert_string_equal(our_bytes.out, their_bytes.out);
}

/* All that take an id by value are implemented. The others get zeros for all their arguments. */
static gboolean says_it_is_lacking(const char *name)
{
    typedef ncclResult_t Function(long, long, long, long, long, long, long, long);
    if (strcmp(name, "ncclCommInitRank") == 0 || strcmp(name, "ncclCommInitRankConfig") == 0 ||
        strcmp(name, "ncclGroupStart") == 0)
        return FALSE;
    Function *function = (Function *)dlsym(RTLD_DEFAULT, name);
    ncclResult_t result = function(0, 0, 0, 0, 0, 0, 0, 0);
    g_autofree char *text = g_strconcat(name, ": librondo-nccl does not implement", NULL);
    if (!g_str_has_prefix(ncclGetLastError(NULL), text))
        return FALSE;
    if (!g_regex_match_simple("^nccl(Team|LLA2ACalcSlots|ParamDumpAll)", name, 0, 0))
        assert_int_equal(result, ncclInvalidUsage);
    return TRUE;
}

static void test_the_page_lists_what_is_lacking(void **state G_GNUC_UNUSED)
{
    g_autofree char *page = file_text(RONDO_SOURCE_DIR "/docs/nccl.md");
    const char *section = strstr(page, "## Functions that it lacks");
    assert_non_null(section);
    g_autoptr(GHashTable) listed = names_in(strstr(section, "\n|"), "`(nccl\\w+)`");
    g_autoptr(GHashTable) lacking = functions_of_nccl();
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, lacking);
    for (void *name = NULL; g_hash_table_iter_next(&iter, &name, NULL);)
        if (!says_it_is_lacking(name))
            g_hash_table_iter_remove(&iter);
    assert_same(listed, lacking, "docs/nccl.md and the library");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        nccl_test(test_it_exports_nccls_functions_and_nothing_else),
        nccl_test(test_every_declaration_has_a_static_check),
        nccl_test(test_it_agrees_with_nvidias_header_and_library),
        nccl_test(test_the_page_lists_what_is_lacking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
