/* Channels, loops, chunks and slices have NCCL's sizes. */
#include "tests/schedule/proofs.h"

static Laid *lay(const Comm *comm, RondoCollective collective, gint64 bytes, RondoForced forced)
{
    return laid_new(comm, comm_call(comm, collective, bytes), forced);
}

static void test_chunk_sizes(void **state G_GNUC_UNUSED)
{
    /* On one channel of two nodes of 8, with SHARP. */
    static const struct {
        RondoCollective collective;
        RondoAlgo algo;
        RondoProto proto;
        gint64 bytes, chunk;
    } cases[] = {
        { RONDO_ALLREDUCE, RONDO_RING, RONDO_SIMPLE, GIB, 2 * MIB },
        { RONDO_ALLGATHER, RONDO_RING, RONDO_SIMPLE, GIB, 2 * MIB },
        { RONDO_BROADCAST, RONDO_RING, RONDO_SIMPLE, GIB, 512 * KIB },
        { RONDO_ALLREDUCE, RONDO_RING, RONDO_LL, GIB, 32 * KIB },
        { RONDO_ALLREDUCE, RONDO_RING, RONDO_LL128, GIB, 576000 },
        { RONDO_ALLREDUCE, RONDO_TREE, RONDO_SIMPLE, MIB, 512 * KIB },
        { RONDO_ALLREDUCE, RONDO_TREE, RONDO_LL128, 16 * MIB, 576000 },
        { RONDO_ALLREDUCE, RONDO_TREE, RONDO_LL128, 8 * MIB, 288000 },
        { RONDO_ALLREDUCE, RONDO_TREE, RONDO_LL128, 4 * MIB, 144000 },
        { RONDO_ALLREDUCE, RONDO_TREE, RONDO_LL128, MIB, 71040 },
        { RONDO_ALLREDUCE, RONDO_TREE, RONDO_LL128, 256 * KIB, 34560 },
        { RONDO_ALLREDUCE, RONDO_TREE, RONDO_LL128, 128 * KIB, 17280 },
        { RONDO_ALLGATHER, RONDO_PAT, RONDO_SIMPLE, 8 * MIB, 256 * KIB },
        { RONDO_REDUCESCATTER, RONDO_PAT, RONDO_SIMPLE, 8 * MIB, 512 * KIB },
        { RONDO_ALLGATHER, RONDO_PAT, RONDO_SIMPLE, KIB, 64 * KIB },
        { RONDO_ALLREDUCE, RONDO_NVLS, RONDO_SIMPLE, 64 * MIB, 128 * KIB },
        { RONDO_ALLREDUCE, RONDO_NVLS, RONDO_SIMPLE, 32 * MIB, 64 * KIB },
        { RONDO_ALLREDUCE, RONDO_NVLS, RONDO_SIMPLE, 2 * MIB, 32 * KIB },
        { RONDO_ALLREDUCE, RONDO_NVLS, RONDO_SIMPLE, 256 * KIB, 16 * KIB },
        { RONDO_ALLREDUCE, RONDO_NVLS_TREE, RONDO_SIMPLE, 4 * MIB, 128 * KIB },
        { RONDO_ALLREDUCE, RONDO_NVLS_TREE, RONDO_SIMPLE, 2 * MIB, 64 * KIB },
        { RONDO_ALLREDUCE, RONDO_NVLS_TREE, RONDO_SIMPLE, 256 * KIB, 32 * KIB },
        { RONDO_ALLREDUCE, RONDO_COLLNET_DIRECT, RONDO_SIMPLE, 512 * MIB, 512 * KIB },
        { RONDO_ALLREDUCE, RONDO_COLLNET_DIRECT, RONDO_SIMPLE, 8 * MIB, 64 * KIB },
        { RONDO_ALLREDUCE, RONDO_COLLNET_CHAIN, RONDO_SIMPLE, 128 * MIB, 256 * KIB },
        { RONDO_ALLREDUCE, RONDO_COLLNET_CHAIN, RONDO_SIMPLE, 256 * KIB, 32 * KIB },
    };
    g_autoptr(Comm) comm = comm_on("dgx-h100", "fabric.nodes=2 fabric.sharp=true");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Laid) laid = lay(comm, cases[i].collective, cases[i].bytes,
                                   (RondoForced){ cases[i].algo, cases[i].proto, 1 });
        const RondoCut *cut = &laid->cutting->cut;
        assert_close((double)(cut->shares[0].chunk * cut->element_bytes), (double)cases[i].chunk, 0,
                     "case %zu", i);
    }
}

static void test_channels_take_whole_cells(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_new("node.preset=dgx-h100");
    g_autoptr(Laid) even = lay(comm, RONDO_ALLREDUCE, 64 * KIB, UNFORCED);
    assert_int_equal(even->cutting->channels, 2);
    assert_int_equal(even->cutting->cut.shares[0].count * 4, 32 * KIB);
    assert_int_equal(even->cutting->cut.shares[1].offset * 4, 32 * KIB);

    /* 25 cells of 8 KiB, two to a channel, leave 11 of the 24 channels idle. */
    g_autoptr(Laid) odd =
        lay(comm, RONDO_ALLREDUCE, 200 * KIB, (RondoForced){ RONDO_RING, RONDO_SIMPLE, 24 });
    assert_int_equal(odd->cutting->channels, 13);
    assert_int_equal(odd->cutting->cut.shares[12].count * 4, 8 * KIB);
}

