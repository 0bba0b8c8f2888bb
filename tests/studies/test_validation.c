/* From made-up findings of the probes to predictions that can be worked out by hand. */
#include <string.h>

#include "studies/validation.h"
#include "tests/support/support.h"

enum { NODES = 4, BYTES = 64 << 20 };
#define GBS 0.025

/* Four nodes of one rank, with links of 200 Mbit/s. */
static RondoProbed *made_up(void)
{
    RondoProbed *probed = g_malloc0(rondo_probed_bytes(NODES));
    *probed = (RondoProbed){ .ranks = NODES,
                             .nodes = NODES,
                             .node_ranks = 1,
                             .buffer_bytes = { 64 << 10, 128 << 10, 512 << 10 },
                             .p2p_chunk_bytes = 64 << 10,
                             .p2p_channels_per_peer = 1,
                             .call_us = 1,
                             .copy_gbs = 1000,
                             .reduce_gbs = 1000,
                             .reducing_share = 0.5,
                             .network = { 20, 10, GBS },
                             .ring_share = 1,
                             .worst_pair = { 0, 1, 1 } };
    for (int node = 0; node < NODES; node++)
        probed->links[node] = (RondoProbedLink){ GBS, GBS };
    return probed;
}

static double predict(const RondoProbed *probed, RondoCollective collective, RondoAlgo algo,
                      RondoProto proto, char **warnings)
{
    g_autoptr(RondoNotes) notes = rondo_notes_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(RondoValidation) validation = rondo_validation_new(probed, notes, &error);
    assert_no_error(error, "the probed files");
    RondoCall call = { collective, RONDO_FLOAT, RONDO_SUM, .grouped = 1 };
    rondo_call_set_bytes(&call, probed->ranks, BYTES, FALSE);
    RondoMethod method = { { algo, proto, algo == RONDO_TREE ? 2 : 1 }, NULL };
    double us = rondo_validation_predict_us(validation, &call, &method, notes);
    *warnings = notes_text(notes->warnings);
    return us;
}

static void test_links_set_the_time(void **state G_GNUC_UNUSED)
{
    /* The busiest link's bytes over its rate, in units of the message over GBS. */
    static const struct {
        RondoCollective collective;
        RondoAlgo algo;
        int node;
        RondoProbedLink link; /* of that node, over GBS */
        double want;
    } cases[] = {
        { RONDO_ALLREDUCE, RONDO_RING, 0, { 1, 1 }, 1.5 },
        { RONDO_ALLREDUCE, RONDO_RING, 2, { 1, 0.5 }, 3 },
        { RONDO_ALLREDUCE, RONDO_TREE, 0, { 1, 1 }, 2 }, /* 3 halves in one tree, 1 in the other */
        { RONDO_ALLREDUCE, RONDO_TREE, 3, { 0.25, 0.25 }, 4 }, /* a half in each */
        { RONDO_ALLREDUCE, RONDO_CENTRAL, 3, { 0.5, 0.5 }, 3 },
        { RONDO_ALLREDUCE, RONDO_CENTRAL, 0, { 0.5, 1 }, 6 },
        { RONDO_ALLTOALL, RONDO_DIRECT, 1, { 0.5, 0.5 }, 1.5 },
        { RONDO_GATHER, RONDO_DIRECT, 0, { 0.5, 3 }, 0.25 },
        { RONDO_SCATTER, RONDO_DIRECT, 0, { 0.5, 3 }, 1.5 },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree RondoProbed *probed = made_up();
        probed->links[cases[i].node] =
            (RondoProbedLink){ cases[i].link.send_gbs * GBS, cases[i].link.receive_gbs * GBS };
        g_autofree char *warnings = NULL;
        assert_close(predict(probed, cases[i].collective, cases[i].algo, RONDO_SIMPLE, &warnings),
                     cases[i].want * BYTES / GBS / 1e3, 0.02, "case %zu", i);
        assert_string_equal(warnings, "");
    }
}

static void test_the_ring_probe_scales_the_links(void **state G_GNUC_UNUSED)
{
    /* A little short of them it is their share, and far short the ranks' threads are the limit. */
    static const double shares[] = { 0.9, 0.4 };
    for (gsize i = 0; i < G_N_ELEMENTS(shares); i++) {
        g_autofree RondoProbed *probed = made_up();
        probed->ring_share = shares[i];
        probed->network.gbs *= shares[i];
        g_autofree char *warnings = NULL;
        assert_close(predict(probed, RONDO_ALLTOALL, RONDO_DIRECT, RONDO_SIMPLE, &warnings),
                     0.75 * BYTES / (shares[i] * GBS) / 1e3, 0.02, "share %g", shares[i]);
        assert_int_equal(strstr(warnings, "reach 40% of their links' rates") != NULL, i == 1);
    }
}

static void test_shared_memory(void **state G_GNUC_UNUSED)
{
    g_autofree RondoProbed *probed = made_up();
    probed->nodes = 1;
    probed->node_ranks = NODES;
    probed->memory = (RondoProbedRing){ 1.5, 0.2, 2 };
    probed->copy_gbs = 10;
    probed->reduce_gbs = 5;
    /* 1.5 messages at 0.5 ns a byte; half of them are reduced, at 0.1 ns more than a copy. */
    g_autofree char *warnings = NULL;
    assert_close(predict(probed, RONDO_ALLREDUCE, RONDO_RING, RONDO_SIMPLE, &warnings),
                 1.5 * BYTES * 0.55 / 1e3, 0.05, "ring");
    assert_contains(warnings, "caches decide the speed", "the warning");
}

static void check_warning(const RondoProbed *probed, RondoAlgo algo, RondoProto proto,
                          gboolean is_predicted, const char *want)
{
    g_autofree char *warnings = NULL;
    assert_int_equal(predict(probed, RONDO_ALLREDUCE, algo, proto, &warnings) > 0, is_predicted);
    assert_contains(warnings, want, "the warning");
}

static void test_what_the_model_cannot_say_is_warned_of(void **state G_GNUC_UNUSED)
{
    g_autofree RondoProbed *probed = made_up();
    check_warning(probed, RONDO_RING, RONDO_LL, TRUE, "the packing of ll's flags");
    check_warning(probed, RONDO_NVLS, RONDO_SIMPLE, FALSE, "nvls is not predicted");
    probed->idle_share = 0.5;
    check_warning(probed, RONDO_RING, RONDO_SIMPLE, TRUE, "other work held the ranks up for 50%");
    probed->crowded = TRUE;
    check_warning(probed, RONDO_RING, RONDO_SIMPLE, TRUE, "ranks outnumber cores");
    probed->worst_pair.share = 0.25;
    check_warning(probed, RONDO_RING, RONDO_SIMPLE, TRUE, "node 0 reaches node 1 at 25%");
    probed->node_ranks = 0;
    check_warning(probed, RONDO_RING, RONDO_SIMPLE, FALSE, "nothing is predicted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_links_set_the_time),
        cmocka_unit_test(test_the_ring_probe_scales_the_links),
        cmocka_unit_test(test_shared_memory),
        cmocka_unit_test(test_what_the_model_cannot_say_is_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
