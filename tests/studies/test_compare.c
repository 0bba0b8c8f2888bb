#include "tests/studies/ask.h"
#include "tests/studies/made_up.h"
#include "tests/studies/verdicts.h"

#define A100 "log.gpu=NVIDIA A100-SXM4-80GB;"
#define PAIR "node.preset=dgx-a100 fabric.nodes=2"

/* Sizes from 8 B to 8 GiB, with @factor times the predicted time from @from to @to. */
static RondoVerdict verdict_of(gint64 from, gint64 to, double factor, double tolerance_pct)
{
    g_autoptr(RondoMachine) machine = machine_from("node.preset=dgx-h100");
    g_autoptr(GArray) curve = g_array_new(FALSE, FALSE, sizeof(RondoPoint));
    for (gint64 bytes = 8; bytes <= 8 * GIB; bytes *= 2) {
        RondoPoint point = { bytes, bytes >= from && bytes <= to ? factor : 1, 1 };
        g_array_append_val(curve, point);
    }
    RondoAllowance allowance = rondo_allowance(machine, tolerance_pct);
    return rondo_judge(curve, &allowance).verdict;
}

static void test_judging(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *name;
        gint64 from, to;
        double factor, tolerance_pct;
        RondoVerdict want;
    } cases[] = {
        { "within the usual error", 8, 8 * GIB, 1.1, -1, RONDO_OK },
        { "half the bandwidth", 16 * MIB, 8 * GIB, 2, -1, RONDO_SLOW },
        { "only the plateau", 2 * GIB, 8 * GIB, 1.6, -1, RONDO_SLOW },
        { "small sizes are known less well", 8, 32 * KIB, 1.4, -1, RONDO_OK },
        { "four times the latency", 8, 32 * KIB, 4, -1, RONDO_SLOW },
        { "one noisy size", 8 * GIB, 8 * GIB, 50, -1, RONDO_OK },
        { "two noisy sizes", MIB, 2 * MIB, 50, -1, RONDO_OK },
        { "a hump", MIB, 4 * MIB, 10, -1, RONDO_SLOW },
        { "twice the bandwidth", 16 * MIB, 8 * GIB, 0.5, -1, RONDO_FAST },
        { "a tight tolerance", 8, 8 * GIB, 1.1, 5, RONDO_SLOW },
        { "a loose tolerance", 8, 8 * GIB, 2, 110, RONDO_OK },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        RondoVerdict got =
            verdict_of(cases[i].from, cases[i].to, cases[i].factor, cases[i].tolerance_pct);
        assert_contains(rondo_verdict_names[got], rondo_verdict_names[cases[i].want], "%s",
                        cases[i].name);
    }
}

static void test_verdicts(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *name, *facts, *truth, *user;
        RondoVerdict want;
        const char *reason;
    } cases[] = {
        { "the usual server", A100, "", "", RONDO_OK, "" },
        { "NICs that may be all there are", A100, "nic.count=2", "", RONDO_UNKNOWN, "nic.count" },
        { "NICs that are known", A100, "nic.count=2", "node.preset=dgx-a100", RONDO_SLOW, "" },
        { "NICs as the user says", A100, "nic.count=2", "nic.count=2", RONDO_OK, "" },
        { "slower than any NIC", A100, "nic.count=1 nic.gbps=10", "", RONDO_SLOW, "" },
        { "the log shows why", A100 "log.network=Socket", "NCCL_NET=Socket", "", RONDO_SLOW, "" },
        { "better than the guess", A100, "", "nic.gbps=50 nic.count=8 nic.kind=infiniband",
          RONDO_FAST, "" },
        { "no GPU named", "nccl.version=2.28", "nic.count=1 nic.gbps=10", "", RONDO_UNKNOWN,
          "node.gpu" },
        { "another maker's GPU", "log.gpu=AMD Instinct MI300X", "", "", RONDO_UNKNOWN,
          "no model of the AMD" },
        { "graphs", A100 "log.mode=-G", "", "", RONDO_UNKNOWN, "-G is not modelled" },
        { "cut off", A100 "log.cut=cancelled", "", "", RONDO_UNKNOWN, "cut off (cancelled)" },
        { "cut off, but slow", A100 "log.cut=cancelled", "nic.count=1 nic.gbps=10", "", RONDO_SLOW,
          "" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (!in_sample(i, 3))
            continue;
        g_autoptr(RondoRun) run = run_with(RONDO_ALLGATHER, 16, 2, cases[i].facts);
        g_autofree char *keys = g_strjoin(" ", PAIR, cases[i].truth, NULL);
        simulate_rows(run, keys, 0.03, 1);
        g_autoptr(RondoComparison) c = compare_with(run, cases[i].user);
        assert_contains(rondo_verdict_names[c->verdict], rondo_verdict_names[cases[i].want],
                        "%s: %s", cases[i].name, c->reason);
        assert_contains(c->reason, cases[i].reason, "%s", cases[i].name);
    }
}