static void test_a_group_fills_channels_in_turn(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_new("node.preset=dgx-h100");
    RondoCall call = comm_call(comm, RONDO_ALLREDUCE, 2 * MIB);
    call.grouped = 3;
    g_autoptr(Laid) laid = laid_new(comm, call, (RondoForced){ RONDO_RING, RONDO_SIMPLE, 2 });
    const RondoCut *cut = &laid->cutting->cut;
    const RondoShare *second = &cut->shares[cut->channel_shares[1].first];
    assert_int_equal(cut->channel_shares[0].count, 2);
    assert_int_equal(second->call, 1);
    assert_int_equal(second->offset * 4, MIB);
}

/* The bytes of each slice of the first lane, in order. */
static void assert_slices(const Laid *laid, const char *want)
{
    g_autoptr(GString) got = g_string_new(NULL);
    RondoCursor at;
    for (int more = rondo_cursor_start(&at, &laid->schedule->code, &laid->cutting->cut,
                                       rondo_schedule_lane(laid->schedule, 0));
         more; more = rondo_cursor_next(&at))
        g_string_append_printf(got, "%s%lld",
                               !at.first      ? "+"
                               : got->len > 0 ? " "
                                              : "",
                               at.count * at.cut->element_bytes);
    assert_string_equal(got->str, want);
}

static void test_ring_slices(void **state G_GNUC_UNUSED)
{
    static const struct {
        gint64 bytes;
        const char *slices;
    } cases[] = {
        { 8, "0+0 8+0 0+0" }, /* empty slices still take their slots */
        { 80 * KIB, "32768+8192 32768+8192 32768+8192" },
        { 4 * MIB + 40, "1048576+1048576 1048576+1048576 1048576+1048576 8+0 32+0 8+0" },
    };
    g_autoptr(Comm) comm = comm_new(LONE_GPUS " fabric.nodes=2");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Laid) laid = lay(comm, RONDO_ALLREDUCE, cases[i].bytes,
                                   (RondoForced){ RONDO_RING, RONDO_SIMPLE, 1 });
        assert_int_equal(laid->cutting->cut.wire[0].slots_per_slice, 2);
        assert_slices(laid, cases[i].slices);
    }
}

static void test_flags_take_their_share_of_the_wire(void **state G_GNUC_UNUSED)
{
    assert_int_equal(rondo_wire_bytes(RONDO_LL, 9), 32);
    assert_int_equal(rondo_wire_bytes(RONDO_LL128, 1921), 4096);
    assert_int_equal(rondo_wire_bytes(RONDO_SIMPLE, 9), 9);
}

static void test_send_sizes(void **state G_GNUC_UNUSED)
{
    /* For a peer in the node, and then for one beyond it. */
    static const struct {
        int nodes, parts;
        gint64 bytes;
        RondoProto protos[2];
        gint64 slices[2];
    } cases[] = {
        { 1, 4, 512 * KIB, { RONDO_LL, RONDO_LL }, { 32 * KIB, 32 * KIB } },
        { 1, 4, MIB, { RONDO_SIMPLE, RONDO_SIMPLE }, { 512 * KIB, 512 * KIB } },
        { 1, 16, 256 * MIB, { RONDO_SIMPLE, RONDO_SIMPLE }, { 512 * KIB, 512 * KIB } },
        { 2, 1, 32 * KIB, { RONDO_LL, RONDO_SIMPLE }, { 32 * KIB, 32 * KIB } },
        { 2, 2, 512 * KIB, { RONDO_SIMPLE, RONDO_SIMPLE }, { 128 * KIB, 64 * KIB } },
        { 2, 2, 8 * MIB, { RONDO_SIMPLE, RONDO_SIMPLE }, { 128 * KIB, 128 * KIB } },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Comm) comm = comm_on("dgx-h100", "fabric.nodes=%d", cases[i].nodes);
        g_autoptr(Laid) laid = lay(comm, RONDO_SENDRECV, cases[i].bytes, UNFORCED);
        const RondoCut *cut = &laid->cutting->cut;
        assert_int_equal(cut->width, cases[i].parts);
        for (int far = 0; far < 2; far++) {
            assert_int_equal(cut->wire[far].proto, cases[i].protos[far]);
            assert_int_equal(cut->wire[far].slice_count, cases[i].slices[far]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_chunk_sizes),
        cmocka_unit_test(test_channels_take_whole_cells),
        cmocka_unit_test(test_a_group_fills_channels_in_turn),
        cmocka_unit_test(test_ring_slices),
        cmocka_unit_test(test_flags_take_their_share_of_the_wire),
        cmocka_unit_test(test_send_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
