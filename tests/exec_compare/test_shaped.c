/* Measurement against prediction on links of known speed: the short form of scripts/validate.
 *
 * Shaping takes much of a core, so the cases run in turn. Other work can only spoil a result, and
 * a fault spoils every one: a case gets three tries. */
#include <math.h>

#include "tests/exec_run/job.h"

#define SHAPED RONDO_SOURCE_DIR "/scripts/shaped"
/* Of a 1514-byte frame, TCP's payload is 1448. */
#define GBS_PER_MBIT (1448.0 / 1514 / 8e3)
#define RATE_TOLERANCE 0.08
#define TIME_TOLERANCE_PCT 20

enum { RANKS = 4, TRIES = 3 };

typedef struct {
    const char *links, *flags;
    int rows;
    double mbits[RANKS][2]; /* that each can send and receive */
} Case;

static void need_shaping(void)
{
    need_plain_build();
    need("user namespaces, iproute2, veth, bridge and tbf", SHAPED " 200 true");
}

/* Returns: (transfer full): what is amiss, or "". */
static char *judge(const Case *c, const Run *run)
{
    static const char *const ways[] = { "send_gbs", "receive_gbs" };
    GString *faults = g_string_new(NULL);
    for (int i = 0; i < 2 * RANKS; i++) {
        g_autofree char *path = g_strdup_printf("probes/links/%d/%s", i / 2, ways[i % 2]);
        double mbits = json_number(run, path) / GBS_PER_MBIT;
        if (fabs(mbits / c->mbits[i / 2][i % 2] - 1) > RATE_TOLERANCE)
            g_string_append_printf(faults, "%s is %.0f Mbit/s; ", path, mbits);
    }
    for (int row = 0; row < c->rows; row++) {
        g_autofree char *path = g_strdup_printf("rows/%d/difference_pct", row);
        if (fabs(json_number(run, path)) > TIME_TOLERANCE_PCT)
            g_string_append_printf(faults, "%s is %.1f; ", path, json_number(run, path));
    }
    return g_string_free(faults, FALSE);
}

static void check(const Case *c)
{
    for (int attempt = 0; attempt < TRIES; attempt++) {
        g_auto(Run) run = shell(SHAPED " %s $RONDO run %s --netns r0,r1,r2,r3 --size 4M -w 0 "
                                       "--compare --format json",
                                c->links, c->flags);
        assert_status(run, 0); /* so the results are right, where they are checked */
        assert_int_equal(json_length(&run, "rows"), c->rows);
        g_autofree char *faults = judge(c, &run);
        if (*faults == '\0')
            return;
        print_message("%s: %s\n", c->links, faults);
    }
    fail_msg("%s on %s missed in every try", c->flags, c->links);
}

static void test_allreduce_with_a_slow_link(void **state G_GNUC_UNUSED)
{
    need_shaping();
    check(&(Case){ "200,200,200,100",
                   "allreduce --algo ring,tree,central -n 2 -c 0",
                   3,
                   { { 200, 200 }, { 200, 200 }, { 200, 200 }, { 100, 100 } } });
}

static void test_alltoall_on_even_links(void **state G_GNUC_UNUSED)
{
    need_shaping();
    check(&(Case){ "200,200,200,200",
                   "alltoall -n 5",
                   1,
                   { { 200, 200 }, { 200, 200 }, { 200, 200 }, { 200, 200 } } });
}

/* Rank 3 receives all that the others can send, which in a gather is what counts. */
static void test_each_way_has_its_own_rate(void **state G_GNUC_UNUSED)
{
    need_shaping();
    check(&(Case){ "200,200/100,200,100/0",
                   "gather -r 3 -n 20",
                   1,
                   { { 200, 200 }, { 200, 100 }, { 200, 200 }, { 100, 600 } } });
}

static void test_the_script_leaves_nothing(void **state G_GNUC_UNUSED)
{
    need_shaping();
    g_auto(Run) before = shell("ls /run/netns; cat /proc/mounts");
    g_auto(Run) inside = shell(SHAPED " 200,0 sh -c 'ls /run/netns; exit 7'");
    g_auto(Run) after = shell("ls /run/netns; cat /proc/mounts");
    assert_status(inside, 7);
    assert_string_equal(inside.out, "r0\nr1\nswitch\n");
    assert_string_equal(after.out, before.out);

    g_auto(Run) bad = shell(SHAPED " 200,fast true");
    assert_status(bad, 2);
    assert_contains(bad.err, "\"200,fast\" is not a list of whole Mbit/s", "bad links");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_allreduce_with_a_slow_link),
        cmocka_unit_test(test_alltoall_on_even_links),
        cmocka_unit_test(test_each_way_has_its_own_rate),
        cmocka_unit_test(test_the_script_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
