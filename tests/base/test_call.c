#include "base/call.h"
#include "tests/support/support.h"

static void test_busbw_factor(void **state G_GNUC_UNUSED)
{
    /* nccl-tests' factors: 2(n-1)/n for allreduce, (n-1)/n where a message has parts, else 1. */
    static const struct {
        RondoCollective collective;
        int ranks;
        double want;
    } cases[] = {
        { RONDO_ALLREDUCE, 1, 0 },        { RONDO_ALLREDUCE, 2, 1 },
        { RONDO_ALLREDUCE, 16, 1.875 },   { RONDO_ALLGATHER, 8, 0.875 },
        { RONDO_REDUCESCATTER, 4, 0.75 }, { RONDO_ALLTOALL, 2, 0.5 },
        { RONDO_BROADCAST, 8, 1 },        { RONDO_REDUCE, 8, 1 },
        { RONDO_SENDRECV, 8, 1 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_close(rondo_busbw_factor(cases[i].collective, cases[i].ranks), cases[i].want, 1e-12,
                     "%s on %d", rondo_collective_names[cases[i].collective], cases[i].ranks);
}

static void test_sizes_are_rounded(void **state G_GNUC_UNUSED)
{
    static const struct {
        RondoCollective collective;
        RondoType type;
        int ranks;
        gboolean as_nccl_tests;
        gint64 asked, count, bytes;
    } cases[] = {
        { RONDO_ALLREDUCE, RONDO_FLOAT, 8, TRUE, 8, 2, 8 },
        { RONDO_ALLREDUCE, RONDO_DOUBLE, 8, FALSE, 23, 2, 16 },
        { RONDO_ALLGATHER, RONDO_FLOAT, 8, TRUE, 64, 0, 0 },
        { RONDO_ALLGATHER, RONDO_FLOAT, 8, FALSE, 64, 2, 64 },
        { RONDO_REDUCESCATTER, RONDO_HALF, 3, TRUE, 1024, 168, 1008 },
        { RONDO_REDUCESCATTER, RONDO_HALF, 3, FALSE, 1024, 170, 1020 },
        { RONDO_ALLGATHER, RONDO_INT8, 1048576, TRUE, 1LL << 40, 1048576, 1LL << 40 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        RondoCall call = { .collective = cases[i].collective, .type = cases[i].type };
        rondo_call_set_bytes(&call, cases[i].ranks, cases[i].asked, cases[i].as_nccl_tests);
        assert_close(call.count, cases[i].count, 0, "count of row %zu", i);
        assert_close(rondo_call_bytes(&call, cases[i].ranks), cases[i].bytes, 0, "size of row %zu",
                     i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_busbw_factor),
        cmocka_unit_test(test_sizes_are_rounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