static void test_wrong_results_outweigh_times(void **state G_GNUC_UNUSED)
{
    g_autoptr(RondoRun) run = run_with(RONDO_ALLREDUCE, 8, 1, A100);
    simulate_rows(run, "node.preset=dgx-a100", 0, 1);
    g_array_index(run->rows, RondoMeasured, 7).wrong = 3;
    g_autoptr(RondoComparison) c = compare_with(run, "");
    assert_int_equal(c->verdict, RONDO_WRONG);
    assert_contains(c->reason, "first at 1 KiB", "the reason");
}

static void test_few_calls_excuse_small_sizes(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *facts;
        guint rows;
        RondoVerdict want;
    } cases[] = { { A100 "log.calls=20", 31, RONDO_SLOW },
                  { A100 "log.calls=5", 31, RONDO_OK },
                  { A100 "log.calls=5", 18, RONDO_UNKNOWN } };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RondoRun) run = run_with(RONDO_ALLREDUCE, 8, 1, cases[i].facts);
        simulate_rows(run, "node.preset=dgx-a100", 0, 1);
        g_array_set_size(run->rows, cases[i].rows);
        for (guint row = 0; row < run->rows->len; row++)
            g_array_index(run->rows, RondoMeasured, row).time_us += 100;
        g_autoptr(RondoComparison) c = compare_with(run, "NCCL_ALGO= NCCL_PROTO=");
        assert_int_equal(c->verdict, cases[i].want);
    }
}

static void test_a_forced_protocol_is_no_fault(void **state G_GNUC_UNUSED)
{
    g_autoptr(RondoRun) run = run_with(RONDO_ALLREDUCE, 8, 1, A100 "job.launch=process");
    simulate_rows(run, "node.preset=dgx-a100 NCCL_ALGO=Ring NCCL_PROTO=Simple", 0.03, 1);
    g_autoptr(RondoComparison) unsaid = compare_with(run, "");
    assert_int_equal(unsaid->verdict, RONDO_UNKNOWN);
    assert_true(g_strv_contains((const char *const *)unsaid->needs, "NCCL_PROTO"));
    g_autoptr(RondoComparison) said = compare_with(run, "NCCL_ALGO=Ring NCCL_PROTO=Simple");
    assert_int_equal(said->verdict, RONDO_OK);
}

static void assert_share(const Tally *tally, double least)
{
    if (tally->runs == 0 || tally->right < least * tally->runs)
        fail_msg("%d of %d are right:\n%s", tally->right, tally->runs, tally->misses->str);
}

/* These are samples; `scripts/bench verdicts` takes every run. */
static void test_healthy_runs_are_seldom_slow(void **state G_GNUC_UNUSED)
{
    /* One miss weighs more among fewer runs. */
    double least = sampled_run() ? 0.7 : 0.9;
    g_auto(Tally) described = tally_healthy(FALSE, sampled_run() ? 12 : 3, sampled_run() ? 16 : 32);
    assert_share(&described, least);
    g_auto(Tally) logs = tally_healthy(TRUE, sampled_run() ? 8 : 2, 8);
    assert_share(&logs, least);
}

static void test_known_causes_are_found(void **state G_GNUC_UNUSED)
{
    g_auto(Tally) sockets = { 0 };
    g_auto(Tally) slow = tally_degraded(8, &sockets);
    assert_share(&slow, 1);
    assert_share(&sockets, 1);
}

/* The verdicts of the larger ones cost little without their causes. */
static void test_degraded_runs_are_slow(void **state G_GNUC_UNUSED)
{
    g_auto(Tally) slow = tally_beyond_allowance();
    assert_int_equal(slow.runs, 18);
    assert_share(&slow, 0.88);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_judging),
                                        cmocka_unit_test(test_verdicts),
                                        cmocka_unit_test(test_wrong_results_outweigh_times),
                                        cmocka_unit_test(test_few_calls_excuse_small_sizes),
                                        cmocka_unit_test(test_a_forced_protocol_is_no_fault),
                                        cmocka_unit_test(test_healthy_runs_are_seldom_slow),
                                        cmocka_unit_test(test_known_causes_are_found),
                                        cmocka_unit_test(test_degraded_runs_are_slow) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
