#include "base/names.h"
#include "tests/support/support.h"

static int parse_algo(const char *text, GError **error)
{
    return rondo_name_parse(rondo_algo_names, "algorithm", text, error);
}

static void test_spellings(void **state G_GNUC_UNUSED)
{
    static const struct {
        int (*parse)(const char *, GError **);
        const char *text;
        int want;
    } cases[] = {
        { rondo_collective_parse, "allreduce", RONDO_ALLREDUCE },
        { rondo_collective_parse, "all_reduce_perf", RONDO_ALLREDUCE },
        { rondo_collective_parse, "ReduceScatter", RONDO_REDUCESCATTER },
        { rondo_collective_parse, "all-to-all", RONDO_ALLTOALL },
        { rondo_collective_parse, "custom", -1 },
        { rondo_collective_parse, "", -1 },
        { rondo_type_parse, "bf16", RONDO_BFLOAT16 },
        { rondo_type_parse, "Float32", RONDO_FLOAT },
        { rondo_type_parse, "half", RONDO_HALF },
        { rondo_type_parse, "int", RONDO_INT32 },
        { rondo_type_parse, "float128", -1 },
        { parse_algo, "NVLSTree", RONDO_NVLS_TREE },
        { parse_algo, "COLLNET_CHAIN", RONDO_COLLNET_CHAIN },
        { parse_algo, "best", RONDO_ALGO_BEST },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_close(cases[i].parse(cases[i].text, NULL), cases[i].want, 0, "%s", cases[i].text);
}

static void test_unknown_name_lists_the_choices(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    assert_int_equal(rondo_name_parse(rondo_proto_names, "protocol", "ll64", &error), -1);
    assert_refused(error, "unknown protocol \"ll64\"; choose from ll, ll128, simple", "ll64");
}

static void test_nearest(void **state G_GNUC_UNUSED)
{
    assert_string_equal(rondo_name_nearest(rondo_collective_names, "alreduce"), "allreduce");
    assert_string_equal(rondo_name_nearest(rondo_collective_names, "BRODCAST"), "broadcast");
    assert_string_equal(rondo_name_nearest(rondo_algo_names, "rnig"), "ring");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spellings),
        cmocka_unit_test(test_unknown_name_lists_the_choices),
        cmocka_unit_test(test_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
